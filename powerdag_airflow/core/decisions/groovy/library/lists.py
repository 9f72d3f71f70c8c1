"""Lists, arrays, sets and ranges: subscripts, set algebra, order, and changes in place."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.library.iteration import (
    alike,
    comparing,
    gather,
    holds,
    predicate,
    similar,
    sort_key,
)
from powerdag_airflow.core.decisions.groovy.library.objects import same
from powerdag_airflow.core.decisions.groovy.library.strings import borders, from_end
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import convert
from powerdag_airflow.core.decisions.groovy.runtime.casts import Type, cast
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, declare
from powerdag_airflow.core.decisions.groovy.runtime.compare import compare, equal, natural
from powerdag_airflow.core.decisions.groovy.runtime.containers import (
    COLLECTIONS,
    LISTS,
    SEQUENCES,
    JsonArray,
    Map,
    Range,
    Set,
    View,
    items,
    listed,
)
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import accounted, define, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import java_text
from powerdag_airflow.core.decisions.groovy.runtime.values import NUMBERS, Array, BigInt, Closure, FixedList


def _outside(source: Any) -> Any:
    throw(f"{'Array' * (type(source) is Array)}IndexOutOfBoundsException", f"no such index in {len(source)} items")


def _get(source: Any, index: int) -> Any:
    if not 0 <= index < len(source):
        _outside(source)
    if type(source) is Range:
        return source.make(source.steps[index])
    return (source if isinstance(source, list) else listed(source))[index]


def _get_at(source: Any, index: int) -> Any:
    index = from_end(index, len(source))
    return None if index >= len(source) and type(source) is not Array else _get(source, index)


def _sub_list(source: Any, start: int, end: int) -> list[Any]:
    if 0 <= end < start <= len(source):
        throw("IllegalArgumentException", "the range runs backwards")
    return listed(source)[start:end] if 0 <= start <= end <= len(source) else list(_outside([]))


def _slice(source: Any, span: Range) -> list[Any]:
    if not len(span):
        return []
    start, end, direction = borders(span, len(source))
    if start < 0:
        throw("ArrayIndexOutOfBoundsException" if span.exclusive else "IndexOutOfBoundsException", "too far back")
    return _sub_list(source, start, end)[::direction]


def _set(source: list[Any], index: int, value: Any) -> Any:
    before, source[index] = _get(source, index), value
    return before


def _put_at(source: list[Any], index: int, value: Any) -> None:
    index = from_end(index, len(source))
    if isinstance(source, Array):
        value = cast(value, Type(BY_SIMPLE_NAME.get(source.element) or unsupported("changing this array")))
    else:
        budget.check_items(index)
        accounted(source.__iadd__([None] * (index + 1 - len(source))))
    _set(source, index, value)


def _end(source: Any, index: int) -> Any:
    return _get_at(source, index) if len(source) else throw("NoSuchElementException", "the list is empty")


def _contains(source: Any, value: Any) -> bool:
    if type(source) is Set:
        return source.keys.find(value) is not None
    if type(source) is not Range:
        return any(same(item, value) for item in items(source))
    if source.make is int:
        return type(value) in (int, BigInt) and int(value) in source.steps
    if type(source.first) in NUMBERS and type(value) in NUMBERS and len(source) > 100 and abs(value) < 2**63:
        step = convert(invoke(value, "minus", source.first), BigInt)
        return int(step) in source.steps and equal(source.make(step), value)
    return any(equal(item, value) for item in items(source))


def _within(span: Range, value: Any) -> bool:
    if not len(span) or value is None:
        return False
    ends = span.make(span.steps[0]), span.make(span.steps[-1])
    if span.make is not int and not span.exclusive:
        ends = span.first, span.last
    return compare(value, ends[0]) * compare(value, ends[1]) <= 0


def _among(source: Any) -> Callable[[Any], bool]:
    """Membership by `==`, which finds 1 and 1.0 the same."""
    values = listed(source)
    kinds = set(map(type, values))
    plain = set(values) if kinds in ({str}, {int}) else None
    return lambda value: (
        value in plain if plain and type(value) in kinds else any(map(partial(equal, value), items(values)))
    )


def _without(source: Any, other: Any) -> Any:
    if type(other) is Array and type(source) is not Array:
        unsupported("taking an array that has no toList() after it from a collection")
    among = _among(other)
    return alike(source, (item for item in items(source) if not among(item)))


def _unique(source: Any, closure: Closure | None = None) -> list[Any]:
    values = listed(source)
    keys = list(map(closure, values)) if closure and closure.arity == 1 else values
    if closure and closure.arity != 1:
        keys = list(map(comparing(closure), values))
    elif set(map(type, keys)) not in ({str}, {int}):
        return [values[at] for at, key in enumerate(keys) if not any(map(partial(equal, key), items(keys[:at])))]
    else:
        first = {key: at for at, key in reversed(list(enumerate(keys)))}
        return [values[at] for at in sorted(first.values())]
    return [values[at] for at, key in enumerate(keys) if key not in keys[:at]]


def _replace(source: Any, values: list[Any]) -> Any:
    if type(source) is Set:
        source.keys.table = Set(values).keys.table
    else:
        source[:] = values
    return source


def _sorted(source: Any, closure: Closure | None = None) -> Any:
    # With nothing to compare, the closure is never called.
    values = sorted(listed(source), key=sort_key(closure)) if len(source) > 1 else listed(source)
    return Array(source.element, values) if type(source) is Array else values


def _sort(source: Any, mutate: bool = True, closure: Closure | None = None) -> Any:
    if mutate and type(source) in (FixedList, Range):
        unsupported("sorting this list in place")
    values = _sorted(source, closure)
    return _replace(source, values) if mutate and isinstance(source, list) else values


def _flatten(source: Any) -> Iterator[Any]:
    for item in items(source):
        yield from _flatten(item) if type(item) in SEQUENCES else [item]


def _collate(source: Any, size: int, step: int | None = None, keep: bool = True) -> list[Any]:
    values, step = listed(source), size if step is None else step
    if size <= 0 or step <= 0 or not values:
        return [] if not values else unsupported("collate with a size or step below 1")
    budget.check_items(len(values) // step * min(size, len(values)))
    return [values[at : at + size] for at in range(0, len(values), step) if keep or at + size <= len(values)]


def _take_right(source: Any, count: int) -> Any:
    if type(source) is Range and source.steps.step < 0:
        unsupported("takeRight() on a range that runs backwards")
    return alike(source, listed(source)[-count:] if count > 0 else [])


def _natural_extreme(source: Any, name: str) -> Any:
    if not len(source):
        throw("NoSuchElementException", "the collection is empty")
    if len(set(map(type, items(source)))) > 1:
        unsupported(f"Collections.{name} of null or of mixed types")
    return invoke(source, name)


def _plus(source: Any, other: Any) -> Any:
    joined = listed(source) + listed(other)
    return JsonArray(joined) if type(source) is JsonArray else similar(source, joined)


def _repeat(source: Any, count: Any) -> Any:
    budget.check_items(len(source) * (count := convert(count, int)))
    return similar(source, listed(source) * int(count)) if count >= 0 else unsupported("a negative number of repeats")


def _transpose(rows: Any) -> list[Any]:
    if any(type(row) not in (*LISTS, Array) for row in items(rows)):
        unsupported("transposing what is not a list of lists")
    budget.check_items(sum(map(len, rows)))
    return gather(map(list, zip(*map(items, rows), strict=False)))


def _add_all(target: Any, values: Any) -> bool:
    size = len(target)
    if type(target) is Set:
        Set(listed(values), target.keys)
    else:
        accounted(target.__iadd__(listed(values)))
    return len(target) > size


def _keep(source: Any, test: Callable[[Any], bool]) -> bool:
    size = len(source)
    return len(_replace(source, gather(filter(test, items(source))))) < size


def _remove_value(source: list[Any], value: Any) -> bool:
    index = _index_of(source, value)
    return index >= 0 and (source.pop(index), True)[1]


def _insert(source: list[Any], index: int, value: Any) -> None:
    accounted(source).insert(index if 0 <= index <= len(source) else _outside(source), value)


def _push(source: list[Any], value: Any) -> bool:
    _insert(source, 0, value)
    return True


def _index_of(source: Any, value: Any) -> int:
    return next((index for index, item in enumerate(items(source)) if same(item, value)), -1)


def _hash_set(values: Any = ()) -> Set:
    made = Set(keys=Map(hashed=True))
    made.keys.buckets = max(16, 1 << int(len(values) / 0.75).bit_length())
    return Set(listed(values or []), made.keys)


def _no_nulls(values: Any) -> Any:
    return values if None not in values else throw("NullPointerException", "List.of and Set.of take no null")


def _step(span: Range, by: int) -> list[Any]:
    return listed(span)[::by] if by > 0 else unsupported("a step below 1")


for _name in ("ArrayList", "LinkedList"):
    define(declare(f"java.util.{_name}", list), {"new(Collection=)": lambda values=None: listed(values)})
define(BY_SIMPLE_NAME["ArrayList"], {"new(int)": lambda size: [] if size >= 0 else throw(None, "bad size")})
define(
    declare("java.util.HashSet", test=lambda value: type(value) is Set and not value.keys.sort_key),
    {"new(Collection=)": _hash_set},
)
define(
    declare("java.util.LinkedHashSet", test=lambda v: type(v) is Set and not v.keys.sort_key and not v.keys.hashed),
    {"new(Collection=)": lambda values=None: Set(listed(values))},
)
for _name in ("TreeSet", "SortedSet"):
    declare(f"java.util.{_name}", test=lambda value: type(value) is Set and bool(value.keys.sort_key))
define(BY_SIMPLE_NAME["TreeSet"], {"new(Collection=)": lambda values=None: Set(listed(values), Map(sort_key=natural))})
define(BY_SIMPLE_NAME["List"], {"of(Object...)": lambda *values: FixedList(_no_nulls(values))})
define(BY_SIMPLE_NAME["Set"], {"of(Object...)": lambda *values: _hash_set(list(_no_nulls(values)))})
define(
    declare("java.util.Arrays"),
    {"asList(Object...)": lambda *values: FixedList(values), "toString(array)": lambda array: java_text(listed(array))},
)
define(
    declare("java.util.Collections"),
    {
        "emptyList()": FixedList,
        "emptyMap()": Map,
        "emptySet()": Set,
        "singletonList(Object)": lambda value: FixedList([value]),
        "max(Collection)": partial(_natural_extreme, name="max"),
        "min(Collection)": partial(_natural_extreme, name="min"),
        "sort(List, Closure=)": lambda source, closure=None: (_sort(source, True, closure), None)[1],
        "reverse(ArrayList)": list.reverse,
        "frequency(Collection, Object)": lambda source, value: sum(same(item, value) for item in items(source)),
        "disjoint(Collection, Collection)": lambda left, right: not any(_contains(left, x) for x in items(right)),
    },
)
define(
    Range,
    {
        "containsWithinBounds(Object)": _within,
        "getFrom()": lambda span: span.make(min(span.steps[0], span.steps[-1])) if len(span) else span.first,
        "getTo()": lambda span: span.make(max(span.steps[0], span.steps[-1])) if len(span) else span.first,
        "step(int)": _step,
        "step(int, Closure)": lambda span, by, closure: (invoke(_step(span, by), "each", closure), None)[1],
    },
)
define(Array, {"contains(Object)": lambda source, value: _among(source)(value)})
define(
    SEQUENCES,
    {
        "size()": lambda source: convert(BigInt(min(len(source), 2**31 - 1)), int),
        "contains isCase(Object)": _contains,
        "getAt(int)": _get_at,
        "first head()": partial(_end, index=0),
        "last()": partial(_end, index=-1),
        "tail()": lambda source: (_end(source, 0), alike(source, listed(source)[1:]))[1],
        "init()": lambda source: (_end(source, 0), alike(source, listed(source)[:-1]))[1],
        "take(int)": lambda source, count: alike(source, listed(source)[: max(count, 0)]),
        "drop(int)": lambda source, count: alike(source, listed(source)[max(count, 0) :]),
        "takeRight(int)": _take_right,
        "dropRight(int)": lambda source, count: alike(source, listed(source)[: -count if count > 0 else None]),
        "toList()": listed,
        "getIndices()": lambda source: Range(0, len(source), True, range(len(source)), int),
        "sort(Closure=)": lambda source, closure=None: _sort(source, True, closure),
        "sort(Boolean, Closure=)": _sort,
        "toSorted(Closure=)": _sorted,
        "toUnique()": lambda source: alike(source, Set(items(source))),
        "toUnique(Closure)": lambda source, closure: alike(source, _unique(source, closure)),
        "flatten()": lambda source: similar(source, _flatten(source)),
        "collate(int, int=, Boolean=)": _collate,
        "collate(int, Boolean)": lambda source, size, keep: _collate(source, size, size, keep),
        "minus(items)": _without,
        "minus(Object)": lambda source, value: alike(source, (x for x in items(source) if not equal(x, value))),
    },
)
define(
    COLLECTIONS,
    {
        "isEmpty()": lambda source: not len(source),
        "plus(Collection)": _plus,
        "plus(Object)": lambda source, value: _plus(source, [value]),
        "multiply(Number)": _repeat,
        "containsAll(items)": lambda source, other: all(_contains(source, item) for item in items(other)),
        "containsAll(String...)": lambda source, *other: all(_contains(source, item) for item in other),
        "intersect(Collection)": lambda source, other: similar(source, filter(_among(source), items(other))),
        "disjoint(Collection)": lambda source, other: not any(map(_among(source), items(other))),
        "unique(Boolean, Closure=)": lambda source, mutate, closure=None: (
            invoke(source, "unique", *filter(None, [closure])) if mutate else _unique(source, closure)
        ),
        "asList()": lambda source: source if type(source) in LISTS else listed(source),
        "toArray()": lambda source: Array("Object", listed(source)),
    },
)
define(
    (*LISTS, Array),
    {
        "getAt(Range)": _slice,
        "getAt(List)": lambda source, at: [invoke(source, "getAt", index) for index in _flatten(at)],
        "reverse()": lambda source: alike(source, listed(source)[::-1]),
    },
)
define(
    LISTS,
    {
        "get(int)": _get,
        "equals(items)": equal,
        "indexOf(Object)": _index_of,
        "lastIndexOf(Object)": lambda source, value: invoke(
            source, "findLastIndexOf", Closure(partial(same, value), 1)
        ),
        "subList(int, int)": lambda source, start, end: FixedList(_sub_list(source, start, end)),
        "asImmutable asUnmodifiable()": lambda source: FixedList(listed(source)),
        "transpose()": _transpose,
    },
)
define((list, Array), {"putAt(int, Object)": _put_at, "clone()": lambda source: alike(source, source)})
define(
    list,
    {
        "add(int, Object)": _insert,
        "push(Object)": _push,
        "set(int, Object)": _set,
        "remove removeAt(int)": lambda source, index: (_get(source, index), source.pop(index))[1],
        "remove removeElement(Object)": _remove_value,
        "pop()": lambda source: (_end(source, 0), source.pop(0))[1],
        "removeLast()": lambda source: (_end(source, 0), source.pop())[1],
        "reverse(Boolean)": lambda source, mutate: _replace(source, source[::-1]) if mutate else source[::-1],
    },
)
define(Set, {"remove(Object)": lambda source, value: source.keys.remove(value) is not None, "equals(Set)": equal})
define(View, {"unique(Closure=)": lambda *_: unsupported("unique() on a map's values, which changes the map,")})
define(
    (list, Set),
    {
        "add(Object)": lambda source, value: _add_all(source, [value]),
        "leftShift(Object)": lambda source, value: (_add_all(source, [value]), source)[1],
        "addAll(items)": _add_all,
        "unique(Closure=)": lambda source, closure=None: _replace(source, _unique(source, closure)),
        "removeIf(Closure)": lambda source, closure: _keep(source, lambda item: not predicate(closure)(item)),
        "removeAll(Closure)": lambda source, closure: _keep(source, lambda item: not holds(closure)(item)),
        "removeAll(items)": lambda source, other: _keep(source, lambda item: not _contains(other, item)),
        "retainAll(Closure)": lambda source, closure: _keep(source, holds(closure)),
        "retainAll(items)": lambda source, other: _keep(source, partial(_contains, other)),
        "clear()": lambda source: (_replace(source, []), None)[1],
    },
)
