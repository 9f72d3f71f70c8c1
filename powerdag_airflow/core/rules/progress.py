"""Which nodes may start, and which are cancelled, as others end."""

from powerdag_airflow.core.model import Node, NodeType
from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules.graph import Graph

# PowerJob's own results, which people search for.
DISABLED = "disable node"
MARKED = "mark as successful node"
JOB_FAILED = "middle job failed"
STOPPED = "stopped by user"
NOTHING_ENABLED = "no enabled nodes"
TIMED_OUT = "instance execute timeout"


def tolerant(node: Node) -> bool:
    """Whether the workflow goes on when this node fails. It never does past a decision."""
    return node.skip_when_failed and node.node_type is not NodeType.DECISION


def blocks(node: Node, status: Status) -> bool:
    """Whether this outcome ends the workflow, so that a retry in place runs the node again."""
    return status is Status.STOPPED or (status is Status.FAILED and not tolerant(node))


class Progress:
    """Starts with `roots` ready. Passing a node touches only its neighbours."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._children = graph, graph.children
        self.roots = graph.roots
        self._open = graph.in_degrees.copy()
        """How many edges into each node are not settled yet."""
        self._disabled: dict[int, int] = {}
        self.cancelled: list[int] = []
        """The nodes with no live edge left. A caller may empty the list once it has read it."""

    def passed(self, node_id: int, answer: bool | None = None) -> list[int]:
        """Go on past a node, and return those that are ready now. `answer` is that of a decision that ran."""
        ready: list[int] = []
        live, still_open = self._children[node_id], self._open
        if answer is not None:
            chosen = self._graph.sides[node_id][answer]
            live, ready = [chosen], self._disable([child for child in live if child != chosen])
        for child in live:
            still_open[child] = left = still_open[child] - 1
            if not left:
                ready.append(child)
        return ready

    def skipped(self, node_id: int) -> list[int]:
        """Disable the edges out of a ready node that was cancelled, and return the nodes that are ready now."""
        return self._disable(self._children[node_id].copy())

    def blocked(self, node_id: int) -> list[int]:
        """Of a ready node that failed the workflow, or will not start. In PowerJob nothing comes after that."""
        return []

    def _disable(self, targets: list[int]) -> list[int]:
        """Disable one edge into each, and those out of every node that this cancels. Returns what becomes ready."""
        ready = []
        for target in targets:
            self._open[target] -= 1
            self._disabled[target] = self._disabled.get(target, 0) + 1
            if self._disabled[target] == self._graph.in_degrees[target]:
                self.cancelled.append(target)
                targets += self._children[target]
            elif not self._open[target]:
                ready.append(target)
        return ready
