"""Numbers: their operators and methods, the wrapper classes, BigDecimal, BigInteger and Math."""

import math
import random
import re
import sys
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions.groovy.library.objects import concatenate
from powerdag_airflow.core.decisions.groovy.runtime import arithmetic as a
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare, declare_enum
from powerdag_airflow.core.decisions.groovy.runtime.compare import compare, sign
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    BITS,
    FLOATING,
    NUMBERS,
    WHOLE,
    BigInt,
    Byte,
    Char,
    Closure,
    Float,
    Long,
    Object,
    Short,
    float32,
    wrap,
)

_MODES = "UP DOWN CEILING FLOOR HALF_UP HALF_DOWN HALF_EVEN UNNECESSARY"
_WRAPPERS = {int: "Integer", Long: "Long", Short: "Short", Byte: "Byte", float: "Double", Float: "Float"}


class MathContext(Object):
    def __init__(self, digits: int, mode: Any = "HALF_UP") -> None:
        self.digits, self.mode = digits, _mode(mode)
        if digits < 1 or self.mode == "UNNECESSARY":
            unsupported("a MathContext that does not round")
        a.check_digits(digits)

    def round(self, value: Decimal) -> Decimal:
        return Context(prec=self.digits, rounding=f"ROUND_{self.mode}").plus(value)


def _mode(mode: Any) -> str:
    """A RoundingMode, or the number that stood for one."""
    if type(mode) is int:
        return _MODES.split()[mode] if 0 <= mode < 8 else throw("IllegalArgumentException", "Invalid rounding mode")
    return text_of(mode)


def _big(value: Any) -> Any:
    return a.convert(value, Decimal)


def _absolute(value: Any) -> Any:
    value = int(value) if type(value) in (Short, Byte) else value
    return type(value)(abs(value)) if isinstance(value, float) else a.negate(value) if value < 0 else value


def _round(value: float) -> Any:
    nearest = math.floor(Fraction(value) + Fraction(1, 2)) if math.isfinite(value) else value
    return a.convert(float(nearest), int if type(value) is Float else Long)


def _round_floating(value: float, places: int, half: float) -> Any:
    factor = a.floating_power(10.0, places)
    scaled = value * factor + half
    whole = math.ceil if value < 0 and not half else math.floor
    return a.convert(a.divide(_whole(whole)(scaled), factor), type(value))


def _whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda value: math.copysign(function(value), value) if math.isfinite(value) else value


def _real(function: Callable[[float], float], at_zero: float | None = None) -> Callable[[float], float]:
    def apply(value: float) -> float:
        try:
            return function(value)
        except ValueError:
            return at_zero if at_zero is not None and value == 0 else math.nan
        except OverflowError:
            return math.inf

    return apply


def _extreme(side: int) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        kinds = {type(left), type(right)}
        if BigInt in kinds:
            unsupported("Math.min or Math.max of a BigInteger")
        kind = float if kinds & {float, Decimal} else Float if Float in kinds else Long if Long in kinds else int
        left, right = a.convert(left, kind), a.convert(right, kind)
        return left if math.isnan(left) or (not math.isnan(right) and compare(left, right) == side) else right

    return apply


def _floor_divide(left: Any, right: Any, part: int) -> Any:
    if not right:
        throw("ArithmeticException", "/ by zero", exact=True)
    return wrap(divmod(left, right)[part], type(right) if part else a.widen(left, right)[2])


def _divide(left: Decimal, right: Any, scale: int, mode: Any) -> Decimal:
    if not right:
        throw("ArithmeticException", "/ by zero")
    return a.round_to(Fraction(left) / Fraction(_big(right)), scale, _mode(mode))


def _divide_exactly(left: Decimal, right: Any) -> Decimal:
    quotient = a.divide_exactly(left, _big(right))
    return throw("ArithmeticException", "Non-terminating decimal expansion") if quotient is None else quotient


def _move_point(value: Decimal, places: int) -> Decimal:
    a.check_digits(abs(places))
    moved = a.bounded(value.scaleb(places, a.EXACT))
    return a.round_to(moved, 0, "DOWN") if a.scale_of(moved) < 0 and places else moved


def _exactly(value: Any, kind: type) -> Any:
    whole = a.convert(value, kind)
    return whole if whole == value else throw("ArithmeticException", "the number does not fit")


def _decode(text: str, kind: type) -> Any:
    found = re.fullmatch(r"([-+]?)(0[xX]|#|0(?=.)|)([^-+].*)", text, re.DOTALL)
    if not found:
        throw("NumberFormatException", f'For input string: "{text[:200]}"')
    return a.parse(found[1] + found[3], kind, {"": 10, "0": 8}.get(found[2], 16))


def _in_radix(value: int, radix: int) -> str:
    if radix not in (2, 8, 10, 16):
        unsupported(f"radix {radix}")
    return text_of(value) if radix == 10 else format(value, {2: "b", 8: "o", 16: "x"}[radix])


def _count(start: Any, end: Any, step: Any, closure: Closure, inclusive: bool = True) -> None:
    direction = sign(step, 0)
    if compare(start, end) == direction or not direction:
        throw("GroovyRuntimeException", "the loop runs the wrong way")
    start, end, _ = a.widen(start, end)
    while compare(start, end) == -direction or (inclusive and compare(start, end) == 0):
        closure(start)
        start = a.add(start, step)


def _wrapper(kind: type, name: str) -> None:
    primitive = "int" if kind is int else name.lower()
    declare(primitive, kind)
    owner = declare(f"java.lang.{name}", kind)
    read, change = partial(a.parse, kind=kind), partial(a.convert, kind=kind)
    takes = {float: "double", Float: "float", Long: "long", int: "int"}.get(kind, name)
    define(NUMBERS, {f"{primitive}Value()": change})
    define(owner, {f"parse{primitive.title()}(String?)": read, "valueOf new(String)": read})
    define(owner, {f"valueOf new({takes})": change, f"toString({takes})": lambda value: text_of(change(value))})
    if kind in (Short, Byte):
        owner.constants.update(MAX_VALUE=kind(2 ** (BITS[kind] - 1) - 1), MIN_VALUE=kind(-(2 ** (BITS[kind] - 1))))
        return
    define(NUMBERS, {f"to{name}()": change})
    define(
        owner,
        {
            f"compare({takes}, {takes})": lambda x, y: compare(change(x), change(y)),
            f"max({takes}, {takes})": lambda x, y: _extreme(1)(change(x), change(y)),
            f"min({takes}, {takes})": lambda x, y: _extreme(-1)(change(x), change(y)),
            f"sum({takes}, {takes})": lambda x, y: change(a.add(change(x), change(y))),
        },
    )
    if kind in FLOATING:
        largest, least = (sys.float_info.max, 5e-324) if kind is float else (float32(3.4028235e38), float32(1.4e-45))
        owner.constants.update(MAX_VALUE=largest, MIN_VALUE=least, NaN=kind("nan"))
        owner.constants.update(POSITIVE_INFINITY=kind("inf"), NEGATIVE_INFINITY=kind("-inf"))
        define(
            owner, {"isNaN(double)": math.isnan, "isInfinite(double)": math.isinf, "isFinite(double)": math.isfinite}
        )
        return
    size = 2 ** BITS[kind]
    owner.constants.update(MAX_VALUE=kind(size // 2 - 1), MIN_VALUE=kind(-size // 2))
    define(
        owner,
        {
            f"parse{primitive.title()} valueOf(String?, int)": lambda text, radix: a.parse(text, kind, radix),
            "decode(String)": partial(_decode, kind=kind),
            f"toString({takes}, int)": _in_radix,
            f"toBinaryString({takes})": lambda value: f"{value % size:b}",
            f"toHexString({takes})": lambda value: f"{value % size:x}",
            f"bitCount({takes})": lambda value: (value % size).bit_count(),
            f"signum({takes})": lambda value: sign(value, 0),
        },
    )


declare("java.lang.Number", *NUMBERS)
declare_enum("java.math.RoundingMode", _MODES)
for _kind, _name in _WRAPPERS.items():
    _wrapper(_kind, _name)

define(
    declare(
        "java.math.MathContext",
        MathContext,
        **{f"DECIMAL{bits}": MathContext(digits, "HALF_EVEN") for bits, digits in ((32, 7), (64, 16), (128, 34))},  # type: ignore[arg-type]
    ),
    {"new(int, RoundingMode=)": MathContext},
)
_decimals = declare("java.math.BigDecimal", Decimal, ZERO=Decimal(0), ONE=Decimal(1), TEN=Decimal(10))
_decimals.constants.update({f"ROUND_{mode}": number for number, mode in enumerate(_MODES.split())})
define(
    _decimals,
    {
        "new(String)": partial(a.parse, kind=Decimal),
        "new valueOf(whole)": _big,
        "new(double)": lambda value: a.bounded(value) if math.isfinite(value) else _big(value),
        "valueOf(double)": _big,
        "valueOf(long, int)": lambda value, scale: a.bounded(f"{value}E{-scale}"),
    },
)
define(
    declare("java.math.BigInteger", BigInt, ZERO=BigInt(0), ONE=BigInt(1), TWO=BigInt(2), TEN=BigInt(10)),
    {"new(String, int=)": lambda text, radix=10: a.parse(text, BigInt, radix), "valueOf(long)": BigInt},
)
define(
    Decimal,
    {
        "add(whole)": a.add,
        "add(BigDecimal)": a.add,
        "subtract(whole)": a.subtract,
        "subtract(BigDecimal)": a.subtract,
        "add(BigDecimal, MathContext)": lambda x, y, context: context.round(a.add(x, y)),
        "multiply(BigDecimal, MathContext)": lambda x, y, context: context.round(a.multiply(x, y)),
        **{
            signature.replace("#", kind): function
            for kind in ("BigDecimal", "whole")
            for signature, function in dict[str, Any](
                {
                    "divide(#)": _divide_exactly,
                    "divide(#, int, RoundingMode)": _divide,
                    "divide(#, int, int)": _divide,
                    "divide(#, RoundingMode)": lambda x, y, mode: _divide(x, y, a.scale_of(x), mode),
                    "divide(#, int)": lambda x, y, mode: _divide(x, y, a.scale_of(x), mode),
                    "divide(#, MathContext)": lambda x, y, c: a.divide_decimals(x, _big(y), c.digits, c.mode)[0],
                    "remainder(#)": lambda x, y: a.subtract(x, a.multiply(_divide(x, y, 0, "DOWN"), y)),
                    "max(#)": lambda x, y: max(x, _big(y)),
                    "min(#)": lambda x, y: min(x, _big(y)),
                }
            ).items()
        },
        "setScale(int, RoundingMode=)": lambda x, scale, mode="UNNECESSARY": a.round_to(x, scale, _mode(mode)),
        "setScale(int, int)": lambda x, scale, mode: a.round_to(x, scale, _mode(mode)),
        "round(int=)": lambda x, scale=0: a.round_to(x, scale, "HALF_UP"),
        "round(MathContext)": lambda x, context: context.round(x),
        "trunc(int=)": lambda x, scale=0: a.round_to(x, scale, "DOWN"),
        "scale()": a.scale_of,
        "precision()": a.precision_of,
        "stripTrailingZeros()": lambda x: x.normalize(a.EXACT),
        "toPlainString()": lambda x: f"{x:f}",
        "movePointRight(int)": _move_point,
        "movePointLeft(int)": lambda x, places: _move_point(x, -places),
    },
)
define(
    BigInt,
    {
        "add(whole)": a.add,
        "subtract(whole)": a.subtract,
        "divide(whole)": a.intdiv,
        "remainder(whole)": lambda x, y: a.subtract(x, a.multiply(a.intdiv(x, y), y)),
        "max(whole)": lambda x, y: BigInt(max(x, y)),
        "min(whole)": lambda x, y: BigInt(min(x, y)),
        "gcd(whole)": lambda x, y: BigInt(math.gcd(x, y)),
        "testBit(int)": lambda x, bit: bool(x >> bit & 1) if bit >= 0 else throw("ArithmeticException", "negative bit"),
        "toString(int)": _in_radix,
    },
)
define(
    (Decimal, BigInt),
    {
        "signum()": lambda x: sign(x, 0),
        "negate()": a.negate,
        "pow(int)": lambda x, n: a.power(x, n) if n >= 0 else throw("ArithmeticException", "negative exponent"),
        "intValueExact()": partial(_exactly, kind=int),
        "longValueExact()": partial(_exactly, kind=Long),
    },
)
define(
    FLOATING,
    {
        "round()": _round,
        "round(int)": partial(lambda x, places: _round_floating(x, places, 0.5)),
        "trunc(int=)": lambda x, places=0: _round_floating(x, places, 0),
        "isNaN()": math.isnan,
        "isInfinite()": math.isinf,
    },
)
define(
    WHOLE,
    {
        "leftShift(long)": a.shift("<<"),
        "rightShift(long)": a.shift(">>"),
        "rightShiftUnsigned(long)": a.shift(">>>"),
        "bitwiseNegate()": lambda x: a.bit_xor(x, -1),
    },
)
define(
    (*NUMBERS, Char),
    {
        **{
            f"{name}({kind})": function
            for kind in ("Number", "Character")
            for name, function in {"plus": a.add, "minus": a.subtract, "multiply": a.multiply, "div": a.divide}.items()
        },
        "plus(String)": lambda x, text: concatenate(x, text) if type(x) is not Char else unsupported("char + text"),
        "minus multiply div mod(String)": lambda x, y: throw(
            "MissingMethodException", "arithmetic needs numbers, not text"
        ),
    },
)
define(
    NUMBERS,
    {
        "mod(Number)": a.remainder,
        "power(Number)": a.power,
        "intdiv(Number)": a.intdiv,
        "and(Number)": a.bit_and,
        "or(Number)": a.bit_or,
        "xor(Number)": a.bit_xor,
        "unaryMinus()": a.negate,
        "unaryPlus()": lambda x: x,
        "next()": lambda x: a.add(x, 1),
        "previous()": lambda x: a.subtract(x, 1),
        "abs()": _absolute,
        "compareTo(Number)": compare,
        "toBigDecimal()": _big,
        "toBigInteger()": partial(a.convert, kind=BigInt),
        "times(Closure)": lambda x, closure: _count(0, max(a.convert(x, int), 0), 1, closure, inclusive=False),
        "upto(Number, Closure)": lambda x, end, closure: _count(x, end, 1, closure),
        "downto(Number, Closure)": lambda x, end, closure: _count(x, end, -1, closure),
        "step(whole, whole, Closure)": partial(_count, inclusive=False),
    },
)
define(
    declare("java.lang.Math", PI=math.pi, E=math.e),
    {
        "abs(long)": _absolute,
        "abs(Float)": _absolute,
        "abs(double)": abs,
        "max(Number, Number)": _extreme(1),
        "min(Number, Number)": _extreme(-1),
        "round(long)": lambda x: _round(a.convert(x, Float)),
        "round(Float)": _round,
        "round(double)": _round,
        "floor(double)": _whole(math.floor),
        "ceil(double)": _whole(math.ceil),
        "rint(double)": _whole(round),
        "pow(double, double)": a.floating_power,
        "hypot(double, double)": math.hypot,
        "sqrt(double)": _real(math.sqrt),
        "exp(double)": _real(math.exp),
        "log(double)": _real(math.log, -math.inf),
        "log10(double)": _real(math.log10, -math.inf),
        "sin(double)": _real(math.sin),
        "cos(double)": _real(math.cos),
        "tan(double)": _real(math.tan),
        "toRadians(double)": math.radians,
        "signum(long)": lambda x: Float(sign(x, 0)),
        "signum(double)": lambda x: math.copysign(1, x) if abs(x) > 0 else x,
        "floorDiv(long, long)": partial(_floor_divide, part=0),
        "floorMod(long, long)": partial(_floor_divide, part=1),
        "addExact(long, long)": lambda x, y: _exactly(BigInt(x + y), a.widen(x, y)[2]),
        "subtractExact(long, long)": lambda x, y: _exactly(BigInt(x - y), a.widen(x, y)[2]),
        "multiplyExact(long, long)": lambda x, y: _exactly(BigInt(x * y), a.widen(x, y)[2]),
        "toIntExact(long)": partial(_exactly, kind=int),
        "random()": random.random,
    },
)
