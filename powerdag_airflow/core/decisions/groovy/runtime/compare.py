"""Groovy's truth, `==` and `<=>`."""

import math
from functools import cmp_to_key
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import widen
from powerdag_airflow.core.decisions.groovy.runtime.containers import (
    LISTS,
    SEQUENCES,
    Entry,
    Map,
    Set,
    View,
    items,
    key_of,
)
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    NUMBERS,
    Array,
    Char,
    Constant,
    GString,
    Object,
    Unknown,
)

_TEXTS = (str, GString, Char)


def truth(value: Any) -> bool:
    if type(value) is bool:
        return value
    if type(value) in SEQUENCES or isinstance(value, Map):
        return len(value) > 0
    if isinstance(value, Object):
        return value.truth()
    return value != "\0" if type(value) is Char else bool(value)


def sign(left: Any, right: Any) -> int:
    return int(left > right) - int(left < right)


def compare_text(left: str, right: str) -> int:
    for one, other in zip(items(left), right, strict=False):
        if one != other:
            return ord(one) - ord(other)
    return len(left) - len(right)


def _ordering(left: Any, right: Any) -> int | None:
    """None where Groovy cannot order the two. Text of one character counts as that character's code."""
    kinds = type(left), type(right)
    if Unknown in kinds:
        Unknown().text()
    if kinds[0] in _TEXTS and kinds[1] in _TEXTS:
        if kinds[0] is Char and len(text_of(right)) != 1:
            return None
        return sign(text_of(left), text_of(right))
    if kinds[0] in NUMBERS or kinds[1] in NUMBERS:
        left, right = _as_number(left), _as_number(right)
        if left is None or right is None:
            return None
        left, right, kind = widen(left, right)
        return sign(_total(left), _total(right)) if kind is float else sign(left, right)
    if kinds == (bool, bool):
        return sign(left, right)
    if kinds[0] is not kinds[1] or not isinstance(left, Object) or left.order() is None:
        return None
    if isinstance(left, Constant) and left.family is not right.family:
        return None
    return sign(left.order(), right.order())


def _as_number(value: Any) -> Any:
    if type(value) in _TEXTS and len(text := text_of(value)) == 1:
        return ord(text)
    return value if type(value) in NUMBERS else None


def _total(value: float) -> tuple[float, ...]:
    """`Double.compare` puts NaN last, and -0.0 before 0.0."""
    return (1,) if math.isnan(value) else (0, value, math.copysign(1, value))


def compare(left: Any, right: Any) -> int:
    if left is None or right is None:
        return sign(left is not None, right is not None)
    found = _ordering(left, right)
    if found is None:
        if left is right:
            return 0
        if type(left) is GString or type(left) is Char:
            unsupported("ordering a GString or character against another type")
        shown = " with ".join(f'the text "{x[:40]}"' if type(x) is str else _kind(x) for x in (left, right))
        throw("IllegalArgumentException", f"cannot compare {shown}")
    return found


def _kind(value: Any) -> str:
    return "a number" if type(value) in NUMBERS else f"a {type(value).__name__}"


def equal(left: Any, right: Any) -> bool:
    if type(left) is str and type(right) is str:
        return left == right
    if left is right or left is None or right is None:
        return left is right
    if (found := _ordering(left, right)) is not None:
        return found == 0
    budget.tick()
    if type(left) in (*LISTS, Array) and type(right) in (*LISTS, Array):
        return len(left) == len(right) and all(map(equal, items(left), right))
    if isinstance(left, Map) and isinstance(right, Map):
        return len(left) == len(right) and all(
            (other := right.find(name)) and equal(value, other.value) for name, value in left.pairs()
        )
    if type(left) is Set and type(right) is Set:
        return len(left) == len(right) and all(any(equal(x, y) for y in items(right)) for x in items(left))
    if type(left) is Entry and type(right) is Entry:
        return equal(left.name, right.name) and equal(left.value, right.value)
    if {type(left), type(right)} in ({View}, {View, Set}):
        unsupported("comparing a map's values() or entrySet() with `==`")
    return not isinstance(left, Thrown) and type(left) is type(right) and key_of(left) == key_of(right)


def _sorting(left: Any, right: Any) -> int:
    budget.tick()
    try:
        return compare(left, right)
    except Thrown:
        # Groovy falls back on hash codes here.
        unsupported("sorting values that cannot be compared")


natural = cmp_to_key(_sorting)
