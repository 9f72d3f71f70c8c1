"""Run now, stop, retry in place and mark as success, through any depth of nesting."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from airflow.api.common.trigger_dag import trigger_dag
from airflow.models import DagModel
from airflow.models.taskinstance import clear_task_instances
from airflow.sdk import timezone
from airflow.sdk.exceptions import AirflowException
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState, TaskInstanceState
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy.orm import Session

from powerdag_airflow.control import ending
from powerdag_airflow.control.stored import StoredRun, outline_of
from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import blocks, initial_context, outcome
from powerdag_airflow.runs.outline import FUSED_TASK, Outline


def start(dag_id: str, init_params: object = None, user: str | None = None) -> str:
    """Returns the new run's id."""
    initial_context(init_params)
    with create_session(scoped=False) as session:
        outline_of(session, dag_id)
        _require_runnable(session, dag_id)
        try:
            run = trigger_dag(
                dag_id,
                triggered_by=DagRunTriggeredByType.REST_API if user else DagRunTriggeredByType.CLI,
                triggering_user_name=user,
                conf={} if init_params is None else {"initParams": init_params},
                replace_microseconds=False,
                session=session,
            )
        except (AirflowException, ValueError) as error:
            raise BadInput(f"Airflow will not start {dag_id}: {error}") from None
        assert run
        return str(run.run_id)


def stop(dag_id: str, run_id: str) -> None:
    """As in PowerJob, stopping a child stops the parent that waits for it."""
    with create_session(scoped=False) as session:
        stored = StoredRun.find(session, dag_id, run_id)
        if stored.over:
            raise BadInput(f"run {run_id} has ended, so there is nothing to stop")
        for parent, task_id in _ancestors(stored):
            if parent.over or parent.instances[task_id].state in ("success", "failed"):
                break
            stored = parent
        ending.stop_tree(StoredRun.find(session, stored.run.dag_id, stored.run.run_id, lock=True))


def retry(dag_id: str, run_id: str) -> None:
    """Run again what failed the workflow or was stopped. For a child that failed its parent, that is the parent's."""
    with create_session(scoped=False) as session:
        stored = StoredRun.find(session, dag_id, run_id)
        _require_failed(stored, "retried")
        for parent, task_id in _ancestors(stored):
            if not parent.over or parent.run.state == "success" or task_id not in _to_clear(parent):
                break
            stored = parent
        stored = StoredRun.find(session, stored.run.dag_id, stored.run.run_id, lock=True)
        _require_failed(stored, "retried")
        _require_resumable(stored, 0)
        instances = [stored.instances[task_id] for task_id in _to_clear(stored)]
        if instances:
            clear_task_instances(instances, session, run_on_latest_version=True)
        else:  # Its one failure was marked as a success.
            stored.run.clear_number += 1
            stored.run.set_state(DagRunState.QUEUED)


def mark_success(dag_id: str, run_id: str, path: list[int]) -> None:
    """`path` is a node's id, after those of the nested nodes above it. A retry then goes on past the node."""
    with create_session(scoped=False) as session:
        stored = StoredRun.find(session, dag_id, run_id, lock=True)
        _require_failed(stored, "marked")
        _mark(stored, path)


def related_dags(dag_id: str, run_id: str) -> set[str]:
    """Every DAG that stopping, retrying or marking this run may touch."""
    with create_session(scoped=False) as session:
        stored = StoredRun.find(session, dag_id, run_id)
        family = [[stored, *(parent for parent, _ in _ancestors(stored))][-1]]
        for each in family:
            family += each.children()
        return {each.run.dag_id for each in family}


def _ancestors(stored: StoredRun) -> Iterator[tuple[StoredRun, str]]:
    for _ in range(limits.WORKFLOW_NESTING):
        if not (found := stored.parent()):
            return
        yield found
        stored = found[0]


def _to_clear(stored: StoredRun) -> list[str]:
    kept = set(ending.tolerated_failures(stored)) - set(stored.marks.interrupted)
    failed = (name for name, each in stored.instances.items() if each.state in ("failed", "upstream_failed"))
    return [name for name in failed if name not in kept]


def _require_failed(stored: StoredRun, verb: str) -> None:
    if not stored.over or stored.run.state == "success":
        how = "has succeeded" if stored.over else "is still under way"
        raise BadInput(f"run {stored.run.run_id} {how}; only one that failed or was stopped can be {verb}")


def _require_runnable(session: Session, dag_id: str) -> None:
    dag = session.get(DagModel, dag_id)
    if dag is None or dag.is_stale:
        raise BadInput(f"the workflow file of {dag_id} is gone or has faults; put it right first")
    if dag.is_paused:
        raise BadInput(f"DAG {dag_id} is paused, so the run would never start; unpause it first")


def _require_resumable(stored: StoredRun, depth: int) -> None:
    """Refuses if a node that has to run again is no longer in its file, here or in a child."""
    _require_runnable(stored.session, stored.run.dag_id)
    with suppress(NotFound):
        _require_nodes(stored.report(), stored.outline, outline_of(stored.session, stored.run.dag_id))
    for task_id in _to_clear(stored) if depth < limits.WORKFLOW_NESTING else ():
        if (child := stored.child(task_id)) and child.run.state != "success":
            _require_resumable(child, depth + 1)


def _require_nodes(report: Report, then: Outline, now: Outline) -> None:
    for node_id, node in report.nodes.items():
        if node_id in then.nodes and blocks(then.graph.nodes[node_id], node.status):
            if node_id not in now.nodes:
                raise BadInput(outcome.gone(node_id, node, f"the workflow of {now.data['dagId']}"))
            inner_then, inner_now = then.child(node_id), now.child(node_id)
            if node.child and inner_then and inner_now:
                _require_nodes(node.child, inner_then, inner_now)


def _mark(stored: StoredRun, path: list[int]) -> None:
    outline, report = stored.outline, stored.report()
    node = _find(outline, report, path[0])
    task_id = FUSED_TASK if outline.fused else outline.nodes[path[0]]["taskId"]
    if len(path) == 1 and not outline.fused:
        outcome.check_markable(outline.graph.nodes[path[0]], node.status)
        instance = stored.instances[task_id]
        instance.state, instance.end_date = TaskInstanceState.SUCCESS, instance.end_date or timezone.utcnow()
    elif child := stored.child(task_id, lock=True):
        _require_failed(child, "marked")
        _mark(child, path[1:])
    else:
        for above, node_id in pairwise(path):
            inner = outline.child(above)
            if not (inner and node.child):
                raise NotFound(f"node {above} has started no child")
            outline, node = inner, _find(inner, node.child, node_id)
        outcome.check_markable(outline.graph.nodes[path[-1]], node.status)
        inside, marks = path if stored.outline.fused else path[1:], stored.marks
        marks.marked = [*marks.marked, (stored.run.clear_number, task_id, list(map(str, inside)))]
        stored.marks = marks


def _find(outline: Outline, report: Report, node_id: int) -> NodeReport:
    if node_id not in outline.nodes:
        raise NotFound(f"{outline.data['dagId']} has no node {node_id}")
    return report.nodes.get(node_id) or NodeReport(Status.WAITING)
