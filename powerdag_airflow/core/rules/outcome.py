"""How a run begins and ends, and what a retry in place keeps of it."""

from collections.abc import Mapping, Sequence
from copy import copy

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model import Node, NodeType
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules.plan import Plan
from powerdag_airflow.core.rules.progress import JOB_FAILED, MARKED, NOTHING_ENABLED, STOPPED, blocks, tolerant

_UNFINISHED = (Status.WAITING, Status.RUNNING)
# Looking a member up on its enum is slow, in a loop over all nodes.
_WAITING, _FAILED, _DECISION = Status.WAITING, Status.FAILED, NodeType.DECISION


def new_report(plan: Plan, context: dict[str, str]) -> Report:
    nodes = {node_id: NodeReport(_WAITING, None, step.name) for node_id, step in plan.steps.items()}
    return Report(context=context, nodes=nodes, initial_context=dict(context), dag_id=plan.dag_id)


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
        elif record.tries and record.order > latest and nodes[node_id].node_type is not _DECISION:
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


def appended_by(child: Report) -> dict[str, str]:
    """What flows back from a child that succeeded."""
    return {key: child.context[key] for node in child.nodes.values() for key in node.appended or ()}


def for_retry(plan: Plan, saved: Report) -> Report:
    """A copy of a report in which the nodes to run again are waiting. Raises BadInput if it does not fit the plan."""
    for node_id, record in saved.nodes.items():
        if node_id not in plan.steps and record.status in (Status.FAILED, Status.STOPPED, Status.RUNNING):
            raise BadInput(gone(node_id, record, plan.path))
    if saved.nodes and not saved.nodes.keys() & plan.steps.keys():
        raise BadInput(f"cannot resume: that run has no node in common with {plan.path}")
    report = copy(saved)
    report.status, report.result, report.failed_node, report.end = Status.WAITING, None, None, None
    report.context = dict(saved.context)
    report.nodes = {}
    for node_id, step in plan.steps.items():
        old = saved.nodes.get(node_id) or NodeReport(name=step.name)
        if old.status in (*_UNFINISHED, Status.CANCELED) or blocks(step.node, old.status):
            child = for_retry(step.child, old.child) if step.child and old.child else None
            fresh = NodeReport(name=step.name, tries=old.tries, appended=old.appended, order=old.order, child=child)
            report.nodes[node_id] = fresh
        else:
            report.nodes[node_id] = copy(old)
    return report


def gone(node_id: int, record: NodeReport, where: object) -> str:
    return (
        f"cannot resume: node {node_id} ({record.name}) is {record.status} in that run, and is no longer in {where}. "
        "Put it back, disabled if you like, or start a new run"
    )


def check_markable(node: Node, status: Status) -> None:
    """Raises BadInput unless the node is one that failed the workflow."""
    if node.node_type is _DECISION:
        raise BadInput(f"node {node.node_id} is a decision, which has no side to take; fix its script and retry")
    if status is Status.FAILED and tolerant(node):
        raise BadInput(f"node {node.node_id} is skip-when-failed, so it did not fail the workflow")
    if not blocks(node, status):
        raise BadInput(f"node {node.node_id} is {status}; only one that failed the workflow can be marked")


def mark_success(plan: Plan, report: Report, path: Sequence[int]) -> None:
    """Change a finished run's report so that a retry goes on past a node. `path` leads down through nested nodes."""
    step, record = plan.steps.get(path[0]), report.nodes.get(path[0])
    if not step or not record:
        raise NotFound(f"{plan.dag_id} has no node {path[0]}")
    if len(path) == 1:
        # A node that a killed run left running did fail it.
        check_markable(step.node, Status.STOPPED if record.status is Status.RUNNING else record.status)
        record.status, record.result = Status.SUCCEED, MARKED
    elif step.child and record.child:
        mark_success(step.child, record.child, path[1:])
    else:
        raise NotFound(f"node {path[0]} of {plan.dag_id} has started no child")
