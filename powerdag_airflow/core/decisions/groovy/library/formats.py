"""String.format and DecimalFormat, with the signs of an English or Chinese locale."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NoReturn

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import convert, round_to
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, declare, type_name
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import UnknownText, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import java_text, join
from powerdag_airflow.core.decisions.groovy.runtime.values import BITS, FLOATING, WHOLE, Object, Unknown

_SPECIFIER = re.compile(r"(?s)%(?:([1-9]\d?)\$)?([-+0,]*)(\d{1,9})?(?:\.(\d{1,4}))?(.?)|[^%]+")
_FLAGS = {"s": "-", "b": "-", "d": "-+0,", "f": "-+0,", "x": "-0", "X": "-0"}


def _misfit(reason: str) -> NoReturn:
    throw("IllegalArgumentException", f"the format is not valid: {reason}")


def _finite(value: Any) -> Any:
    return unsupported("formatting NaN or Infinity") if type(value) in FLOATING and not math.isfinite(value) else value


def _negative(value: Any) -> bool:
    return bool(math.copysign(1, value) < 0 if type(value) in FLOATING else value < 0)


def _number(value: Any, letter: str, flags: str, width: int, places: str | None) -> str:
    if type(value) not in ((*FLOATING, Decimal) if letter == "f" else WHOLE) or (places and letter != "f"):
        _misfit(f"%{letter} cannot show a {type_name(value)}")
    grouping = "," * ("," in flags)
    if letter == "f":
        exact = value if type(value) is Decimal else convert(float(_finite(value)), Decimal)
        digits = format(round_to(exact.copy_abs(), int(places or 6), "HALF_UP"), f"{grouping}f")
    elif letter == "d":
        digits = format(Decimal(abs(value)), f"{grouping}f")
    else:
        value = value % 2 ** BITS[type(value)] if type(value) in BITS else value
        digits = format(abs(value), letter)
    sign = "-" if _negative(value) else "+" * ("+" in flags)
    return sign + digits.rjust(width - len(sign) if "0" in flags else 0, "0")


def _specifiers(pattern: str) -> list[re.Match[str]]:
    budget.check_items(pattern.count("%"))
    specifiers = list(_SPECIFIER.finditer(pattern))
    for found in specifiers:
        flags, letter = found[2], found[5]
        if letter is not None and found[0] not in ("%%", "%n") and not set(f"-{flags}") <= set(_FLAGS.get(letter, "")):
            unsupported(f"`{found[0]}` in a format")
    return specifiers


def _pieces(pattern: str, values: tuple[Any, ...]) -> Iterator[str]:
    used = 0
    for found in _specifiers(pattern):
        position, flags, width, places, letter = found.groups()
        if letter is None or found[0] in ("%%", "%n"):
            yield {"%%": "%", "%n": "\n"}.get(found[0], found[0])
            continue
        used += not position
        if (index := int(position or used)) > len(values) or (not width and set(flags) & set("-0")):
            _misfit(f"`{found[0]}` lacks its value or its width")
        value, width = values[index - 1], int(width or 0)
        budget.check_text(width)
        if letter == "b":
            value = value is not None and value is not False
        if letter in "sb" or value is None:
            text = java_text(value)[: int(places) if places else None]
        else:
            text = _number(value, letter, flags, width, places)
        yield text.ljust(width) if "-" in flags else text.rjust(width)


def _format(pattern: str, *values: Any) -> Any:
    try:
        return join(_pieces(pattern, values))
    except UnknownText:
        return Unknown()


class DecimalFormat(Object):
    def __init__(self, pattern: str) -> None:
        found = re.fullmatch(r"(#*,(?=[#0]{3}(?![#0])))?#*(0*)(?:\.(?=[#0])(0*)(#*))?(%?)", pattern)
        if not found or pattern[:1] not in ("#", "0"):
            unsupported(f"the number pattern `{pattern[:60]}`")
        self.grouping, self.percent = "," * bool(found[1]), found[5]
        self.least, self.most = len(found[3] or ""), len((found[3] or "") + (found[4] or ""))
        # With no zero at all in the pattern, Java keeps one before the point.
        self.digits = len(found[2]) or int(not self.least)
        self.mode = "HALF_EVEN"

    def format(self, value: Any) -> str:
        scaled = (float(_finite(value)) if type(value) in FLOATING else value) * (100 if self.percent else 1)
        # A double's exact value settles a tie, but it shows only its shortest digits.
        exact = convert(scaled, Decimal)
        if self.mode.startswith("HALF") and abs(exact).scaleb(self.most) % 1 == Decimal("0.5"):
            exact = Decimal(scaled)
        whole, _, fraction = f"{round_to(exact, self.most, self.mode).copy_abs():f}".partition(".")
        whole = whole.lstrip("0").rjust(self.digits, "0")
        fraction = fraction.rstrip("0").ljust(self.least, "0")
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", self.grouping, whole)
        return "-" * _negative(value) + whole + "." * bool(fraction) + fraction + self.percent


define(
    BY_SIMPLE_NAME["String"],
    {
        "format(String, Object...)": _format,
        "format(Locale, String, Object...)": lambda locale, pattern, *values: _format(pattern, *values),
    },
)
define(declare("java.text.DecimalFormat", DecimalFormat), {"new(String)": DecimalFormat})
define(
    DecimalFormat,
    {
        "format(Number)": DecimalFormat.format,
        "setRoundingMode(RoundingMode)": lambda x, mode: setattr(x, "mode", mode.name),
    },
)
