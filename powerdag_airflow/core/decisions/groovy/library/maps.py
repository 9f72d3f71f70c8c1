"""Maps and their entries."""

from collections.abc import Callable, Iterable
from typing import Any

from powerdag_airflow.core.decisions.groovy.library.objects import same
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, declare
from powerdag_airflow.core.decisions.groovy.runtime.compare import equal, natural, truth
from powerdag_airflow.core.decisions.groovy.runtime.containers import (
    LISTS,
    Entry,
    JsonObject,
    Map,
    Set,
    View,
    items,
    listed,
)
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Closure, GString


def _by_entry(closure: Closure) -> Closure:
    """A closure of two parameters takes the key and the value."""
    return Closure(lambda entry: closure(entry.name, entry.value), 1) if closure.arity == 2 else closure


def _on_entries(name: str) -> Callable[[Map, Closure], Any]:
    return lambda source, closure: invoke(View(source, lambda entry: entry), name, _by_entry(closure))


def _of_entries(source: Map, entries: Iterable[Entry]) -> Map:
    return source.similar((entry.name, entry.value) for entry in entries)


def _plain(key: Any) -> Any:
    """A subscript turns a GString into a String. `get` and `put` do not."""
    return key.text() if type(key) is GString else key


def add_entry(target: Map, entry: Any) -> Map:
    if isinstance(entry, Map):
        for key, value in list(entry.pairs()):
            target.put(key, value)
    elif type(entry) is Entry:
        target.put(entry.name, entry.value)
    elif type(entry) in (*LISTS, Array) and len(entry) <= 2:
        target.put(*[*entry, None, None][:2])
    else:
        unsupported("making a map entry of this value")
    return target


def _get_or_put(source: Map, key: Any, default: Any) -> Any:
    if not source.find(key):
        source.put(key, default)
    return source.get(key)


def _update(source: Map, key: Any, value: Any) -> Any:
    if value is None:
        source.remove(key)
    else:
        source.put(key, value)
    return value


def _stored(source: Map, key: Any, default: Any = None) -> Any:
    return entry.value if (entry := source.find(key)) else default


def _compute_if_absent(source: Map, key: Any, closure: Closure) -> Any:
    if (value := _stored(source, key)) is None and (value := closure(key)) is not None:
        source.put(key, value)
    return value


def _merge(source: Map, key: Any, value: Any, closure: Closure) -> Any:
    if value is None:
        throw("NullPointerException", "cannot merge null")
    return _update(source, key, value if (old := _stored(source, key)) is None else closure(old, value))


def _with_default(source: Map, closure: Closure) -> Map:
    made = Map(hashed=source.hashed, sort_key=source.sort_key)
    made.table, made.buckets, made.default = source.table, source.buckets, closure
    return made


def _copy(source: Map, hashed: bool) -> Map:
    made = Map(hashed=hashed)
    made.buckets = 1 << int(len(source) / 0.75).bit_length() if len(source) else 16
    return add_entry(made, source)


def _each_with_index(source: Map, closure: Closure) -> Map:
    for index, entry in enumerate(items(source)):
        given = {3: (entry.name, entry.value, index), 2: (entry, index)}.get(closure.arity, (entry,))
        closure(*given)
    return source


def _inject(source: Map, total: Any, closure: Closure) -> Any:
    for entry in items(source):
        total = closure(total, *((entry.name, entry.value) if closure.arity == 3 else (entry,)))
    return total


def _remove_where(source: Map, closure: Closure, wanted: bool) -> bool:
    gone = [entry for entry in listed(source) if truth(_by_entry(closure)(entry)) == wanted]
    return bool([source.remove(entry.name) for entry in gone])


def _pairs(*values: Any) -> Map:
    made = Map(zip(values[::2], values[1::2], strict=False), hashed=True)
    if len(values) != 2 * len(made) or any(value is None for value in values):
        throw(None, "Map.of takes pairs with distinct keys and no null")
    return made


def _is_map(hashed: bool | None = None, ordered: bool = False) -> Callable[[Any], bool]:
    return lambda value: (
        isinstance(value, Map)
        and type(value) is not JsonObject
        and bool(value.sort_key) == ordered
        and hashed in (None, value.hashed)
    )


define(
    declare("java.util.HashMap", test=_is_map()),
    {"new()": lambda: Map(hashed=True), "new(Map)": lambda source: _copy(source, hashed=True)},
)
define(
    declare("java.util.LinkedHashMap", test=_is_map(hashed=False)),
    {"new(Map=)": lambda source=None: Map(source.pairs() if source else ())},
)
define(
    declare("java.util.TreeMap", test=_is_map(ordered=True)),
    {"new(Map=)": lambda source=None: Map(source.pairs() if source else (), sort_key=natural)},
)
define(BY_SIMPLE_NAME["Map"], {"of(Object...)": _pairs})
define(Entry, {"getKey()": lambda entry: entry.name, "getValue()": lambda entry: entry.value})
define(
    Map,
    {
        **{
            f"{name}(Closure)": _on_entries(name)
            for name in "any every find count collect collectMany collectEntries countBy findResult findResults".split()  # noqa: SIM905
        },
        "max(Closure)": lambda source, closure: invoke(listed(source), "max", closure),
        "min(Closure)": lambda source, closure: invoke(listed(source), "min", closure),
        "size()": len,
        "isEmpty()": lambda source: not len(source),
        "get(Object)": Map.get,
        "get(Object, Object)": _get_or_put,
        "getAt(Object)": lambda source, key: source.get(_plain(key)),
        "getOrDefault(Object, Object)": _stored,
        "containsKey(Object)": lambda source, key: source.find(key) is not None,
        "containsValue(Object)": lambda source, value: any(same(value, entry.value) for entry in items(source)),
        "isCase(Object)": lambda source, key: truth(source.get(key)),
        "equals(Map)": equal,
        "put(Object, Object)": Map.put,
        "putAt(String, Object)": lambda source, key, value: (source.put(key, value), None)[1],
        "putAt(Object, Object)": lambda source, key, value: (source.put(key, value), value)[1],
        "putIfAbsent(Object, Object)": lambda m, key, value: (
            m.put(key, value) if _stored(m, key) is None else m.get(key)
        ),
        "putAll(Map)": lambda source, other: (add_entry(source, other), None)[1],
        "leftShift(Map)": add_entry,
        "leftShift(Entry)": add_entry,
        "computeIfAbsent(Object, Closure)": _compute_if_absent,
        "compute(Object, Closure)": lambda m, key, closure: _update(m, key, closure(key, _stored(m, key))),
        "merge(Object, Object, Closure)": _merge,
        "remove(Object)": lambda source, key: entry.value if (entry := source.remove(key)) else None,
        "removeAll(Closure)": lambda source, closure: _remove_where(source, closure, True),
        "retainAll(Closure)": lambda source, closure: _remove_where(source, closure, False),
        "clear()": lambda source: source.table.clear(),
        "keySet()": lambda source: Set(keys=source),
        "values()": lambda source: View(source, lambda entry: entry.value),
        "entrySet()": lambda source: View(source, lambda entry: entry),
        "clone()": lambda source: (
            _copy(source, source.hashed) if not source.sort_key else source.similar(source.pairs())
        ),
        "plus(Map)": lambda source, other: add_entry(invoke(source, "clone"), other),
        "minus(Map)": lambda source, other: _of_entries(
            source, (e for e in items(source) if not ((o := other.find(e.name)) and equal(o.value, e.value)))
        ),
        "subMap(items)": lambda source, keys: Map((key, source.get(key)) for key in items(keys) if source.find(key)),
        "subMap(String...)": lambda source, *keys: invoke(source, "subMap", list(keys)),
        "withDefault(Closure)": _with_default,
        "each(Closure)": lambda source, closure: (_on_entries("each")(source, closure), source)[1],
        "forEach(Closure)": lambda source, closure: ([closure(*pair) for pair in source.pairs()], None)[1],
        "eachWithIndex(Closure)": _each_with_index,
        "inject(Object, Closure)": _inject,
        "findAll(Closure)": lambda source, closure: _of_entries(source, _on_entries("findAll")(source, closure)),
        "groupBy(Closure)": lambda source, closure: Map(
            (key, _of_entries(source, group)) for key, group in _on_entries("groupBy")(source, closure).pairs()
        ),
        "sort()": lambda source: Map(source.pairs(), sort_key=natural),
        "sort toSorted(Closure)": lambda source, closure: _of_entries(Map(), invoke(listed(source), "sort", closure)),
        "take(int)": lambda source, count: _of_entries(source, listed(source)[: max(count, 0)]),
        "drop(int)": lambda source, count: _of_entries(source, listed(source)[max(count, 0) :]),
    },
)
