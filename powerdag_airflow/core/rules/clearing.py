"""What it means for the records when someone clears some of a run's tasks in Airflow."""

from collections.abc import Mapping
from typing import NamedTuple

from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.core.rules import records
from powerdag_airflow.core.rules.graph import Graph
from powerdag_airflow.core.rules.progress import blocks


class Cleared(NamedTuple):
    started_over: set[int]
    """The nodes that run as if they never had."""
    resumed: bool
    """Whether the run is taken up again after a failure or a stop."""


def clear(
    graph: Graph, nodes: Mapping[int, NodeReport], cleared: set[int], order: int, *, had_failed: bool, spared: set[int]
) -> Cleared:
    """A node that had finished runs again on what it saw before. One that failed the workflow is retried in place.

    Either starts over if a node above it does, since what it has done was built on that node's work. The `spared` nodes
    had finished, and are cleared only because their tasks failed after that.
    """
    blocking = {node_id for node_id, node in graph.nodes.items() if blocks(node, nodes[node_id].status)}
    succeeded = {each for each in cleared - spared if nodes[each].status is Status.SUCCEED and nodes[each].attempts}
    resumed = not blocking.isdisjoint(cleared) or (had_failed and not succeeded)
    # "Clear only failed tasks" also takes the failures that the workflow tolerated, which PowerJob's retry leaves.
    only_a_retry = resumed and blocking <= cleared and not succeeded
    started_over: set[int] = set()
    outdated: set[int] = set()
    for node_id in graph.order:
        if any(parent in started_over or parent in outdated for parent in graph.parents[node_id]):
            outdated.add(node_id)
        node = nodes[node_id]
        tolerated = node.status is Status.FAILED and node_id not in blocking
        stays = node_id not in outdated and (node_id in spared or (tolerated and only_a_retry))
        if node_id not in cleared or stays:
            continue
        finished = node.attempts and (tolerated or node.status is Status.SUCCEED or records.skipped_itself(node))
        if finished:
            node.seen_before = node.seen
        if finished or node_id in outdated:
            records.start_over(node, order)
            started_over.add(node_id)
        else:
            if node.attempts and node.attempts[-1].status is Status.RUNNING:
                node.attempts[-1].withdrawn = order  # It must not count, even if it ends before Airflow has killed it.
            records.reopen(node)
    return Cleared(started_over, resumed)
