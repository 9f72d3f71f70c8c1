"""Groovy's binary operators. Most are a method of the left side."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from powerdag_airflow.core.decisions.groovy.runtime import arithmetic
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, type_name
from powerdag_airflow.core.decisions.groovy.runtime.compare import compare, equal
from powerdag_airflow.core.decisions.groovy.runtime.containers import Range
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import NUMBERS, Char, Constant

_METHODS = {
    **{"+": "plus", "-": "minus", "*": "multiply", "/": "div", "%": "mod", "**": "power"},
    **{"&": "and", "|": "or", "^": "xor", "<<": "leftShift", ">>": "rightShift", ">>>": "rightShiftUnsigned"},
}
UNARY_METHODS = {"-": "unaryMinus", "+": "unaryPlus", "~": "bitwiseNegate", "++": "next", "--": "previous"}


def is_case(case: Any, value: Any) -> bool:
    return value is None if case is None else bool(invoke(case, "isCase", value))


def make_range(first: Any, last: Any, exclusive: bool = False) -> Range:
    make: Callable[[int], Any]
    if first is None or last is None:
        throw(None, "a range cannot end in null")
    if type(first) is int and type(last) is int:
        start, end, make = first, last, int
    elif type(first) in NUMBERS and type(last) in NUMBERS:
        low, high, _ = arithmetic.widen(first, last)
        if not abs(span := arithmetic.convert(arithmetic.subtract(high, low), Decimal)) < 2**62:
            unsupported("so long a range")
        if exclusive and span != int(span):
            unsupported("an exclusive range of fractions")
        start, end, make = 0, int(span), lambda step: arithmetic.add(low, step)
    elif type(first) is type(last) and type(first) in (str, Char) and len(first) == len(last) == 1:
        start, end, make = ord(first), ord(last), lambda code: type(first)(chr(code))
    elif isinstance(first, Constant) and isinstance(last, Constant) and first.family is last.family:
        start, end, make = first.ordinal, last.ordinal, first.family.__getitem__
    else:
        unsupported(f"a range from {type_name(first)} to {type_name(last)}")
    step = 1 if start <= end else -1
    return Range(first, last, exclusive, range(start, end if exclusive else end + step, step), make)


def _pattern(value: Any) -> Any:
    patterns = BY_SIMPLE_NAME["Pattern"]
    return value if patterns.holds(value) else invoke(patterns, "compile", text_of(value))


def _by_method(name: str) -> Callable[[Any, Any], Any]:
    return lambda left, right: invoke(left, name, right)


BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **{operator: _by_method(name) for operator, name in _METHODS.items()},
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": lambda left, right: compare(left, right) < 0,
    "<=": lambda left, right: compare(left, right) <= 0,
    ">": lambda left, right: compare(left, right) > 0,
    ">=": lambda left, right: compare(left, right) >= 0,
    "<=>": compare,
    "in": lambda left, right: is_case(right, left),
    "!in": lambda left, right: not is_case(right, left),
    "..": make_range,
    "..<": lambda left, right: make_range(left, right, exclusive=True),
    "=~": lambda left, right: invoke(_pattern(right), "matcher", text_of(left)),
    "==~": lambda left, right: None not in (left, right) and invoke(BINARY["=~"](left, right), "matches"),
}
