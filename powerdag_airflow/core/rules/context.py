"""A run's context: how it grows, and what each node sees of it.

`Context` follows a run as it goes. `seen_by` and `final` work the same out from the nodes' records, at any later time.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.report import Attempt, Report
from powerdag_airflow.core.rules.graph import Graph


def seen_by(graph: Graph, report: Report, node_id: int, attempt: Attempt) -> dict[str, str]:
    """The context that one attempt of a node gets."""
    own_line = graph.above(node_id) | {node_id} if attempt.began != attempt.seen else set()
    return report.initial_context | _appends(
        graph, report, lambda by: attempt.began if by in own_line else attempt.seen
    )


def final(graph: Graph, report: Report) -> dict[str, str]:
    return report.initial_context | appended_by(graph, report)


def appended_by(graph: Graph, report: Report) -> dict[str, str]:
    """All that a run has added to its context. This is what flows back from a child that succeeded."""
    return _appends(graph, report, lambda _: float("inf"))


def _appends(graph: Graph, report: Report, until: Callable[[int], float]) -> dict[str, str]:
    """Each node's appends as they stood at the order that `until` gives for it. Of two to one key, the later wins."""
    standing = [
        (attempt.order, node_id, attempt.appended)
        for node_id, node in report.nodes.items()
        for attempt in node.attempts
        if attempt.appended and attempt.order <= until(node_id) and not 0 < attempt.withdrawn <= until(node_id)
    ]
    values: dict[str, str] = {}
    writers: dict[str, set[int]] = {}
    for _, node_id, appended in sorted(standing, key=lambda append: append[:2]):
        # A node that ran again after a clear came later than its descendants, and still must not beat them.
        ran_again = report.nodes[node_id].seen_before is not None and not writers.keys().isdisjoint(appended)
        below = graph.below(node_id) if ran_again and node_id in graph.nodes else set()
        for key, text in appended.items():
            if below.isdisjoint(writers.setdefault(key, set())):
                values[key] = text
            writers[key].add(node_id)
    return values


def check_size(size: int, appended: Mapping[str, str], length: Callable[[str], int] = len) -> None:
    """Raises JobFailed if these appends have brought a context to `size` characters, and that is too much."""
    if size > limits.CONTEXT_CHARS:
        largest = max(appended, key=lambda key: length(appended[key]))
        raise JobFailed(
            f'context key "{largest}" takes the context to {size:,} characters, over the limit of '
            f"{limits.CONTEXT_CHARS:,}; store the data elsewhere and append its address"
        )


def size_of(context: Mapping[str, str], length: Callable[[str], int] = len) -> int:
    return sum(map(len, context)) + sum(map(length, context.values()))


class Context:
    """Keeps `values` current, and hands out read-only views of how it stood without copying it."""

    def __init__(self, values: dict[str, str]) -> None:
        self.values = values
        self._keys = list(values)
        self._history = {key: ([0], [value]) for key, value in values.items()}
        self._size = size_of(values)
        self.view = _View(self._history, self._keys, 0)

    def merge(self, appended: Mapping[str, str]) -> None:
        """Raises JobFailed, and changes nothing, if the context would pass its limit."""
        replaced = {key: self.values[key] for key in appended if key in self.values}
        size = self._size + size_of(appended) - size_of(replaced)
        check_size(size, appended)
        self._size, version = size, self.view.version + 1
        for key, value in appended.items():
            if key not in self._history:
                self._keys.append(key)
            versions, values = self._history.setdefault(key, ([], []))
            values.append(value)  # First, since other threads read as we write.
            versions.append(version)
        self.values.update(appended)
        self.view = _View(self._history, self._keys, version)


class _View(Mapping[str, str]):
    __slots__ = ("_count", "_history", "_keys", "version")

    def __init__(self, history: dict[str, tuple[list[int], list[str]]], keys: list[str], version: int) -> None:
        self._history, self._keys, self._count, self.version = history, keys, len(keys), version

    def __getitem__(self, key: str) -> str:
        versions, values = self._history[key]
        position = bisect_right(versions, self.version)
        if not position:
            raise KeyError(key)
        return values[position - 1]

    def __iter__(self) -> Iterator[str]:
        return islice(self._keys, self._count)

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return repr(dict(self))
