"""A workflow's graph, indexed and checked in linear time."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from powerdag_airflow.core.model import Edge, Node, NodeType


class GraphFault(NamedTuple):
    message: str
    node: int | None = None
    edge: tuple[int, int] | None = None


def task_id(node_id: int) -> str:
    return f"node_{node_id}"


class Graph:
    """It can be run only if `faults` is empty."""

    def __init__(self, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
        self.faults: list[GraphFault] = []
        self.edges = tuple(edges)
        self.nodes: dict[int, Node] = {}
        for node in nodes:
            if self.nodes.setdefault(node.node_id, node) is not node:
                self.faults.append(GraphFault("duplicate nodeId: two nodes have it", node.node_id))
        self.parents: dict[int, list[int]] = {node_id: [] for node_id in self.nodes}
        self.children: dict[int, list[int]] = {node_id: [] for node_id in self.nodes}
        self.sides: dict[int, dict[bool, int]] = {}
        """The node to which each answer of a decision leads."""
        self._link()
        self.in_degrees = {node_id: len(parents) for node_id, parents in self.parents.items()}
        self.roots = [node_id for node_id, parents in self.parents.items() if not parents]
        self.order = self._sort()
        """Every node after its predecessors."""
        self.handlers = {node_id for node_id, node in self.nodes.items() if node.run_when != "succeeded"}
        """The nodes that may start after a failure; see handlers.py."""

    @staticmethod
    def of_items(node: Node, count: int) -> "Graph":
        """The items of a for-each node: each is that node again, numbered from 0, with no edges."""
        graph = Graph((), ())
        graph.roots = graph.order = list(range(count))
        plain = {"for_each": None, "run_when": "succeeded", "skip_when_failed": False}
        graph.nodes = dict.fromkeys(graph.order, node.model_copy(update=plain))
        graph.parents = graph.children = {index: [] for index in graph.order}
        return graph

    def above(self, node_id: int) -> set[int]:
        """A node's ancestors."""
        return _reachable(self.parents, node_id)

    def below(self, node_id: int) -> set[int]:
        """A node's descendants."""
        return _reachable(self.children, node_id)

    def _link(self) -> None:
        labelled: dict[int, dict[tuple[str, int], None]] = {
            node_id: {} for node_id, node in self.nodes.items() if node.node_type is NodeType.DECISION
        }
        linked = set()
        for edge in self.edges:
            source, target = ends = edge.source, edge.target
            if source in labelled:
                labelled[source][edge.property.strip().lower(), target] = None
            if source not in self.nodes or target not in self.nodes:
                missing = target if source in self.nodes else source
                self.faults.append(GraphFault(f"there is no node {missing}", edge=ends))
            elif ends not in linked:
                linked.add(ends)
                self.children[source].append(target)
                self.parents[target].append(source)
        for node_id, exits in labelled.items():
            if sorted(label for label, _ in exits) == ["false", "true"]:
                self.sides[node_id] = {label == "true": target for label, target in exits}
                continue
            found = ", ".join(f'"{label}" to {target}' for label, target in list(exits)[:5]) or "none"
            need = 'a decision needs two outgoing edges, one with "property": "true" and one with "false"'
            self.faults.append(GraphFault(f"{need}; it has {found}", node_id))

    def _sort(self) -> list[int]:
        waiting = self.in_degrees.copy()
        order = list(self.roots)
        for node_id in order:
            for child in self.children[node_id]:
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        if len(order) < len(self.nodes):
            try:
                TopologicalSorter(self.parents).prepare()
            except CycleError as error:
                cycle = error.args[1]
                shown = cycle if len(cycle) < 20 else [*cycle[:10], "...", *cycle[-3:]]
                self.faults.append(GraphFault(f"the edges form a cycle: {' -> '.join(map(str, shown))}", cycle[0]))
        return order


def _reachable(neighbours: dict[int, list[int]], start: int) -> set[int]:
    found, queue = set(), [start]
    for node_id in queue:
        for neighbour in neighbours[node_id]:
            if neighbour not in found:
                found.add(neighbour)
                queue.append(neighbour)
    return found
