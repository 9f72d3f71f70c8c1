"""The critical path of a run, and each node's slack."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import NamedTuple

from powerdag_airflow.core.report import Report


class Timeline(NamedTuple):
    critical_path: list[int]
    """The chain of nodes that the run's end waited for."""
    slack: dict[int, float]
    """How many seconds later each node could have ended without delaying the run."""


def analyse(edges: Iterable[tuple[int, int]], report: Report) -> Timeline:
    ends = {node_id: node.end or node.start for node_id, node in report.nodes.items() if node.start is not None}
    if not ends:
        return Timeline([], {})
    parents: dict[int, list[int]] = {node_id: [] for node_id in report.nodes}
    for source, target in edges:
        if source in parents and target in parents:
            parents[target].append(source)
    order = list(TopologicalSorter(parents).static_order())

    # A node that did not run takes no time, and hands on what it waited for.
    awaited: dict[int, int | None] = {}
    for node_id in order:
        before = (parent if parent in ends else awaited[parent] for parent in parents[node_id])
        awaited[node_id] = max((each for each in before if each is not None), key=ends.__getitem__, default=None)

    last = max(ends, key=ends.__getitem__)
    latest = dict.fromkeys(order, ends[last])
    for node_id in reversed(order):
        previous = awaited[node_id]
        took = ends[node_id] - ends[previous] if node_id in ends and previous is not None else 0
        for parent in parents[node_id]:
            latest[parent] = min(latest[parent], latest[node_id] - took)

    path = [last]
    while (previous := awaited[path[-1]]) is not None:
        path.append(previous)
    return Timeline(path[::-1], {node_id: max(0.0, round(latest[node_id] - end, 6)) for node_id, end in ends.items()})
