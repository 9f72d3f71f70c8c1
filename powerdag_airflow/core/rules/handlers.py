"""Handlers: the nodes with a "runWhen" of "always" or "failed", which start even though the run has failed."""

from collections.abc import Mapping
from enum import Flag, auto

from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.core.rules import records
from powerdag_airflow.core.rules.graph import Graph
from powerdag_airflow.core.rules.progress import Progress


class _Edge(Flag):
    """What a settled edge tells the node that it leads to."""

    NOT_TAKEN = 0
    UNNEEDED = auto()
    """From a "failed" handler that had nothing to do. It cancels all but a handler, so that a clean-up still runs."""
    LIVE = auto()
    BLOCKED = auto()
    """A node above will not pass. Only handlers start below it, however those before them have ended."""
    FAILURE = auto()
    """A node above has failed, tolerated or not."""


class ProgressWithHandlers(Progress):
    """Also follows the nodes that will not pass or start, since a handler waits until all above it are at rest."""

    def __init__(self, graph: Graph, nodes: Mapping[int, NodeReport]) -> None:
        super().__init__(graph)
        self._nodes = nodes
        self._told = dict.fromkeys(graph.nodes, _Edge.NOT_TAKEN)
        for root in graph.roots:
            self._told[root] = _Edge.LIVE

    def passed(self, node_id: int, answer: bool | None = None) -> list[int]:
        chosen = None if answer is None else self._graph.sides[node_id][answer]
        edges = self._out_of(node_id, _Edge.LIVE)
        return self._settle([(to, edge if chosen in (None, to) else edge & _Edge.FAILURE) for to, edge in edges])

    def skipped(self, node_id: int) -> list[int]:
        return self._settle(self._out_of(node_id, _Edge.NOT_TAKEN))

    def blocked(self, node_id: int) -> list[int]:
        return self._settle(self._out_of(node_id, _Edge.BLOCKED))

    def _out_of(self, node_id: int, edge: _Edge) -> list[tuple[int, _Edge]]:
        edge |= self._told[node_id] & (_Edge.BLOCKED | _Edge.FAILURE if edge else _Edge.FAILURE)
        if self._nodes[node_id].status is Status.FAILED:
            edge |= _Edge.FAILURE
        return [(child, edge) for child in self._children[node_id]]

    def _settle(self, edges: list[tuple[int, _Edge]]) -> list[int]:
        ready = []
        for node_id, edge in edges:
            told = self._told[node_id] = self._told[node_id] | edge
            self._open[node_id] -= 1
            if self._open[node_id]:
                continue
            when, ways_in = self._graph.nodes[node_id].run_when, told & ~_Edge.FAILURE
            if not ways_in or (when == "succeeded" and ways_in is _Edge.UNNEEDED):
                self.cancelled.append(node_id)
                edges += self._out_of(node_id, ways_in)
            elif when == "failed" and _Edge.FAILURE not in told:
                self.cancelled.append(node_id)
                edges += self._out_of(node_id, _Edge.UNNEEDED)
            elif when == "succeeded" and _Edge.BLOCKED in told:
                edges += self._out_of(node_id, _Edge.BLOCKED)
            else:
                ready.append(node_id)
        return ready


def progress_of(graph: Graph, nodes: Mapping[int, NodeReport]) -> Progress:
    return ProgressWithHandlers(graph, nodes) if graph.handlers else Progress(graph)


def outdated(graph: Graph, nodes: Mapping[int, NodeReport], retried: set[int]) -> list[int]:
    """For a retry in place: the handlers below the nodes that are tried again, and what those handlers cancelled."""
    found: list[int] = []
    runs_again, below_handler = set(retried), set[int]()
    for node_id in graph.order if graph.handlers else ():
        node, parents = nodes[node_id], graph.parents[node_id]
        if runs_again.isdisjoint(parents):
            continue
        runs_again.add(node_id)
        if node_id in graph.handlers or not below_handler.isdisjoint(parents):
            below_handler.add(node_id)
            if node_id in graph.handlers or (node.status is Status.CANCELED and not records.skipped_itself(node)):
                found.append(node_id)
    return found
