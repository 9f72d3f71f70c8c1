"""A run's context: how it starts, and how it grows."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput, JobFailed


def init_text(init_params: object) -> str | None:
    """Init params as PowerJob holds them: text, or nothing."""
    return None if init_params is None else _text(init_params)


def initial_context(init_params: object) -> dict[str, str]:
    """A non-empty JSON object becomes the context; anything else is stored under "initParams"."""
    text = init_text(init_params)
    if text is None:
        return {}
    if len(text) > limits.CONTEXT_CHARS:
        raise BadInput(f"the init params have {len(text):,} characters, over the limit of {limits.CONTEXT_CHARS:,}")
    try:
        # Decimal keeps 1.50 as it was typed.
        parsed = json.loads(text.removeprefix("\ufeff"), parse_float=Decimal, strict=False)
        if isinstance(parsed, dict) and parsed:
            return {key: _text(value) for key, value in parsed.items() if value is not None}
    except (ValueError, ArithmeticError, RecursionError):
        pass
    return {"initParams": text}


def _text(value: Any) -> str:
    if isinstance(value, str | Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)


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
