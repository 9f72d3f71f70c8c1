"""What a visitor is shown of a run: only the child DAGs that they may view, and one level of nesting at a time."""

from dataclasses import replace
from typing import Any

from powerdag_airflow.core import timeline
from powerdag_airflow.core.errors import NotFound
from powerdag_airflow.core.report import NodeReport, Report
from powerdag_airflow.core.rules import context
from powerdag_airflow.internals import control
from powerdag_airflow.plugin.access import VIEW, Visitor
from powerdag_airflow.runs import outline as outlines

Outline = dict[str, Any]


def visible_report(report: Report, visitor: Visitor) -> Report:
    nodes = dict(report.nodes)
    for node_id, node in report.nodes.items():
        if node.child:
            shown = visitor.may(VIEW, node.child.dag_id)
            nodes[node_id] = replace(node, child=visible_report(node.child, visitor) if shown else None)
    return replace(report, nodes=nodes)


def visible_outline(outline: Outline, visitor: Visitor) -> Outline:
    def visible(node: dict[str, Any]) -> dict[str, Any]:
        child = node.get("child")
        shown = child and visitor.may(VIEW, child["dagId"])
        return {**node, "child": visible_outline(child, visitor) if child and shown else None}

    without_alarms = {key: value for key, value in outline.items() if key != "alarms"}  # They name people.
    return without_alarms | {"nodes": [visible(node) for node in outline["nodes"]]}


def node_of(report: Report, node_id: int) -> NodeReport:
    if node_id not in report.nodes:
        raise NotFound(f"this run of {report.dag_id} has no node {node_id}")
    return report.nodes[node_id]


def descend(report: Report, path: list[int]) -> list[Report]:
    """The run, then the child of each nested node on the path."""
    reports = [report]
    for node_id in path:
        child = node_of(reports[-1], node_id).child
        if child is None:
            raise NotFound(f"node {node_id} of {reports[-1].dag_id} has no child run that you may view")
        reports.append(child)
    return reports


def _walk(top: Report, path: list[int]) -> tuple[Report, Outline, list[str | None], dict[str, Any]]:
    """The report and outline at the end of `path`, the names on the way there, and where its logs are."""
    report, outline, trail = top, control.outline(top.dag_id, top.run_id), []
    # A child that ran inside its parent's task wrote to that task's log.
    logs: dict[str, Any] = {"dagId": top.dag_id, "runId": top.run_id, "taskId": None, "above": []}
    for node_id, report in zip(path, descend(top, path)[1:], strict=True):
        node: dict[str, Any] = next((each for each in outline["nodes"] if each["id"] == str(node_id)), {})
        trail.append(node.get("name"))
        if report.run_id:
            outline = control.outline(report.dag_id, report.run_id)
            logs = {"dagId": report.dag_id, "runId": report.run_id, "taskId": None, "above": []}
        elif node and (inner := outlines.Outline(outline).inside(node_id, report)):
            fused = outline.get("execution") == "fused"
            if logs.get("mapped") and not fused:
                logs = {**logs, "mapped": False, "mapIndex": node_id}
            if report.for_each and not fused:  # Each item has a task instance, and a log, of its own.
                logs = {**logs, "mapped": True}
            else:
                above = [*logs["above"], str(node_id)] if fused else []
                logs = {**logs, "taskId": logs["taskId"] or node["taskId"], "above": above}
            outline = inner.data
        else:
            raise NotFound(f"the workflow has changed since this run, and no longer describes node {node_id}'s child")
    return report, outline, trail, logs


def node_view(top: Report, path: list[int]) -> dict[str, Any]:
    report, outline, _, _ = _walk(top, path[:-1])
    node = node_of(report, path[-1])
    seen = (
        context.seen_by(outlines.Outline(outline).graph, report, path[-1], node.attempts[-1])
        if node.start and node.attempts
        else None
    )
    alone = replace(report, nodes={path[-1]: node}, context=seen or {}).to_json()
    return {**alone["nodes"][str(path[-1])], "contextSeen": None if seen is None else alone["context"]}


def run_view(top: Report, path: list[int], visitor: Visitor) -> dict[str, Any]:
    """All that the run page draws of the run, or the child, at the end of `path`."""
    report, outline, trail, logs = _walk(top, path)
    critical_path, slack = timeline.analyse(outlines.edges_of(outline), report)
    return {
        "topStatus": top.status,
        "trail": trail,
        "logs": logs,
        "outline": visible_outline(outline, visitor),
        "report": _one_level(report).to_json() | {"failedNode": _text(report.failed_node)},
        "criticalPath": [str(node_id) for node_id in critical_path],
        "slack": slack,
    }


def _one_level(report: Report) -> Report:
    """Of each child, only that it is there."""
    nodes = {key: replace(node, child=node.child and Report(node.child.status)) for key, node in report.nodes.items()}
    return replace(report, nodes=nodes)


def _text(node_id: int | None) -> str | None:
    """JavaScript's numbers cannot hold every id."""
    return None if node_id is None else str(node_id)
