"""Patterns such as `yyyy-MM-dd HH:mm`, as far as DateTimeFormatter and SimpleDateFormat share them."""

import re
from datetime import datetime

from powerdag_airflow.core.decisions.groovy.library.dates import moments as m
from powerdag_airflow.core.decisions.groovy.library.strings import Locale
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported

FIELD_OF = dict(zip("yMdHmsS", m.FIELDS, strict=True)) | {"u": "year", "h": "hour", "a": "hour", "E": "day", "D": "day"}
_NUMERIC = re.compile(r"y{4}|yy|u{4}|MM?|dd?|HH?|hh?|mm?|ss?|SSS|D")
_NAMES = {
    **{"a": ["AM", "PM"], "MMMM": [name.title() for name in m.MONTH.constants]},
    **{"EEEE": [name.title() for name in m.WEEKDAY.constants]},
}
_NAMES |= {short: [name[:3] for name in _NAMES[short[0] * 4]] for short in ("MMM", "EEE", "EE", "E")}
_OFFSETS = ("XXX", "Z")

Part = tuple[str, str]
"""A run of one pattern letter and no text, or no letters and plain text."""


def split(pattern: str, locale: Locale | None, also: tuple[str, ...] = ()) -> list[Part]:
    parts = []
    for found in re.finditer(r"(?s)([a-zA-Z])\1*|'((?:[^']|'')*)'|.", pattern):
        text = found[0]
        if text == "'":
            throw("IllegalArgumentException", "a quote in the date pattern is never closed")
        if not found[1] and text not in "[]{}#":
            parts.append(("", text if found[2] is None else found[2].replace("''", "'") or "'"))
        elif is_numeric(text) or text in (*_OFFSETS, *also) or (text in _NAMES and not (locale and locale.chinese)):
            parts.append((text, ""))
        else:
            unsupported(f"`{text}` in a date pattern")
    return parts


def is_numeric(letters: str) -> bool:
    return bool(_NUMERIC.fullmatch(letters))


def write(letters: str, at: datetime) -> str:
    if letters in _OFFSETS:
        return f"{at:%z}" if letters == "Z" else m.offset_zone(at.utcoffset()).name
    if letters in _NAMES:
        return _NAMES[letters][{"a": at.hour // 12, "M": at.month - 1, "E": at.weekday()}[letters[0]]]
    special = {"h": at.hour % 12 or 12, "S": at.microsecond // 1000, "D": m.day_of_year(at)}
    value = at.year % 100 if letters == "yy" else special.get(letters[0], getattr(at, FIELD_OF[letters[0]]))
    return f"{value:0{len(letters)}}"


def read_word(letters: str, text: str, at: int) -> tuple[int | m.Zone, int] | None:
    """A month's name or a zone's offset, and where it ends."""
    if letters in _OFFSETS:
        found = re.compile(r"[-+][01][0-9][0-5][0-9]" if letters == "Z" else r"Z|[-+][01][0-9]:[0-5][0-9]").match(
            text, at
        )
        return (m.zone_named(found[0]), found.end()) if found else None
    if letters[0] != "M":
        unsupported(f"reading a date with `{letters}`")
    names = enumerate(_NAMES[letters], 1)
    return next(((number, at + len(name)) for number, name in names if text.startswith(name, at)), None)
