"""A run's context: how it grows."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import islice

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import JobFailed


def check_size(size: int, appended: Mapping[str, str]) -> None:
    """Raises JobFailed if these appends have brought a context to `size` characters, and that is too much."""
    if size > limits.CONTEXT_CHARS:
        largest = max(appended, key=lambda key: len(appended[key]))
        raise JobFailed(
            f'context key "{largest}" takes the context to {size:,} characters, over the limit of '
            f"{limits.CONTEXT_CHARS:,}; store the data elsewhere and append its address"
        )


def size_of(context: Mapping[str, str]) -> int:
    return sum(map(len, context)) + sum(map(len, context.values()))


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
