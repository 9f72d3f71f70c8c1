"""A nested node waiting for its child, which is a run of its own DAG. runs/children.py starts and resumes that."""

from __future__ import annotations

import time
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk import conf
from airflow.sdk.exceptions import AirflowRescheduleException

from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.rules import Plan
from powerdag_airflow.internals import worker
from powerdag_airflow.operators.task_attempt import WAIT, AsStored, TaskAttempt
from powerdag_airflow.runs.messages import Child, ReadChild, StartChild, Update
from powerdag_airflow.triggers.child import ChildRunTrigger

if TYPE_CHECKING:
    from powerdag_airflow.operators.sub_workflow import SubWorkflowOperator

LEAST_WATCH, MOST_WATCH = 2.0, 2.5
"""Seconds for which it watches before it gives up its slot, since the way through the triggerer takes two or more.

On SQLite and MySQL a child can spend one of them queued, as Airflow starts it only at the next whole second.
"""
PATIENCE, MOST_PATIENCE = 10.0, 300.0
"""Seconds for which a child may do nothing before this task comes back to find out why."""
PARSE_PATIENCE = 600.0
UNDER_WAY = ("queued", "running")


def start(operator: SubWorkflowOperator, attempt: TaskAttempt, params: dict[str, str]) -> Any:
    if params:
        attempt.run.tell(Update(notes={"params": attempt.pack(params)}))
    child = attempt.run.ask(StartChild(dag_id=operator.child_dag_id), Child)
    if child.state == "unparsed":
        _wait_for_parse(attempt, child.dag_id, min(operator.time_limit or PARSE_PATIENCE, PARSE_PATIENCE))
    deadline = time.time() + operator.time_limit if operator.time_limit else None
    # Many items that watched would hold the very slots that their children need.
    watch = 0 if operator.lister else _time_to_watch(operator.child_plan)
    watch_until = time.monotonic() + min(watch, operator.time_limit or MOST_WATCH)
    while child.state in UNDER_WAY and time.monotonic() < watch_until:
        time.sleep(0.1)
        child = attempt.run.ask(ReadChild(), Child)
    return _go_on(operator, attempt, child, deadline, 0)


def _wait_for_parse(attempt: TaskAttempt, dag_id: str, patience: float) -> NoReturn:
    """Each file is parsed alone, so a new workflow can be a DAG before its child is."""
    if time.time() > (attempt.admission.began or 0) + patience:
        raise JobFailed(f"Airflow has no DAG for the child {dag_id}; see its import errors, and retry this run")
    attempt.say(f"waiting: Airflow has yet to parse the child {dag_id}")
    raise AirflowRescheduleException(datetime.now(timezone.utc) + WAIT)


def after_waiting(operator: SubWorkflowOperator, attempt: TaskAttempt, deadline: float | None, idle: float) -> Any:
    """`idle` is how long the child may have done nothing."""
    return _go_on(operator, attempt, attempt.run.ask(ReadChild(), Child), deadline, idle)


def _time_to_watch(plan: Plan | None) -> float:
    """As long as the scheduler would take over a child of empty jobs; if that is too long, not at all."""
    hops: dict[int, int] = {}
    if plan:
        for node_id in plan.graph.order:
            hops[node_id] = 1 + max((hops[parent] for parent in plan.graph.parents[node_id]), default=0)
    least = (max(hops.values(), default=1) + 1) * (conf.getfloat("scheduler", "scheduler_idle_sleep_time") + 0.2)
    return max(least, LEAST_WATCH) if least <= MOST_WATCH else 0


def _go_on(
    operator: SubWorkflowOperator, attempt: TaskAttempt, child: Child, deadline: float | None, idle: float
) -> Any:
    operator.child_run_id = child.run_id
    if child.state is None:
        raise JobFailed(f"the run {child.run_id} of the child {child.dag_id} was deleted")
    if child.state == "success":
        return AsStored(child.result, {} if operator.isolate_context else child.appended)
    if child.state not in UNDER_WAY:
        raise JobFailed(f"{child.dag_id}: {child.result or 'its run failed'}")
    if deadline and time.time() >= deadline:
        raise JobFailed(calling.timed_out(operator.time_limit or 0))
    if idle:
        if worker.is_paused(child.dag_id):
            raise JobFailed(
                f"the child {child.dag_id} is paused, so it would never end; unpause it, and retry this run"
            )
        why = (
            "is queued behind its other runs (maxWfInstanceNum)" if child.state == "queued" else "has no task under way"
        )
        operator.log.warning("Still waiting: the child %s %s", child.dag_id, why)
        attempt.say(f"waiting: the child {child.dag_id} {why}")
    trigger = ChildRunTrigger(child.dag_id, child.run_id, min(max(idle * 3, PATIENCE), MOST_PATIENCE), deadline)
    operator.defer(trigger=trigger, method_name="resume_node", kwargs={"step": "after_child", "deadline": deadline})
