"""Values as text, in Groovy's spelling."""

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.containers import (
    SEQUENCES,
    Entry,
    JsonArray,
    JsonObject,
    Map,
    Range,
    items,
)
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, UnknownText
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Float, Object, float32


def text_of(value: Any) -> str:
    kind = type(value)
    if isinstance(value, str):
        return str.__str__(value)
    if value is None:
        return "null"
    if kind is bool:
        return "true" if value else "false"
    if isinstance(value, float):
        return _floating(value)
    if isinstance(value, int | Decimal):
        return str(Decimal(value))
    if kind is Range:
        return f"{text_of(value.first)}{'..<' if value.exclusive else '..'}{text_of(value.last)}"
    if kind is Array and value.element == "char":
        return "".join(value)
    if kind in SEQUENCES:
        return f"[{join(map(text_of, items(value)), ', ')}]"
    if isinstance(value, Map):
        return f"[{join((f'{text_of(k)}:{text_of(v)}' for k, v in value.pairs()), ', ') or ':'}]"
    if kind is Entry:
        return f"{java_text(value.name)}={java_text(value.value)}"
    if isinstance(value, Object):
        return value.text()
    assert isinstance(value, Thrown)
    raise UnknownText("using an exception as text")


def java_text(value: Any) -> str:
    """What Java's own methods make of a value: they know nothing of Groovy's spelling of maps and arrays."""
    if type(value) in (JsonObject, JsonArray):
        raise UnknownText("using fastjson's values as text in this way, rather than through toJSONString(),")
    if isinstance(value, Map):
        return f"{{{join(map(text_of, items(value)), ', ')}}}"
    if type(value) is Array:
        raise UnknownText("using an array's address as text")
    if type(value) in SEQUENCES and type(value) is not Range:
        return f"[{join(map(java_text, items(value)), ', ')}]"
    return text_of(value)


def join(parts: Iterable[str], separator: str = "") -> str:
    kept, length = [], 0
    for part in parts:
        length += len(part) + len(separator)
        budget.check_text(length)
        kept.append(part)
    return separator.join(kept)


def shortest(value: float) -> Decimal:
    """The fewest digits that read back as this Double or Float."""
    narrow: Callable[[float], float] = float32 if type(value) is Float else float
    candidates = (f"{value:.{digits}e}" for digits in range(17))
    return Decimal(next(text for text in candidates if narrow(float(text)) == value))


def _floating(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    plain = value == 0 or 1e-3 <= abs(value) < 1e7
    digits, _, exponent = format(shortest(value), "f" if plain else "e").partition("e")
    return digits + ("" if "." in digits else ".0") + ("" if plain else f"E{int(exponent)}")
