"""A nested node's child as a run of its own DAG: starting it, resuming it, and taking over how it ended."""

import time
import uuid
from datetime import datetime, timezone
from typing import Any

from airflow.sdk import conf
from airflow.sdk.exceptions import AirflowRuntimeError

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.model import Node, compact
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import Plan, outcome
from powerdag_airflow.core.rules.progress import MARKED, TIMED_OUT
from powerdag_airflow.operators.sub_workflow import SubWorkflowOperator
from powerdag_airflow.operators.turn import Turn
from powerdag_airflow.runs import sdk
from powerdag_airflow.runs.ledger import Ledger
from powerdag_airflow.runs.marks import Marks, marks_of
from powerdag_airflow.runs.outline import END_TASK, FUSED_TASK
from powerdag_airflow.runs.record import Resume, texts
from powerdag_airflow.triggers.child import ChildRunTrigger

LINGER, MOST_LINGER = 1.0, 2.5
"""Seconds for which it watches before it gives up its slot, since the way through the triggerer takes two or more."""
PATIENCE, MOST_PATIENCE = 10.0, 300.0
"""Seconds for which a child may do nothing before this task comes back to find out why."""


def start(operator: SubWorkflowOperator, turn: Turn) -> Any:
    dag_id, record = operator.child_dag_id, turn.record
    if record.child and record.child[0] == dag_id:
        state = sdk.run_state(*record.child)
    else:
        name = f"nested__{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S}__{uuid.uuid4().hex[:10]}"
        record.child, record.resume, state = (dag_id, name), None, None
    run_id = operator.child_run_id = record.child[1]
    if state != "success":
        _refuse_if_paused(dag_id)
    if state == "failed":
        ledger = _ledger(dag_id, run_id)
        done = [task_id for task_id, each in ledger.states.items() if each == "success"]
        record.resume = Resume(token=turn.ledger.stamp(), done=done, values=ledger.values)
    turn.save()  # First, so that no later attempt can start a second child.
    if state in (None, "failed"):
        marks = Marks(run=run_id, parent=(operator.dag_id, turn.run.run_id, operator.task_id))
        context = turn.context()
        try:
            sdk.trigger(
                dag_id, run_id, marks.into({"initParams": compact(context)} if context else {}), clear=bool(state)
            )
        except AirflowRuntimeError as error:
            raise JobFailed(f"the child {dag_id} cannot be started: {_cause(error)}") from None
        state = "queued"
    deadline = time.time() + operator.time_limit if operator.time_limit else None
    linger = time.monotonic() + min(_linger(operator.child_plan), operator.time_limit or MOST_LINGER)
    while state in ("queued", "running") and time.monotonic() < linger:
        time.sleep(0.1)
        state = sdk.run_state(dag_id, run_id)
    return follow(operator, turn, state, deadline, 0)


def _linger(plan: Plan | None) -> float:
    """As long as the scheduler would take over a child of empty jobs; if that is too long, not at all."""
    hops: dict[int, int] = {}
    if plan:
        for node_id in plan.graph.order:
            hops[node_id] = 1 + max((hops[parent] for parent in plan.graph.parents[node_id]), default=0)
    least = (max(hops.values(), default=1) + 1) * (conf.getfloat("scheduler", "scheduler_idle_sleep_time") + 0.2)
    return max(least, LINGER) if least <= MOST_LINGER else 0


def follow(operator: SubWorkflowOperator, turn: Turn, state: str | None, deadline: float | None, waited: float) -> Any:
    """`waited` is how long the child has done nothing."""
    assert turn.record.child
    dag_id, run_id = turn.record.child
    operator.child_run_id = run_id
    if state is None:
        raise JobFailed(f"the run {run_id} of the child {dag_id} was deleted")
    if state in sdk.ENDED:
        return _take_over(operator, turn, _ledger(dag_id, run_id), state)
    if deadline and time.time() >= deadline:
        raise JobFailed(f"{TIMED_OUT} after {operator.time_limit:g} s")
    if waited:
        _refuse_if_paused(dag_id)
        why = "is queued behind its other runs (maxWfInstanceNum)" if state == "queued" else "has no task under way"
        turn.record.node.message = f"waiting: the child {dag_id} {why}"
        operator.log.warning("Still %s", turn.record.node.message)
        turn.save()
    trigger = ChildRunTrigger(dag_id, run_id, min(max(waited * 3, PATIENCE), MOST_PATIENCE), deadline)
    operator.defer(trigger=trigger, method_name="resume_node", kwargs={"step": "after_child", "deadline": deadline})


def _refuse_if_paused(dag_id: str) -> None:
    try:
        paused = sdk.is_paused(dag_id)
    except AirflowRuntimeError as error:
        raise JobFailed(f"the child {dag_id} cannot be found: {_cause(error)}") from None
    if paused:
        raise JobFailed(f"the child {dag_id} is paused, so it would never run; unpause it, and retry this run")


def _cause(error: AirflowRuntimeError) -> str:
    detail: Any = error.error.detail
    while isinstance(detail, dict):
        detail = detail.get("detail") or detail.get("message")
    return str(detail or error)


def _ledger(dag_id: str, run_id: str) -> Ledger:
    """Generation 0 takes the child's snapshot as it stands."""
    return Ledger(dag_id, run_id, 0, lambda task_id: task_id != END_TASK)


def _take_over(operator: SubWorkflowOperator, turn: Turn, ledger: Ledger, state: str) -> Any:
    fused = ledger.whole(FUSED_TASK) if FUSED_TASK in ledger.states else None
    if fused and fused.node.child:
        result, appended = fused.node.result, outcome.appended_by(fused.node.child)
    else:
        result, appended = _result(ledger, state), texts(ledger.values)
    if state != "success":
        stopped = marks_of(sdk.get_run(ledger.dag_id, ledger.run_id)).stopped
        raise JobFailed(f"{operator.child_dag_id}: {stopped or result or 'its run failed'}")
    if not operator.isolate_context:
        turn.appended = appended
    return result


def _result(ledger: Ledger, state: str) -> Any:
    report, nodes, tasks = Report(), {}, {}
    for number, (task_id, record) in enumerate(ledger.records.items()):
        node_id = int(digits) if (digits := task_id.removeprefix("node_")).isdecimal() else -1 - number
        passed = ledger.states.get(task_id) == "success"
        status = Status.SUCCEED if passed else record.node.status
        result = MARKED if status is not record.node.status else record.node.result
        report.nodes[node_id] = NodeReport(status, result, task_id, record.node.tries, order=record.node.order)
        nodes[node_id] = Node.model_construct(node_type=record.kind, skip_when_failed=record.tolerant)
        tasks[node_id] = task_id
    # The snapshot leaves out long results, so fetch the one that becomes the run's.
    decisive = outcome.decisive(report, nodes)
    if decisive is not None and report.nodes[decisive].result != MARKED and (whole := ledger.whole(tasks[decisive])):
        report.nodes[decisive].result, report.nodes[decisive].name = (
            whole.node.result,
            whole.node.name or tasks[decisive],
        )
    outcome.conclude(report, nodes)
    return report.result if (report.status is Status.SUCCEED) == (state == "success") else None
