"""Java's streams, Collectors and Optional. A stream is lazy and can be read once, as in Java."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import islice
from typing import Any

from powerdag_airflow.core.decisions.groovy.library.iteration import (
    comparing,
    gather,
    group_by,
    itself,
    predicate,
    returned,
)
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import add, convert
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, declare
from powerdag_airflow.core.decisions.groovy.runtime.compare import natural
from powerdag_airflow.core.decisions.groovy.runtime.containers import SEQUENCES, Map, Set, items
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.operators import make_range
from powerdag_airflow.core.decisions.groovy.runtime.values import Closure, Long, Object

_PRIMITIVES = {"Int": int, "Long": Long, "Double": float}


class Stream(Object):
    """`kind` is the type of an IntStream's items, or of its like. `size` is set where Java knows it unread."""

    def __init__(self, values: Iterable[Any], kind: type | None = None, size: int | None = None) -> None:
        self.values: Iterable[Any] | None = values
        self.kind, self.size = kind, size

    def __iter__(self) -> Iterator[Any]:
        values, self.values = self.values, None
        return iter(values) if values is not None else throw("IllegalStateException", "the stream has been used")


class Optional(Object):
    """With a `kind`, an OptionalInt or its like."""

    def __init__(self, value: Any = None, kind: type | None = None) -> None:
        self.value, self.kind = value, kind

    def truth(self) -> bool:
        return self.value is not None

    def key(self) -> Any:
        unsupported("comparing an Optional")

    def get(self) -> Any:
        return self.value if self.truth() else throw("NoSuchElementException", "No value present", exact=True)


class Collector(Object):
    def __init__(self, collect: Callable[[list[Any]], Any]) -> None:
        self.collect = collect


def _stream(source: Any) -> Stream:
    return Stream(
        items(source), {"int": int, "long": Long, "double": float}.get(getattr(source, "element", "")), len(source)
    )


def _present(value: Any, kind: type | None = None) -> Optional:
    return Optional(value, kind) if value is not None else throw("NullPointerException", "the value is null")


def _first(values: Iterable[Any], kind: type | None) -> Optional:
    return next((_present(value, kind) for value in values), Optional(kind=kind))


def _only(kind: type | None, function: Callable[..., Any]) -> Callable[..., Any]:
    """A method that streams or optionals of this kind alone have."""

    def apply(target: Stream | Optional, *arguments: Any) -> Any:
        if target.kind is not kind:
            throw("MissingMethodException", "streams of objects and of primitive numbers have different methods")
        return function(target, *arguments)

    return apply


def _reduce(stream: Stream, first: Any, closure: Closure) -> Any:
    if stream.kind and type(first) is not stream.kind:
        unsupported("reduce() from a first value of another type")
    return reduce(closure, stream, first)


def _map(stream: Stream, closure: Callable[[Any], Any], kind: type | None) -> Stream:
    values = map(closure, stream)
    if kind:
        values = map(partial(returned, kind=kind), values)
    return Stream(values, kind, stream.size)


def _later(make: Callable[[], Iterable[Any]]) -> Iterator[Any]:
    yield from make()


def _sorted(stream: Stream, closure: Closure | None = None) -> Stream:
    key = comparing(closure) if closure else natural
    return Stream(_later(partial(sorted, iter(stream), key=key)), stream.kind, stream.size)


def _slice(stream: Stream, start: int, end: int | None) -> Stream:
    if min(start, end or 0) < 0:
        throw("IllegalArgumentException", "the count is negative")
    return Stream(islice(stream, start, end), stream.kind)


def _sum(stream: Stream) -> Any:
    if stream.kind is not float:
        return reduce(add, stream, stream.kind(0)) if stream.kind else unsupported("sum() with no mapToInt()")
    # Java sums doubles by Kahan's method.
    total = error = 0.0
    for value in stream:
        value -= error
        total, error = total + value, (total + value - total) - value
    return total - error


def _average(stream: Stream) -> Optional:
    values = gather(stream) if stream.kind else unsupported("average() with no mapToInt()")
    total = _sum(Stream(values, float if stream.kind is float else Long))
    return Optional(convert(total, float) / len(values) if values else None, float)


def _extreme(stream: Stream, closure: Closure | None = None, *, pick: Callable[..., Any]) -> Optional:
    values = gather(stream)
    if bool(closure) == bool(stream.kind):
        unsupported("this min() or max() of a stream")
    return _first([pick(values, key=comparing(closure) if closure else natural)] if values else [], stream.kind)


def _count(stream: Stream) -> Long:
    """Java skips the closures where the size is known."""
    values = iter(stream)
    return Long(sum(1 for _ in values) if stream.size is None else stream.size)


def _grouping(closure: Closure, then: Collector | None = None) -> Collector:
    def collect(values: list[Any]) -> Map:
        groups = group_by(values, lambda value: _present(closure(value)).value)
        return Map(((key, then.collect(group) if then else group) for key, group in groups.pairs()), hashed=True)

    return Collector(collect)


def _to_map(key: Closure, value: Closure, values: list[Any]) -> Map:
    made = Map(hashed=True)
    for item in values:
        if made.put(key(item), _present(value(item)).value) is not None:
            throw("IllegalStateException", "two items have the same key")
    return made


def _joining(separator: str = "", before: str = "", after: str = "") -> Collector:
    return Collector(lambda values: before + invoke(BY_SIMPLE_NAME["String"], "join", separator, values) + after)


def _range(start: int, end: int) -> Stream:
    return Stream(items(make_range(start, max(start, end), exclusive=True)), int, max(end - start, 0))


define(SEQUENCES, {"stream()": _stream})
define(str, {"lines()": lambda text: Stream(items(invoke(text, "readLines")))})
define(BY_SIMPLE_NAME["Arrays"], {"stream(items)": _stream})
define(declare("java.util.stream.Stream", Stream), {"of(Object...)": lambda *values: _stream(list(values))})
define(
    declare("java.util.stream.IntStream", test=lambda value: type(value) is Stream and value.kind is int),
    {"range(int, int)": _range, "rangeClosed(int, int)": lambda start, end: _range(start, end + 1)},
)
declare("java.util.stream.Collector", Collector)
define(
    declare("java.util.stream.Collectors"),
    {
        "toList()": lambda: Collector(list),
        "toSet()": lambda: Collector(lambda values: Set(values, Map(hashed=True))),
        "counting()": lambda: Collector(lambda values: Long(len(values))),
        "joining(String=, String=, String=)": _joining,
        "toMap(Closure, Closure)": lambda key, value: Collector(partial(_to_map, key, value)),
        "groupingBy(Closure, Collector=)": _grouping,
    },
)
define(
    Stream,
    {
        **{f"mapTo{name}(Closure)": partial(_map, kind=kind) for name, kind in _PRIMITIVES.items()},
        "map(Closure)": lambda stream, closure: _map(stream, closure, stream.kind),
        "mapToObj(Closure)": partial(_map, kind=None),
        "boxed()": lambda stream: _map(stream, itself, None),
        "filter(Closure)": lambda stream, closure: Stream(filter(predicate(closure), stream), stream.kind),
        "flatMap(Closure)": lambda stream, closure: Stream(x for item in stream for x in items(closure(item))),
        "distinct()": lambda stream: Stream(_later(partial(Set, iter(stream))), stream.kind),
        "sorted(Closure=)": _sorted,
        "limit(long)": lambda stream, count: _slice(stream, 0, count),
        "skip(long)": lambda stream, count: _slice(stream, count, None),
        "anyMatch(Closure)": lambda stream, closure: any(map(predicate(closure), stream)),
        "allMatch(Closure)": lambda stream, closure: all(map(predicate(closure), stream)),
        "noneMatch(Closure)": lambda stream, closure: not any(map(predicate(closure), stream)),
        "findFirst findAny()": lambda stream: _first(stream, stream.kind),
        "count()": _count,
        "sum()": _sum,
        "average()": _average,
        "max(Closure=)": partial(_extreme, pick=max),
        "min(Closure=)": partial(_extreme, pick=min),
        "reduce(Closure)": lambda stream, closure: Optional(
            reduce(closure, rest := iter(stream), next(rest, None)), stream.kind
        ),
        "reduce(Object, Closure)": _reduce,
        "forEach(Closure)": lambda stream, closure: (gather(map(closure, stream)), None)[1],
        "collect(Collector)": _only(None, lambda stream, collector: collector.collect(gather(stream))),
        "toList()": gather,
        "toSet()": lambda stream: Set(stream, Map(hashed=True)),
    },
)
define(
    declare("java.util.Optional", Optional),
    {"of(Object)": _present, "ofNullable(Object)": Optional, "empty()": Optional},
)
define(
    Optional,
    {
        "isPresent()": Optional.truth,
        "isEmpty()": lambda x: not x.truth(),
        **{f"getAs{name}()": _only(kind, Optional.get) for name, kind in _PRIMITIVES.items()},
        "get orElseThrow()": Optional.get,
        "orElse(Number)": lambda x, other: x.value if x.truth() else convert(other, x.kind or type(other)),
        "orElse(Object)": _only(None, lambda x, other: x.value if x.truth() else other),
        "orElseGet(Closure)": lambda x, closure: x.value if x.truth() else closure(),
        "map(Closure)": _only(None, lambda x, closure: Optional(closure(x.value)) if x.truth() else x),
        "filter(Closure)": lambda x, closure: x if x.truth() and predicate(closure)(x.value) else Optional(),
        "ifPresent(Closure)": lambda x, closure: (x.truth() and closure(x.value), None)[1],
    },
)
