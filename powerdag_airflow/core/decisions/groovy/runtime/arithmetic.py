"""Groovy's arithmetic: the wider type wins, whole numbers overflow, and `/` gives a BigDecimal."""

import decimal
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    BITS,
    BigInt,
    Char,
    Float,
    Long,
    decimal_of,
    float32,
    narrowest,
    wrap,
)
from powerdag_airflow.core.errors import JobFailed

MAX_DIGITS = 10_000
EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
_WHOLE = re.compile(r"[-+]?\d+")
_DECIMAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,9})?")
_DOUBLE = re.compile(r"([-+]?(?:NaN|Infinity))|([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)[dDfF]?", re.ASCII)
BLANKS = "".join(map(chr, range(33)))


def check_digits(count: float) -> None:
    if count > MAX_DIGITS:
        raise JobFailed(f"the decision's script makes a number of more than {MAX_DIGITS:,} digits")


def scale_of(value: Decimal) -> int:
    return -int(value.as_tuple().exponent)


def precision_of(value: Decimal) -> int:
    return len(value.as_tuple().digits)


def bounded(value: Any) -> Decimal:
    number = decimal_of(value)
    check_digits(max(abs(scale_of(number)), precision_of(number)))
    return number


def parse(text: str | None, kind: type, radix: int = 10) -> Any:
    """Read a number as Java's `parseInt`, `parseDouble` or `new BigDecimal` does."""
    if text is None:
        throw("NumberFormatException" if kind in BITS else "NullPointerException", "null is not a number")
    if kind is float or kind is Float:
        if found := _DOUBLE.fullmatch(text.strip(BLANKS)):
            return convert(float(found[1] or found[2]), kind)
        if re.match(r"\s*[-+]?0[xX].*[pP]", text):
            unsupported("a hexadecimal floating-point number")
    elif kind is Decimal:
        if _DECIMAL.fullmatch(text):
            return bounded(text)
    elif _WHOLE.fullmatch(text) if radix == 10 else _has_digits_of(text, radix):
        check_digits(len(text))
        value = int(Decimal(text)) if radix == 10 else int(text[:4000], radix)
        if wrap(value, kind) == value:
            return kind(value)
    exact = kind in (int, Long, float, Float) and radix == 10 and text == text.strip() != ""
    throw("NumberFormatException", f'For input string: "{text[:200]}"', exact and len(text) <= 200)


def _has_digits_of(text: str, radix: int) -> bool:
    digits = text[text[:1] in ("+", "-") :].lower()
    if len(digits) > 4000:
        unsupported("so long a number in another radix")
    return 2 <= radix <= 36 and digits.isascii() and digits.isalnum() and int(max(digits), 36) < radix


def convert(value: Any, kind: type) -> Any:
    """Java's `intValue`, `doubleValue` and the like."""
    if type(value) is kind:
        return value
    if type(value) is Char:
        value = ord(value)
    if kind is float or kind is Float:
        wide = float(value) if isinstance(value, float) else float(Decimal(value))
        return wide if kind is float else float32(wide)
    if isinstance(value, float):
        if kind in BITS:
            limit = 2 ** (63 if kind is Long else 31)
            return wrap(0 if math.isnan(value) else int(max(-limit, min(limit - 1, value))), kind)
        value = parse(text_of(value), Decimal)
    return bounded(value) if kind is Decimal else wrap(int(value), kind)


def widen(left: Any, right: Any) -> tuple[Any, Any, type]:
    kinds = type(left), type(right)
    if kinds == (int, int):
        return left, right, int
    kind = float if Float in kinds else next((kind for kind in (float, Decimal, BigInt, Long) if kind in kinds), int)
    return convert(left, kind), convert(right, kind), kind


def _operation(plain: Callable[[Any, Any], Any], exact: Callable[[Any, Any], Any] | None) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        left, right, kind = widen(left, right)
        if kind is float or kind is Decimal:
            if exact is None:
                throw("UnsupportedOperationException", "this operation needs whole numbers")
            return plain(left, right) if kind is float else bounded(exact(left, right))
        value = plain(left, right)
        check_digits(value.bit_length() * 0.3)
        return wrap(value, kind)

    return apply


def _quotient(left: int, right: int) -> int:
    if not right:
        throw("ArithmeticException", "/ by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


add = _operation(operator.add, EXACT.add)
subtract = _operation(operator.sub, EXACT.subtract)
multiply = _operation(operator.mul, EXACT.multiply)
intdiv = _operation(_quotient, None)
bit_and = _operation(operator.and_, None)
bit_or = _operation(operator.or_, None)
bit_xor = _operation(operator.xor, None)


def remainder(left: Any, right: Any) -> Any:
    left, right, kind = widen(left, right)
    if kind is float:
        return math.fmod(left, right) if right and not math.isinf(left) else math.nan
    if kind is Decimal:
        throw("UnsupportedOperationException", "`%` does not work on a BigDecimal; use remainder()")
    if kind is BigInt:
        return BigInt(left % right) if right > 0 else throw("ArithmeticException", "modulus not positive")
    return wrap(left - right * _quotient(left, right), kind)


def shift(direction: str) -> Callable[[Any, Any], Any]:
    def apply(value: Any, distance: int) -> Any:
        value, _, kind = widen(value, 0)
        if kind is BigInt:
            if distance < 0 or direction == ">>>":
                unsupported("this shift of a BigInteger")
            check_digits((value.bit_length() + distance) * 0.3)
        else:
            distance %= BITS[kind]
            value = value % 2 ** BITS[kind] if direction == ">>>" else value
        return wrap(value << distance if direction == "<<" else value >> distance, kind)

    return apply


def round_to(value: Decimal | Fraction, scale: int, mode: str) -> Decimal:
    """The exact value, rounded to so many places by a RoundingMode's name."""
    check_digits(abs(scale))
    scaled = Fraction(value) * Fraction(10) ** scale
    whole, rest = divmod(abs(scaled), 1)
    if rest and mode == "UNNECESSARY":
        throw("ArithmeticException", "Rounding necessary", exact=True)
    tie = mode == "HALF_UP" or (mode == "HALF_EVEN" and whole % 2 == 1)
    nearest = 2 * rest > 1 or (2 * rest == 1 and tie)
    away = {"UP": True, "DOWN": False, "CEILING": scaled > 0, "FLOOR": scaled < 0}.get(mode, nearest)
    return bounded(Decimal((whole + bool(rest and away)) * (-1 if scaled < 0 else 1)).scaleb(-scale, EXACT))


def divide_decimals(left: Decimal, right: Decimal, digits: int, mode: str = "HALF_UP") -> tuple[Decimal, bool]:
    """The quotient to so many digits, and whether it is exact."""
    if not right:
        throw("ArithmeticException", "Division by zero" if left else "Division undefined", exact=True)
    check_digits(digits / 8)
    context = decimal.Context(prec=digits, rounding=f"ROUND_{mode}")
    return bounded(context.divide(left, right)), not context.flags[decimal.Inexact]


def divide_exactly(left: Decimal, right: Decimal) -> Decimal | None:
    quotient, exact = divide_decimals(left, right, precision_of(left) + 4 * precision_of(right))
    return quotient if exact else None


def divide(left: Any, right: Any) -> Any:
    left, right, kind = widen(left, right)
    if kind is float:
        return left / right if right else left * math.copysign(math.inf, right)
    left, right = Decimal(left), Decimal(right)
    if (quotient := divide_exactly(left, right)) is not None:
        return quotient
    quotient, _ = divide_decimals(left, right, max(precision_of(left), precision_of(right)) + 10)
    scale = max(scale_of(left), scale_of(right), 10)
    return round_to(quotient, scale, "HALF_UP") if scale_of(quotient) > scale else quotient


def floating_power(base: float, exponent: float) -> float:
    if math.isnan(exponent) or (abs(base) == 1 and math.isinf(exponent)):
        return math.nan
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def power(base: Any, exponent: Any) -> Any:
    kind = type(base)
    if (
        kind in (int, Long, BigInt, Decimal)
        and exponent >= 0
        and type(exponent) in (int, kind if kind is BigInt else int)
    ):
        if kind is Decimal:
            check_digits(max(precision_of(base), abs(scale_of(base))) * exponent)
            return bounded(
                EXACT.power(base, exponent)
                if base
                else Decimal((0, (0,), -scale_of(base) * exponent))
                if exponent
                else 1
            )
        check_digits(math.log10(abs(base) or 1) * exponent)
        value = int(base) ** int(exponent)
        return kind(value) if wrap(value, kind) == value else BigInt(value)
    result = floating_power(convert(base, float), convert(exponent, float))
    return narrowest(int(result)) if result.is_integer() and abs(result) < 2**63 else result


def negate(value: Any) -> Any:
    if isinstance(value, Decimal):
        return decimal_of(value.copy_negate())
    return type(value)(-value) if isinstance(value, float) else wrap(-value, type(value))
