"""The results of a node's direct predecessors, as jobs and decisions read them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from operator import itemgetter
from typing import Any

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.values import as_json

Found = Iterable[tuple[str, str, Any]]
"""The task_id, name and result of each predecessor that ran."""


class Upstream(Mapping[str, Any]):
    """By task_id and by node name. Nothing is fetched until it is first read."""

    __slots__ = ("_find", "_find_statuses", "_index", "_node")

    def __init__(
        self, find: Callable[[Any], Found], node: Any, find_statuses: Callable[[Any], Found] | None = None
    ) -> None:
        self._find, self._node, self._find_statuses = find, node, find_statuses
        self._index: tuple[dict[str, Any], dict[str, list[str]]] | None = None

    @property
    def by_task_id(self) -> dict[str, Any]:
        """Each result once, for a join that sums or lists them."""
        return self._load()[0]

    @property
    def status(self) -> "Upstream":
        """The status of every predecessor, whether it ran or not, under the same names."""
        return Upstream(self._find_statuses, self._node) if self._find_statuses else Upstream(list, [])

    def as_json(self) -> "Upstream":
        """For scripts, since a graph that was built in code may have results of other types."""

        def find(node: Any) -> Found:
            return ((task, name, as_json(result)) for task, name, result in self._find(node))

        return Upstream(find, self._node, self._find_statuses)

    @property
    def ambiguous(self) -> frozenset[str]:
        """The names that several predecessors share."""
        return frozenset(name for name, tasks in self._load()[1].items() if len(tasks) > 1)

    def _load(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        if self._index is None:
            found = list(self._find(self._node))
            # Copied, so that one reader cannot change what the next one sees.
            results = {task: deepcopy(result) for task, _, result in found}
            keys = {task: [task] for task in results}
            for task, name, _ in found:
                if name not in results:
                    keys.setdefault(name, []).append(task)
            self._index = results, keys
        return self._index

    def __getitem__(self, key: str) -> Any:
        results, keys = self._load()
        if len(keys[key]) > 1:
            raise JobFailed(f'several predecessors are named "{key}"; read them as {" and ".join(keys[key][:5])}')
        return results[keys[key][0]]

    def __contains__(self, key: object) -> bool:
        return key in self._load()[1]

    def __iter__(self) -> Iterator[str]:
        return (key for key, tasks in self._load()[1].items() if len(tasks) == 1)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        statuses = list(self._find_statuses(self._node)) if self._find_statuses else []
        return Upstream, (itemgetter(0), (list(self._find(self._node)), statuses), itemgetter(1))
