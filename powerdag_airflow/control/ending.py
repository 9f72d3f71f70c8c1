"""Leaves a run that failed or was stopped so that clearing its failed tasks is PowerJob's retry in place."""

from contextlib import suppress

from airflow.models import DagModel
from airflow.sdk import timezone
from airflow.utils.state import DagRunState, TaskInstanceState

from powerdag_airflow.control.keeping import keep
from powerdag_airflow.control.stored import StoredRun
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import Progress, outcome, tolerant
from powerdag_airflow.core.rules.progress import STOPPED
from powerdag_airflow.runs.reports import UNDER_WAY

_SETTLED = ("success", "failed", "upstream_failed", "removed")
_BEGUN = set(UNDER_WAY) - {"up_for_reschedule"}  # Airflow reschedules a task whose DAG it cannot find.


def stop_tree(stored: StoredRun) -> None:
    """Stop a run that is under way, and its children."""
    if not stored.over:
        interrupted = _interrupt(stored, overwritten=False)
        _note(stored, interrupted, STOPPED)
        dag = stored.session.get(DagModel, stored.run.dag_id)
        # Only a run that the scheduler ends has its callbacks called, but it looks at no other than these.
        if stored.run.state != "running" or dag is None or dag.is_paused or dag.is_stale:
            stored.run.set_state(DagRunState.FAILED)
    stop_children(stored)


def abandon(stored: StoredRun, reason: str) -> None:
    """End a run that cannot go on, once the tasks that are at work have finished."""
    states = {instance.state for instance in stored.instances.values()}
    if states <= {"success", "skipped"}:
        stored.run.set_state(DagRunState.SUCCESS)
    elif states.isdisjoint(("queued", "running", "deferred")):
        _note(stored, _interrupt(stored, overwritten=False), reason, failed=True)
        stored.run.set_state(DagRunState.FAILED)
        stop_children(stored)


def stop_children(stored: StoredRun) -> None:
    for child in stored.children(lock=True):
        if not child.over:
            stop_tree(child)


def after_failure(stored: StoredRun, cut_short: str = "", *, failed: bool = False) -> None:
    """`cut_short` is the reason, where Airflow itself ended the run by skipping whatever had not finished."""
    # SQLite locks no row, so a stop may have been noted since the scheduler read the run.
    stored.session.refresh(stored.run, ["conf"])
    if cut_short:
        _note(stored, _interrupt(stored, overwritten=True), cut_short, failed)
    elif not stored.marks.stopped_in(stored.run.clear_number):
        _note(stored, [], "")
    stop_children(stored)


def _interrupt(stored: StoredRun, *, overwritten: bool) -> list[str]:
    """Fail the tasks under way, and return them. A skip would outlast a retry, so the rest become upstream_failed."""
    cancelled, interrupted, now = _cancelled(stored), [], timezone.utcnow()
    for task_id, instance in stored.instances.items():
        record, state = stored.records.get(task_id), instance.state
        unfinished = not (record and record.final)
        if overwritten and state == "failed" and unfinished:
            interrupted.append(task_id)
        elif state in _SETTLED or (state == "skipped" and (not overwritten or task_id in cancelled)):
            continue
        elif state == "running" and record and record.final and record.node.status is Status.SUCCEED:
            instance.state, instance.end_date = TaskInstanceState.SUCCESS, now
        elif state in _BEGUN or (record and unfinished) or (state == "skipped" and instance.pid and unfinished):
            instance.state, instance.end_date = TaskInstanceState.FAILED, now
            instance.trigger_id = None
            interrupted.append(task_id)
        else:
            instance.state = TaskInstanceState.UPSTREAM_FAILED
    return interrupted


def _cancelled(stored: StoredRun) -> set[str]:
    """The tasks that decisions had cancelled."""
    with suppress(BadInput):
        outline = stored.outline
        if outline.fused or outline.data.get("handWritten"):
            return set()
        progress, ready = Progress(outline.graph), list(outline.graph.roots)
        for node_id in ready:
            node, record = outline.graph.nodes[node_id], stored.records.get(outline.nodes[node_id]["taskId"])
            answer = outcome.answer(node, record.node) if record else None
            if answer is not None or node.node_type is not NodeType.DECISION or not node.enable:
                ready += progress.passed(node_id, answer)
        return {outline.nodes[node_id]["taskId"] for node_id in progress.cancelled}
    return set()


def _note(stored: StoredRun, interrupted: list[str], reason: str, failed: bool = False) -> None:
    keep(stored)
    tolerated = [task_id for task_id in tolerated_failures(stored) if task_id not in interrupted]
    marks = stored.marks
    if reason or tolerated or marks.ended >= 0:
        ending = {"ended": stored.run.clear_number, "stopped": reason, "failed": failed}
        stored.marks = marks.model_copy(update=ending | {"interrupted": interrupted, "tolerated": tolerated})


def tolerated_failures(stored: StoredRun) -> list[str]:
    """The skip-when-failed tasks that ran and failed."""
    found = []
    with suppress(BadInput):
        for node_id, declared in {}.items() if stored.outline.fused else stored.outline.nodes.items():
            instance, record = stored.instances.get(declared["taskId"]), stored.records.get(declared["taskId"])
            ran = declared["enable"] and (record is None or record.ran)
            if instance and instance.state == "failed" and ran and tolerant(stored.outline.graph.nodes[node_id]):
                found.append(declared["taskId"])
    return found
