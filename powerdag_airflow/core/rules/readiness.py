"""Whether one node may start, and what it will see, worked out from the records alone.

The engine in process starts each node the moment it is ready. Airflow starts it some time later, so it is judged by
its release: the order at which PowerJob would have started it.
"""

from collections.abc import Collection, Mapping

from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.core.rules.graph import Graph
from powerdag_airflow.core.rules.handlers import progress_of
from powerdag_airflow.core.rules.outcome import answer
from powerdag_airflow.core.rules.progress import blocks, tolerant


class Readiness:
    """`resumed` is the order at which the run was last retried in place. The tasks of `given_up` are over."""

    def __init__(
        self, graph: Graph, nodes: Mapping[int, NodeReport], resumed: int = 0, given_up: Collection[int] = ()
    ) -> None:
        self._graph, self._nodes, self._resumed = graph, nodes, resumed
        self._unpassed: set[int] = set()
        self._at_rest: set[int] = set()
        progress, reached = progress_of(graph, nodes), list(graph.roots)
        for node_id in reached:
            if nodes[node_id].status is Status.CANCELED:
                reached += progress.skipped(node_id)
            elif self.has_passed(node_id):
                reached += progress.passed(node_id, answer(graph.nodes[node_id], nodes[node_id]))
            else:
                self._unpassed.add(node_id)
                if nodes[node_id].status is Status.FAILED or (
                    node_id in given_up and nodes[node_id].status is not Status.STOPPED
                ):
                    self._at_rest.add(node_id)
                    reached += progress.blocked(node_id)
        self._reached = set(reached)
        self.cancelled = set(progress.cancelled)
        """The nodes with no live edge left."""

    def has_passed(self, node_id: int) -> bool:
        """Whether the nodes after it can go on. A decision that was marked as a success has taken neither side."""
        node, record = self._graph.nodes[node_id], self._nodes[node_id]
        if not node.enable:
            return True
        if node.node_type is NodeType.DECISION:
            return record.status is Status.SUCCEED and answer(node, record) is not None
        return record.status is Status.SUCCEED or (record.status is Status.FAILED and tolerant(node))

    def awaited(self, node_id: int) -> list[int]:
        """The nodes above it that have to pass first or, for a handler, to come to rest."""
        if node_id in self._reached or node_id in self.cancelled:
            return []
        awaited = self._unpassed - self._at_rest if node_id in self._graph.handlers else self._unpassed
        return sorted(awaited & self._graph.above(node_id))

    def released(self, node_id: int) -> int:
        """The order at which the last job that it waited for ended. In PowerJob nothing but jobs takes any time."""
        order, queue, found = self._resumed, [node_id], {node_id}
        for each in queue:
            for parent in self._graph.parents[each]:
                if self._nodes[parent].attempts and self._graph.nodes[parent].node_type is not NodeType.DECISION:
                    order = max(order, self._nodes[parent].order)
                elif parent not in found:
                    found.add(parent)
                    queue.append(parent)
        return order

    def halted_by(self, node_id: int, moment: int) -> int | None:
        """A node that had failed the workflow by the `moment` at which this one was due. One that has begun goes on."""
        if self._nodes[node_id].attempts or not self._graph.nodes[node_id].enable or node_id in self._graph.handlers:
            return None
        for other, node in self._graph.nodes.items():
            if blocks(node, self._nodes[other].status):
                decides = node.node_type is NodeType.DECISION
                if (self.released(other) if decides else self._nodes[other].order) <= moment:
                    return other
        return None


def will_see(node: NodeReport, due: int, latest: int) -> int:
    """The `seen` of a node's next attempt. `due` is when its first attempt should have started."""
    if node.seen_before is not None:
        return node.seen_before
    return latest if node.status is Status.RUNNING else due
