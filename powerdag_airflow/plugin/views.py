"""What a visitor is shown of a run: only the child DAGs that they may view, and one level of nesting at a time."""

from dataclasses import replace
from itertools import islice
from time import time
from typing import Any

from powerdag_airflow.core import timeline
from powerdag_airflow.core.report import Report
from powerdag_airflow.core.rules import context
from powerdag_airflow.internals import control
from powerdag_airflow.plugin import lanes
from powerdag_airflow.plugin.access import ANSWER, VIEW, Visitor
from powerdag_airflow.plugin.levels import Level
from powerdag_airflow.runs.outline import edges_of

Outline = dict[str, Any]

MOST_ASKING = 10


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


def node_view(top: Report, path: list[int]) -> dict[str, Any]:
    level, node_id = Level.of(top, control.outline).at(path[:-1]), path[-1]
    node = level.node(node_id)
    has_run = node.start and node.attempts
    seen = context.seen_by(level.outline.graph, level.report, node_id, node.attempts[-1]) if has_run else None
    alone = replace(level.report, nodes={node_id: node}, context=seen or {}).to_json()
    return {**alone["nodes"][str(node_id)], "contextSeen": None if seen is None else alone["context"]}


def run_view(top: Report, path: list[int], visitor: Visitor) -> dict[str, Any]:
    """All that the run page draws of the run, or the child, at the end of `path`."""
    level = Level.of(top, control.outline).at(path)
    report = level.report
    critical_path, slack = timeline.analyse(edges_of(level.outline.data), report)
    return {
        "topStatus": top.status,
        "trail": level.trail,
        "logs": level.logs,
        "outline": visible_outline(level.outline.data, visitor),
        "report": _one_level(report).to_json() | {"failedNode": _text(report.failed_node)},
        "criticalPath": [str(node_id) for node_id in critical_path],
        "slack": slack,
        "timeline": lanes.timeline(report, level.outline, time()),
        "asking": [
            {"path": ".".join(map(str, each.path)), "node": str(node_id), "name": each.node(node_id).name}
            for each, node_id in islice(level.asking(), MOST_ASKING)
        ],
        "mayAnswer": visitor.may(ANSWER, level.logs["dagId"]),
    }


def _one_level(report: Report) -> Report:
    """Of each child, only that it is there."""
    nodes = {key: replace(node, child=node.child and Report(node.child.status)) for key, node in report.nodes.items()}
    return replace(report, nodes=nodes)


def _text(node_id: int | None) -> str | None:
    """JavaScript's numbers cannot hold every id."""
    return None if node_id is None else str(node_id)
