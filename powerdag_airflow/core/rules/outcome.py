"""How a run begins and ends, and what a retry in place or a mark keeps of it."""

import uuid
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from powerdag_airflow.core import sealing
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.fire_time import FireTime
from powerdag_airflow.core.memory import bulk_allocation
from powerdag_airflow.core.model import Node, NodeType
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import edits, handlers, params, records
from powerdag_airflow.core.rules.plan import Plan
from powerdag_airflow.core.rules.progress import JOB_FAILED, NOTHING_ENABLED, STOPPED, blocks, tolerant

_UNFINISHED = (Status.WAITING, Status.RUNNING)
# Looking a member up on its enum is slow, in a loop over all nodes.
_WAITING, _FAILED, _CANCELED, _DECISION = Status.WAITING, Status.FAILED, Status.CANCELED, NodeType.DECISION


@bulk_allocation()
def new_report(plan: Plan, context: dict[str, str], run_key: str = "") -> Report:
    definitions = plan.definitions
    nodes = {
        node_id: NodeReport(_WAITING, None, step.name, definitions[node_id]) for node_id, step in plan.steps.items()
    }
    key = run_key or uuid.uuid4().hex
    return Report(context=context, nodes=nodes, initial_context=dict(context), dag_id=plan.dag_id, run_key=key)


def add_params(report: Report, plan: Plan, fire_time: FireTime) -> None:
    """Before any node starts. A retry keeps the values that it has. Raises BadInput."""
    report.fire_time, report.timezone = fire_time
    if plan.workflow.params:
        added = params.defaults(plan.workflow.params, report.initial_context, fire_time)
        report.initial_context, report.context = report.initial_context | added, added | report.context


def answer(node: Node, record: NodeReport) -> bool | None:
    """What a decision chose. None for any other node, and for a disabled decision, which takes both sides."""
    if node.node_type is _DECISION and record.result in ("true", "false"):
        return bool(record.result == "true")
    return None


def decisive(report: Report, nodes: Mapping[int, Node]) -> int | None:
    """The node that gives a run its result: the first that failed it, or else the job that finished last."""
    last, latest, failures = None, -1, []
    for node_id, record in report.nodes.items():
        if record.status is _FAILED and not tolerant(nodes[node_id]):
            failures.append((record.order, node_id))
        elif (
            record.tries
            and record.order > latest
            and record.status is not _CANCELED
            and nodes[node_id].node_type is not _DECISION
        ):
            last, latest = node_id, record.order
    return min(failures)[1] if failures else last


def conclude(report: Report, nodes: Mapping[int, Node]) -> None:
    """Set the status and result of a run in which nothing is running any more."""
    node_id = decisive(report, nodes)
    record = NodeReport(Status.SUCCEED, NOTHING_ENABLED) if node_id is None else report.nodes[node_id]
    report.failed_node = None
    if node_id is not None and record.status is Status.FAILED and not tolerant(nodes[node_id]):
        report.status, report.failed_node = Status.FAILED, node_id
        report.result = f"{JOB_FAILED}: node {node_id} ({record.name}): {record.result}"
    elif {each.status for each in report.nodes.values()}.isdisjoint((*_UNFINISHED, Status.STOPPED)):
        report.status, report.result = Status.SUCCEED, record.result
    else:
        report.status, report.result = Status.STOPPED, STOPPED


def unmasked_result(report: Report, nodes: Mapping[int, Node]) -> Any:
    """Of a run that succeeded, if its result has a password hidden."""
    node_id = decisive(report, nodes)
    return None if node_id is None else report.nodes[node_id].unmasked


def cut_short(report: Report, status: Status, reason: Any, when: float | None) -> None:
    """Ends a report whose engine was killed, and those of its children."""
    if report.status is Status.RUNNING:
        report.status, report.result, report.end = status, reason, when
    for node in report.nodes.values():
        if node.status is Status.RUNNING:
            records.finish(node, status, reason, when, node.order)
            if node.child:
                cut_short(node.child, status, reason, when)


def for_retry(plan: Plan, saved: Report) -> Report:
    """A copy of a report in which the nodes to run again are waiting. Raises BadInput if it does not fit the plan."""
    if saved.sealed:
        kept = saved.sealed != sealing.NOT_KEPT
        why = f"they were encrypted with another key than {sealing.key_file()}" if kept else "it did not keep them"
        raise BadInput(f"cannot resume: the report has passwords hidden, and {why}")
    if saved.nodes and not saved.nodes.keys() & plan.steps.keys():
        raise BadInput(f"cannot resume: that run has no node in common with {plan.path}")
    saved = _copy(saved)
    cut_short(saved, Status.STOPPED, STOPPED, None)
    if edit := edits.conflict(plan, saved.nodes):
        raise BadInput(f"cannot resume after an edit of {plan.path}: {edit}. Undo the edit, or start a new run")
    return _reopened(plan, saved)


def _copy(report: Report) -> Report:
    nodes = {
        node_id: replace(node, attempts=tuple(map(copy, node.attempts)), child=node.child and _copy(node.child))
        for node_id, node in report.nodes.items()
    }
    return replace(report, nodes=nodes, context=dict(report.context), secrets=set(report.secrets))


def _reopened(plan: Plan, report: Report) -> Report:
    report.status, report.result, report.failed_node, report.end = Status.WAITING, None, None, None
    report.run_key = report.run_key or uuid.uuid4().hex
    report.nodes = {node_id: report.nodes.get(node_id) or NodeReport() for node_id in plan.steps}
    retried = {
        node_id
        for node_id, node in report.nodes.items()
        if node.status is Status.WAITING or blocks(plan.graph.nodes[node_id], node.status)
    }
    for node_id in handlers.outdated(plan.graph, report.nodes, retried):
        records.reopen(report.nodes[node_id])
        report.nodes[node_id].child = None
    for node_id, step in plan.steps.items():
        node, definition = report.nodes[node_id], plan.definitions[node_id]
        not_taken = node.status is Status.CANCELED and not records.skipped_itself(node)
        if node.status is Status.WAITING or not_taken or node_id in retried:
            records.reopen(node)
            child, inside = node.child, plan.inside(node_id, node.child) if node.child else None
            # An item has no definition of its own to tell another child by.
            same = edits.same_work(node.definition, definition) if definition else _is_of(child, inside)
            node.child = _reopened(inside, child) if child and inside and (same or child.for_each) else None
        node.name, node.definition = step.name, definition
    return report


def _is_of(report: Report | None, plan: Plan | None) -> bool:
    return bool(report and plan and report.dag_id == plan.dag_id)


def check_markable(node: Node, status: Status) -> None:
    """Raises BadInput unless the node is one that failed the workflow."""
    if node.node_type is _DECISION:
        raise BadInput(f"node {node.node_id} is a decision, which has no side to take; fix its script and retry")
    if status is Status.FAILED and tolerant(node):
        raise BadInput(f"node {node.node_id} is skip-when-failed, so it did not fail the workflow")
    if not blocks(node, status):
        raise BadInput(f"node {node.node_id} is {status}; only one that failed the workflow can be marked")


def mark_success(shape: edits.Shape, report: Report, path: Sequence[int]) -> NodeReport:
    """Change a finished run's report so that a retry goes on past a node. `path` leads down through nested nodes."""
    cut_short(report, Status.STOPPED, STOPPED, None)
    node, record = shape.graph.nodes.get(path[0]), report.nodes.get(path[0])
    if not node or not record:
        raise NotFound(f"{report.dag_id} has no node {path[0]}")
    if len(path) > 1:
        if not (record.child and (inside := shape.inside(path[0], record.child))):
            raise NotFound(f"node {path[0]} of {report.dag_id} has started no child")
        return mark_success(inside, record.child, path[1:])
    check_markable(node, record.status)
    records.mark(record)
    return record
