"""Puts a run's report together from its tasks' states and records. Where the two differ, the state is right."""

from collections.abc import Mapping
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import initial_context, outcome
from powerdag_airflow.core.rules.init_params import init_text
from powerdag_airflow.core.rules.progress import DISABLED, MARKED
from powerdag_airflow.runs.marks import Marks, init_params_of, marks_of
from powerdag_airflow.runs.outline import FUSED_TASK, Outline
from powerdag_airflow.runs.record import NO_RESULT, Record, Value, merge, texts

UNDER_WAY = ("running", "deferred", "up_for_retry", "up_for_reschedule", "restarting", "awaiting_input")


class Task(NamedTuple):
    state: str | None = None
    record: Record | None = None
    start: datetime | None = None
    end: datetime | None = None
    tries: int = 0


def assemble(
    outline: Outline, run: Any, tasks: Mapping[str, Task], values: Mapping[str, Value] | None = None
) -> Report:
    """`run` is a DagRun, of the database or of the Task SDK. A child that has a run of its own is only named."""
    marks, init_params = marks_of(run), init_params_of(run.conf)
    report = Report(init_params=init_text(init_params))
    try:
        report.initial_context = initial_context(init_params)
    except BadInput:  # The run's first task fails, and says why.
        report.init_params = None
    if outline.fused:
        task = tasks.get(FUSED_TASK, Task())
        whole = _node(FUSED_TASK, {"name": "", "enable": True}, task, marks)
        report.nodes = {node_id: NodeReport(name=node["name"]) for node_id, node in outline.nodes.items()}
        report.context = dict(report.initial_context)
        if whole.child:
            report.nodes, report.context = report.nodes | whole.child.nodes, whole.child.context
            report.nodes = {node_id: report.nodes[node_id] for node_id in outline.nodes}
        reason = whole.result if whole.status is Status.FAILED else None
    else:
        _fill(report, outline, tasks, marks, dict(values or {}))
        _set_ready(report, outline, _seconds(run.start_date) or 0)
        reason = None
    report.dag_id, report.run_id = run.dag_id, run.run_id
    report.expected_start, report.end = _seconds(run.run_after), _seconds(run.end_date)
    starts = [node.start for node in report.nodes.values() if node.start] + [_seconds(run.start_date)]
    report.start = min(filter(None, starts), default=None)  # A retry resets the run's own start.
    _conclude(report, outline, run, marks, reason)
    return report


def _fill(report: Report, outline: Outline, tasks: Mapping[str, Task], marks: Marks, values: dict[str, Value]) -> None:
    for node_id, declared in outline.nodes.items():
        task = tasks.get(declared["taskId"], Task())
        report.nodes[node_id] = _node(declared["taskId"], declared, task, marks)
    for task_id, task in tasks.items():
        if task.record and (task.state in ("success", "failed") or task.record.node.status is not Status.SUCCEED):
            merge(values, task.record.values(task_id))
    report.context = report.initial_context | texts(values)


def _set_ready(report: Report, outline: Outline, since: float) -> None:
    """`since` is when the run began or was last retried. No node that started after that waited from before it."""
    passed: dict[int, float] = {}
    for node_id in outline.graph.order:
        node = report.nodes[node_id]
        ready = max((passed[parent] for parent in outline.graph.parents[node_id]), default=0)
        passed[node_id] = node.end or ready
        if node.start:
            node.ready = min(max(ready, since if since <= node.start else 0), node.start) or None


def _node(task_id: str, declared: Mapping[str, Any], task: Task, marks: Marks) -> NodeReport:
    record, state = task.record, task.state
    node = copy(record.node) if record else NodeReport()
    node.name = declared["name"]
    said = node.status if record and record.final else None
    if record and record.child:
        node.child = Report(dag_id=record.child[0], run_id=record.child[1])
    if state == "skipped":
        return NodeReport(Status.CANCELED, name=node.name)
    if state == "success" and not declared["enable"]:
        return NodeReport(Status.SUCCEED, DISABLED, node.name)

    if state == "success" and said is not Status.SUCCEED:
        node.status, node.result = Status.SUCCEED, MARKED if record else None
    elif state == "failed" and task_id in marks.interrupted and said is not Status.SUCCEED:
        node.status, node.result = Status.STOPPED, marks.stopped
    elif state == "failed" and said not in (Status.FAILED, Status.WAITING):
        node.status, node.result = Status.FAILED, NO_RESULT
    elif state in UNDER_WAY or (state in ("scheduled", "queued") and record and not record.final):
        node.status, node.end = said or Status.RUNNING, node.end if said else None
    elif state not in ("success", "failed"):
        node = NodeReport(name=node.name, child=node.child)

    if node.status is not Status.WAITING:
        node.start, node.tries = node.start or _seconds(task.start), node.tries or task.tries
        node.end = None if node.status is Status.RUNNING else node.end or _seconds(task.end)
        node.order = node.order or int((node.end or 0) * 1e6)
        node.seen = node.seen if record else int((node.start or 0) * 1e6)
    if node.child and not node.child.run_id:
        node.child = _inner(node.child, node, task_id, record.generation if record else 0, marks)
    return node


def _inner(report: Report, owner: NodeReport, task_id: str, generation: int, marks: Marks) -> Report:
    """The graph inside a fused task, which may have been killed or marked since it last wrote."""
    if owner.status in (Status.FAILED, Status.STOPPED):
        _interrupt(report, owner)
    for path in marked_in(task_id, generation, marks):
        found: Report | None = report
        for node_id in path[:-1]:
            found = found.nodes[node_id].child if found and node_id in found.nodes else None
        if found and path[-1] in found.nodes:
            found.nodes[path[-1]].status, found.nodes[path[-1]].result = Status.SUCCEED, MARKED
    return report


def marked_in(task_id: str, generation: int, marks: Marks) -> list[list[int]]:
    """The nodes marked as a success since a fused task last ran, which was in `generation`."""
    return [list(map(int, path)) for when, task, path in marks.marked if task == task_id and when >= generation]


def _interrupt(report: Report, owner: NodeReport) -> None:
    if report.status is Status.RUNNING:
        report.status, report.result, report.end = owner.status, owner.result, owner.end
        for node in report.nodes.values():
            if node.status is Status.RUNNING:
                node.status, node.result, node.end = owner.status, owner.result, owner.end
                if node.child:
                    _interrupt(node.child, owner)


def _conclude(report: Report, outline: Outline, run: Any, marks: Marks, reason: str | None) -> None:
    state = getattr(run.state, "value", run.state)
    stopped = marks.stopped_in(run.clear_number)
    if state in ("queued", "running") and not stopped:
        report.status, report.end = Status.RUNNING if state == "running" or run.clear_number else Status.WAITING, None
        return
    outcome.conclude(report, outline.graph.nodes)
    if state == "success":
        if report.status is not Status.SUCCEED:
            report.status, report.result, report.failed_node = Status.SUCCEED, None, None
    elif stopped:
        report.status, report.result = Status.FAILED if marks.failed else Status.STOPPED, stopped
    elif report.status is not Status.FAILED:
        report.status, report.result = Status.FAILED, reason or "the run failed; a retry in place goes on with it"


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def report_of(dag: Any, run: Any) -> Report:
    """For DAG callbacks and notifiers, which have the Task SDK and no database."""
    from powerdag_airflow.runs import sdk

    outline = Outline.of(dag)
    if outline is None:
        raise BadInput(f"DAG {dag.dag_id} holds no workflow node")
    states = sdk.task_states(run.dag_id, run.run_id)
    tasks = {
        task_id: Task(state, sdk.get_record(run.dag_id, run.run_id, task_id) if state in sdk.ENDED else None)
        for task_id, state in states.items()
    }
    return assemble(outline, run, tasks)
