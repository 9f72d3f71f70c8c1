"""How a run begins and ends, and what a retry in place keeps of it."""

from collections.abc import Sequence
from copy import copy

from powerdag_airflow.errors import BadInput, NotFound
from powerdag_airflow.model import Node, NodeType
from powerdag_airflow.report import NodeReport, Report, Status
from powerdag_airflow.rules.graph import Graph
from powerdag_airflow.rules.plan import Plan
from powerdag_airflow.rules.progress import JOB_FAILED, MARKED, NOTHING_ENABLED, STOPPED, blocks, tolerant

_UNFINISHED = (Status.WAITING, Status.RUNNING)


def new_report(plan: Plan, context: dict[str, str]) -> Report:
    nodes = {node_id: NodeReport(Status.WAITING, None, step.name) for node_id, step in plan.steps.items()}
    return Report(context=context, nodes=nodes, initial_context=dict(context), dag_id=plan.dag_id)


def answer(node: Node, record: NodeReport) -> bool | None:
    """What a decision chose. None for any other node, and for a disabled decision, which takes both sides."""
    if node.node_type is NodeType.DECISION and record.result in ("true", "false"):
        return bool(record.result == "true")
    return None


def conclude(report: Report, graph: Graph) -> None:
    """Set the status and result of a run in which nothing is running any more."""
    last: NodeReport | None = None
    blocking, unfinished = [], False
    for node_id, record in report.nodes.items():
        if record.status is not Status.SUCCEED:
            unfinished = unfinished or record.status in _UNFINISHED
            if blocks(graph.nodes[node_id], record.status):
                blocking.append((record.status is Status.STOPPED, record.order, node_id))
        if record.tries and (last is None or record.order > last.order) and node_id not in graph.sides:
            last = record
    report.failed_node = None
    if blocking and not min(blocking)[0]:
        report.failed_node = min(blocking)[2]
        failed = report.nodes[report.failed_node]
        report.status = Status.FAILED
        report.result = f"{JOB_FAILED}: node {report.failed_node} ({failed.name}): {failed.result}"
    elif blocking or unfinished:
        report.status, report.result = Status.STOPPED, STOPPED
    else:
        report.status, report.result = Status.SUCCEED, last.result if last else NOTHING_ENABLED


def appended_by(child: Report) -> dict[str, str]:
    """What flows back from a child that succeeded."""
    return {key: child.context[key] for node in child.nodes.values() for key in node.appended or ()}


def for_retry(plan: Plan, saved: Report) -> Report:
    """A copy of a report in which the nodes to run again are waiting. Raises BadInput if it does not fit the plan."""
    for node_id, record in saved.nodes.items():
        if node_id not in plan.steps and record.status in (Status.FAILED, Status.STOPPED, Status.RUNNING):
            raise BadInput(
                f"cannot resume: node {node_id} ({record.name}) is {record.status} in that run, and is no longer in "
                f"{plan.path}. Put it back, disabled if you like, or start a new run"
            )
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


def check_markable(node: Node, status: Status) -> None:
    """Raises BadInput unless the node is one that failed the workflow."""
    if node.node_type is NodeType.DECISION:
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
        check_markable(step.node, record.status)
        record.status, record.result = Status.SUCCEED, MARKED
    elif step.child and record.child:
        mark_success(step.child, record.child, path[1:])
    else:
        raise NotFound(f"node {path[0]} of {plan.dag_id} has started no child")
