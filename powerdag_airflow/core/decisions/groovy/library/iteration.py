"""The methods that read through a list, array, set, range or text, mostly with a closure."""

from collections.abc import Callable, Iterable, Iterator
from functools import cmp_to_key, partial, reduce
from itertools import dropwhile, takewhile
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.library.maps import add_entry
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import convert
from powerdag_airflow.core.decisions.groovy.runtime.compare import compare, equal, natural, truth
from powerdag_airflow.core.decisions.groovy.runtime.containers import LISTS, SEQUENCES, Cursor, Map, Set, items, listed
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import accounted, define, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.operators import is_case
from powerdag_airflow.core.decisions.groovy.runtime.text import join, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import NUMBERS, Array, Closure

Function = Callable[..., Any]


def itself(value: Any) -> Any:
    return value


def holds(closure: Function) -> Callable[[Any], bool]:
    return lambda item: truth(closure(item))


def returned(value: Any, kind: type) -> Any:
    """Where a closure stands for a Java interface, its result is not converted."""
    if type(value) is not kind:
        throw("NullPointerException" if value is None else "ClassCastException", "the closure gave the wrong type")
    return value


def predicate(closure: Function) -> Callable[[Any], bool]:
    return lambda item: bool(returned(closure(item), bool))


def gather(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        found.append(value)
        budget.check_items(len(found))
    return found


def similar(source: Any, values: Iterable[Any]) -> Any:
    """A set gives a set, and anything else a list."""
    return Set(values, source.keys.similar()) if type(source) is Set else gather(values)


def alike(source: Any, values: Iterable[Any]) -> Any:
    """As `similar`, but an array gives an array and text gives text."""
    if type(source) is str:
        return "".join(values)
    return Array(source.element, values) if type(source) is Array else similar(source, values)


def comparing(closure: Closure) -> Any:
    def order(left: Any, right: Any) -> int:
        result = closure(left, right)
        return (
            int(convert(result, int)) if type(result) in NUMBERS else unsupported("a comparator that gives no number")
        )

    return cmp_to_key(order)


def sort_key(closure: Closure | None = None) -> Function:
    """A closure of one parameter gives what to sort by; one of two compares."""
    if closure is None:
        return natural
    return (lambda item: natural(closure(item))) if closure.arity == 1 else comparing(closure)


def extreme(source: Any, closure: Closure | None = None, *, pick: Function) -> Any:
    if closure is None:
        return pick((item for item in items(source) if item is not None), key=cmp_to_key(compare), default=None)
    key = (lambda item: cmp_to_key(compare)(closure(item))) if closure.arity == 1 else comparing(closure)
    return pick(items(source), key=key, default=None)


def total(values: Iterator[Any]) -> Any:
    return reduce(lambda left, right: invoke(left, "plus", right), values, next(values, None))


def _sum_from(source: Any, first: Any, closure: Function = itself) -> Any:
    return reduce(lambda left, item: invoke(left, "plus", closure(item)), items(source), first)


def _average(source: Any, closure: Function = itself) -> Any:
    if not len(source):
        unsupported("the average of nothing")
    return invoke(total(map(closure, items(source))), "div", len(source))


def _inject(source: Any, closure: Closure) -> Any:
    if not len(source):
        throw("NoSuchElementException", "inject() needs a first value, or at least one item")
    return reduce(closure, items(source))


def _each(source: Any, closure: Function) -> Any:
    for item in items(source):
        closure(item)
    return source


def _each_with_index(source: Any, closure: Closure) -> Any:
    for index, item in enumerate(items(source)):
        closure(item, index)
    return source


def group_by(source: Any, closure: Function) -> Map:
    groups = Map()
    for item in items(source):
        if not groups.find(key := closure(item)):
            groups.put(key, [])
        groups.get(key).append(item)
    return groups


def _indexes(source: Any, closure: Closure) -> Iterator[int]:
    return (index for index, item in enumerate(items(source)) if truth(closure(item)))


def _results(source: Any, closure: Closure) -> Iterator[Any]:
    return (result for result in map(closure, items(source)) if result is not None)


def _inner(value: Any) -> Iterator[Any]:
    return items(value) if type(value) in SEQUENCES else unsupported("collectMany with a closure that gives no list")


def _split(source: Any, closure: Closure) -> list[Any]:
    groups = group_by(source, holds(closure))
    return [similar(source, groups.get(side) or []) for side in (True, False)]


def _collect_entries(source: Any, closure: Function = itself, into: Map | None = None) -> Map:
    return reduce(add_entry, map(closure, items(source)), Map() if into is None else into)


# Groovy gives these to every object. On null they go over nothing.
EVERYWHERE: dict[str, Function] = {
    "each(Closure)": _each,
    "eachWithIndex(Closure)": _each_with_index,
    "collect(Closure=)": lambda source, closure=itself: gather(map(closure, items(source))),
    "find(Closure=)": lambda source, closure=itself: next(filter(holds(closure), items(source)), None),
    "findAll(Closure=)": lambda source, closure=itself: similar(source, filter(holds(closure), items(source))),
    "findResult(Closure)": lambda source, closure: next(_results(source, closure), None),
    "findResult(Object, Closure)": lambda source, default, closure: next(_results(source, closure), default),
    "findIndexOf(Closure)": lambda source, closure: next(_indexes(source, closure), -1),
    "findLastIndexOf(Closure)": lambda source, closure: max(_indexes(source, closure), default=-1),
    "any(Closure=)": lambda source, closure=itself: any(map(holds(closure), items(source))),
    "every(Closure=)": lambda source, closure=itself: all(map(holds(closure), items(source))),
    "grep()": lambda source: similar(source, filter(truth, items(source))),
    "grep(Object)": lambda source, case: similar(source, filter(partial(is_case, case), items(source))),
    "inject(Object, Closure)": lambda source, first, closure: reduce(closure, items(source), first),
    "split(Closure)": _split,
    "iterator()": lambda source: Cursor(listed(source)),
}
define((*SEQUENCES, Cursor, str, type(None)), EVERYWHERE)
define(
    (*SEQUENCES, str),
    {
        "takeWhile(Closure)": lambda source, closure: alike(source, takewhile(holds(closure), items(source))),
        "dropWhile(Closure)": lambda source, closure: alike(source, dropwhile(holds(closure), items(source))),
        "toSet()": lambda source: accounted(Set(items(source), Map(hashed=True))),
    },
)
define(
    SEQUENCES,
    {
        "forEach(Closure)": lambda source, closure: (_each(source, closure), None)[1],
        "findResults(Closure)": lambda source, closure: gather(_results(source, closure)),
        "collectMany(Closure)": lambda source, closure: gather(
            x for item in items(source) for x in _inner(closure(item))
        ),
        "collectEntries(Closure=)": _collect_entries,
        "collectEntries(Map, Closure)": lambda source, into, closure: _collect_entries(source, closure, into),
        "count(Closure)": lambda source, closure: sum(map(holds(closure), items(source))),
        "count(Object)": lambda source, value: sum(equal(item, value) for item in items(source)),
        "countBy(Closure)": lambda source, closure: Map(
            (k, len(group)) for k, group in group_by(source, closure).pairs()
        ),
        "groupBy(Closure)": group_by,
        "inject(Closure)": _inject,
        "sum(Closure=)": lambda source, closure=itself: total(map(closure, items(source))),
        "sum(Object, Closure=)": _sum_from,
        "average(Closure=)": _average,
        "max(Closure=)": partial(extreme, pick=max),
        "min(Closure=)": partial(extreme, pick=min),
        "join(String?=)": lambda source, separator="": join(map(text_of, items(source)), separator or ""),
        "withIndex(int=)": lambda source, start=0: gather([item, at] for at, item in enumerate(items(source), start)),
        "indexed(int=)": lambda source, start=0: Map(enumerate(items(source), start)),
    },
)
define(
    (*LISTS, Array), {"reverseEach(Closure)": lambda source, closure: (_each(listed(source)[::-1], closure), source)[1]}
)
define(
    Cursor,
    {
        "hasNext()": truth,
        "next()": lambda cursor: cursor.left.pop() if cursor.left else throw("NoSuchElementException", "no more items"),
        "toList()": listed,
    },
)
