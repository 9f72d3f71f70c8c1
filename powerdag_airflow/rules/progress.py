"""Which nodes may start, and which are cancelled, as others end."""

from powerdag_airflow.model import Node, NodeType
from powerdag_airflow.report import Status
from powerdag_airflow.rules.graph import Graph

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
    """Starts with the graph's roots ready. Passing a node touches only its neighbours."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._resolved: dict[int, int] = {}
        self._live: set[int] = set()
        self.cancelled: list[int] = []
        """The nodes with no live edge left. A caller may empty the list once it has read it."""

    def passed(self, node_id: int, answer: bool | None = None) -> list[int]:
        """Go on past a node, and return those that are ready now. `answer` is that of a decision that ran."""
        children, parents = self._graph.children, self._graph.parents
        successors = children[node_id]
        if answer is None and len(successors) == 1 and len(parents[successors[0]]) == 1:
            return successors
        self._live.update(successors if answer is None else [self._graph.sides[node_id][answer]])
        ready: list[int] = []
        ended, resolved = [node_id], self._resolved
        for source in ended:
            for child in children[source]:
                count = resolved[child] = resolved.get(child, 0) + 1
                if count == len(parents[child]):
                    (ready if child in self._live else ended).append(child)
        self.cancelled += ended[1:]
        return ready
