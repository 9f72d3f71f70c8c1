"""Maps, sets and ranges, with Java's equality of keys and Java's order of iteration."""

import struct
from collections.abc import Callable, Hashable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    Array,
    BigInt,
    Char,
    FixedList,
    GString,
    Long,
    Object,
    StringBuilder,
    wrap,
)


def key_of(value: Any) -> Hashable:
    """Equal for values that Java's `equals` finds equal: 1, 1L and 1.0 all differ."""
    kind: Any = type(value)
    if kind is str or value is None:
        return value  # type: ignore[no-any-return]
    if kind is Array:
        return Array, id(value)
    if kind in LISTS:
        return tuple(map(key_of, items(value)))
    if isinstance(value, Object):
        return value.key()
    return kind, repr(value) if isinstance(value, float | Decimal) else value


def hash_code(value: Any) -> int:
    kind, code = type(value), 0
    if kind is str or kind is Char:
        for unit in items(value):
            code = (code * 31 + ord(unit)) & 0xFFFFFFFF
    elif kind is GString:
        code = 37 + hash_code(value.text())
    elif kind is bool:
        code = 1231 if value else 1237
    elif kind is int or (kind is BigInt and abs(value) < 2**32):
        code = value
    elif kind is Long or kind is float:
        bits = struct.unpack("Q", struct.pack("q" if kind is Long else "d", value))[0]
        code = bits ^ bits >> 32
    elif kind in LISTS:
        code = 1
        for item in items(value):
            code = (code * 31 + hash_code(item)) & 0xFFFFFFFF
    elif value is not None:
        unsupported(f"the hash code of a {kind.__name__}, which also orders a HashMap or HashSet,")
    return int(wrap(code))


class Entry(Object):
    def __init__(self, name: Any, value: Any) -> None:
        self.name, self.value = name, value

    def key(self) -> Hashable:
        return Entry, key_of(self.name), key_of(self.value)


class Map(Object):
    """A LinkedHashMap, unless `hashed` or given the `sort_key` of a TreeMap."""

    default: Callable[[Any], Any] | None = None

    def __init__(self, pairs: Iterable[tuple[Any, Any]] = (), hashed: bool = False, sort_key: Any = None) -> None:
        self.table: dict[Hashable, Entry] = {}
        self.hashed, self.sort_key, self.buckets = hashed, sort_key, 16
        for name, value in pairs:
            self.put(name, value)

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Entry]:
        entries = list(self.table.values())
        if self.sort_key:
            entries.sort(key=lambda entry: self.sort_key(entry.name))
        elif self.hashed and len(entries) > 1:
            entries.sort(key=self._bucket)
        for entry in entries:
            if len(self.table) != len(entries):
                throw("ConcurrentModificationException", "the map or set was changed in a loop over it")
            yield entry

    def _bucket(self, entry: Entry) -> int:
        code = hash_code(entry.name) & 0xFFFFFFFF
        return (code ^ code >> 16) % self.buckets

    def find(self, name: Any) -> Entry | None:
        if self.sort_key:
            other = next(iter(self.table.values()), None)
            if name is None or type(name) in (Decimal, GString) or (other and type(other.name) is not type(name)):
                unsupported("a sorted map or set with null, decimal or mixed keys")
        return self.table.get(key_of(name))

    def get(self, name: Any) -> Any:
        if entry := self.find(name):
            return entry.value
        if self.default is None:
            return None
        self.put(name, value := self.default(name))
        return value

    def put(self, name: Any, value: Any) -> Any:
        if entry := self.find(name):
            before, entry.value = entry.value, value
            return before
        self.table[key_of(name)] = Entry(name, value)
        budget.account(self, len(self.table) * 3 * budget.ITEM_BYTES)
        if len(self.table) > self.buckets * 3 // 4:
            self.buckets *= 2
        return None

    def remove(self, name: Any) -> Entry | None:
        return self.table.pop(key_of(name), None)

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        return ((entry.name, entry.value) for entry in items(self))

    def similar(self, pairs: Iterable[tuple[Any, Any]] = ()) -> "Map":
        return Map(pairs, sort_key=self.sort_key)

    def key(self) -> Hashable:
        return Map, frozenset(entry.key() for entry in self.table.values())


class Set(Object):
    """The keys of a map, as in Java."""

    def __init__(self, values: Iterable[Any] = (), keys: Map | None = None) -> None:
        self.keys = Map() if keys is None else keys
        for value in values:
            self.keys.put(value, None)

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Any]:
        return (entry.name for entry in self.keys)

    def key(self) -> Hashable:
        return frozenset(self.keys.table)


class View(Object):
    """A map's values or entries."""

    def __init__(self, source: Map, pick: Callable[[Entry], Any]) -> None:
        self.source, self.pick = source, pick

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[Any]:
        return map(self.pick, self.source)


class Range(Object):
    """`first..last` as written. Its items are `make` of each of `steps`."""

    def __init__(self, first: Any, last: Any, exclusive: bool, steps: range, make: Callable[[int], Any]) -> None:
        self.first, self.last, self.exclusive, self.steps, self.make = first, last, exclusive, steps, make

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Any]:
        return map(self.make, self.steps)


class Cursor(Object):
    """An Iterator."""

    def __init__(self, values: list[Any]) -> None:
        self.left = values[::-1]

    def __iter__(self) -> Iterator[Any]:
        while self.left:
            yield self.left.pop()

    def truth(self) -> bool:
        return bool(self.left)


class JsonObject(Map):
    """fastjson's JSONObject."""


class JsonArray(list[Any]):
    """fastjson's JSONArray."""


LISTS = (list, FixedList, JsonArray, Range)
COLLECTIONS = (*LISTS, Set, View)
SEQUENCES = (*COLLECTIONS, Array)


def items(value: Any) -> Iterator[Any]:
    """What a `for` loop goes over. Every loop over a script's data uses this, as it keeps the time limit."""
    if type(value) in (GString, StringBuilder):
        value = value.text()
    if isinstance(value, list):
        at, size = 0, len(value)
        while at != len(value):
            if size != len(value):
                throw("ConcurrentModificationException", "the list was changed in a loop over it")
            budget.tick()
            yield value[at]
            at += 1
    elif type(value) is str or isinstance(value, Object):
        for item in value:
            budget.tick()
            yield item
    elif value is not None:
        yield value


def listed(value: Any) -> list[Any]:
    if type(value) is str or type(value) is Range:
        budget.check_items(len(value))
    return list(items(value))
