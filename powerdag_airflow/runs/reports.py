"""A run's report, worked out from its records."""

import json
from copy import copy
from dataclasses import replace
from time import time

from powerdag_airflow.core import sealing, work
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import context, items, outcome
from powerdag_airflow.core.rules.progress import STOPPED
from powerdag_airflow.runs import parts, values
from powerdag_airflow.runs.outline import Outline, list_task
from powerdag_airflow.runs.store import BEGUN
from powerdag_airflow.runs.stored_run import StoredRun

DELETED = "(deleted with the run that started this one)"


def report_of(run: StoredRun, *, with_items: bool = False) -> Report:
    """Long and secret values are still references. A child that has a run of its own is only named."""
    facts, nodes = run.facts, {node_id: _node(run, task_id) for task_id, node_id, _ in run.each()}
    for node_id in run.outline.tasks.for_each_nodes if with_items else ():
        nodes[node_id].child = _items(run, node_id)
    report = Report(nodes=nodes, initial_context=run.initial_context, init_params=run.start.init_params)
    report.fire_time, report.timezone = run.fire_time
    reason = None
    if run.outline.fused:
        whole = nodes[0]
        report.nodes = whole.child.nodes if whole.child else _all_nodes({}, run.outline)
        reason = whole.result if whole.status is Status.FAILED else None
    else:
        _set_ready(report, run.outline, facts.start or 0)
    report.context = context.final(run.outline.graph, report)
    report.dag_id, report.run_id, report.expected_start, report.end = (
        facts.dag_id,
        facts.run_id,
        facts.expected_start,
        facts.end,
    )
    report.start = min(filter(None, [*run.starts, *map(_first_start, report.nodes.values())]), default=None)
    report.restarts = _restarts(run, report.start)
    _conclude(report, run, reason)
    return report


def _first_start(node: NodeReport) -> float | None:
    """A retry in place resets the node's own."""
    return next((attempt.start for attempt in work.attempts_of(node)), None)


def _restarts(run: StoredRun, start: float | None) -> tuple[float, ...]:
    """A run that is queued again is about to have one."""
    if not (start and run.facts.clear_number):
        return ()
    return (*(each for each in run.starts if each > start), *([time()] if run.facts.state == "queued" else []))


def _node(run: StoredRun, key: str) -> NodeReport:
    node, declared = run.with_inner(key), run.outline.tasks.nodes[run.node_of(key)]
    node.name, node.attempts = declared["name"], tuple(map(copy, node.attempts))
    if child_run := run.record(key).child_run:
        node.child = Report(dag_id=child_run[0], run_id=child_run[1])
    elif node.child and not node.child.for_each:
        if node.status is not Status.RUNNING:  # Its task may have been killed before it could say so.
            failed = node.status is Status.FAILED
            outcome.cut_short(node.child, Status.FAILED if failed else Status.STOPPED, node.result or STOPPED, node.end)
        if declared.get("child"):
            node.child.nodes = _all_nodes(node.child.nodes, Outline(declared["child"]))
    if declared.get("ordinary") and (task := run.tasks.get(key)) and task.state in BEGUN:
        node.status, node.start, node.tries = Status.RUNNING, task.start, task.try_number
    return node


def _items(run: StoredRun, node_id: int) -> Report | None:
    keys, node = parts.follow_all(run, node_id), run.nodes[node_id]
    listing = run.records[list_task(node_id)].listing
    if listing is None:
        return None
    name = run.outline.nodes[node_id]["name"]
    report = items.new_report(run.facts.dag_id, name, listing.expression, [run.items[key].item for key in keys])
    for index, key in enumerate(keys):
        report.nodes[index] = replace(_node(run, key), name=report.nodes[index].name)
    report.status, report.end, report.run_key = node.status, node.end, ""
    report.start = next((attempt.start for attempt in node.attempts if not attempt.withdrawn), node.start)
    return report


def _all_nodes(stored: dict[int, NodeReport], outline: Outline) -> dict[int, NodeReport]:
    """Of a graph inside a task, only the nodes that have begun are stored."""
    nodes = {node_id: stored.get(node_id) or NodeReport(name=node["name"]) for node_id, node in outline.nodes.items()}
    for node_id, node in nodes.items():
        if node.child and (inside := outline.inside(node_id, node.child)):
            node.child.nodes = _all_nodes(node.child.nodes, inside)
    return nodes


def _set_ready(report: Report, outline: Outline, since: float) -> None:
    """`since` is when the run began or was last retried. No node that started after that waited from before it."""
    passed: dict[int, float] = {}
    for node_id in outline.graph.order:
        node = report.nodes[node_id]
        ready = max((passed[parent] for parent in outline.graph.parents[node_id]), default=0)
        passed[node_id] = node.end or ready
        if node.start:
            node.ready = min(max(ready, since if since <= node.start else 0), node.start) or None


def _conclude(report: Report, run: StoredRun, reason: str | None) -> None:
    if not run.over:
        begun = run.facts.state == "running" or run.facts.clear_number
        report.status, report.end = Status.RUNNING if begun else Status.WAITING, None
        return
    outcome.conclude(report, run.outline.graph.nodes)
    if run.facts.state == "success":
        if report.status is not Status.SUCCEED:  # A person has marked the run.
            report.status, report.result, report.failed_node = Status.SUCCEED, None, None
    elif run.head.stopped:
        report.status, report.result = Status.FAILED if run.head.stop_is_failure else Status.STOPPED, run.head.stopped
    elif report.status is not Status.FAILED:
        report.status, report.result = Status.FAILED, reason or "the run failed; a retry in place goes on with it"


def shown(run: StoredRun, report: Report) -> Report:
    """Puts the values in place of their references, as people may read them."""
    rows = run.values.stored(values.references_in(report))

    def text(stored: str) -> str:
        return rows[stored].shown if stored in rows else DELETED if values.reference_in(stored) else stored

    def show_result(holder: NodeReport | Report) -> None:
        if values.reference_in(holder.result):
            holder.result = json.loads(rows[holder.result].shown) if holder.result in rows else DELETED

    values.rewrite(report, lambda _, stored: text(stored), show_result)
    report.init_params = report.init_params and text(report.init_params)
    report.sealed = sealing.NOT_KEPT if any(row.sealed for row in rows.values()) else ""
    return report
