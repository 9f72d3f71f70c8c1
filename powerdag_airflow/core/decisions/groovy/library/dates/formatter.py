"""DateTimeFormatter, and the ISO 8601 text that `parse` reads by default."""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

from powerdag_airflow.core.decisions.groovy.library.dates import layout
from powerdag_airflow.core.decisions.groovy.library.dates import moments as m
from powerdag_airflow.core.decisions.groovy.library.dates.java_time import CLASSES
from powerdag_airflow.core.decisions.groovy.library.strings import Locale
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Object

Fields = dict[str, Any]

_MONTH = r"(?P<year>\d{4})-(?P<month>\d\d)"
_DATE = rf"{_MONTH}-(?P<day>\d\d)"
_TIME = r"(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<microsecond>\d{0,9}))?)?"
_OFFSET = r"(?P<zone>Z|[-+]\d\d(?::\d\d)?)"
_REGION = r"(?:\[(?P<region>[^\]]+)\])?"


class DateTimeFormatter(Object):
    def __init__(self, read: Callable[[str], Fields | None], write: Callable[[m.Moment], str]) -> None:
        self.read, self.write, self.write_unzoned = read, write, write


def _read_iso(pattern: str, text: str) -> Fields | None:
    if not (found := re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE)):
        return None
    fields: Fields = {name: value for name, value in found.groupdict().items() if value}
    if len((fraction := fields.get("microsecond", "")).rstrip("0")) > 6:
        unsupported("a time finer than a microsecond")
    fields["microsecond"] = fraction.ljust(6, "0")[:6]
    return {name: int(value) if name in m.FIELDS else m.zone_named(value) for name, value in fields.items()}


def _read_pattern(parts: list[layout.Part], text: str) -> Fields | None:
    found: dict[str, Any] = {}
    at = 0
    for letters, plain in parts:
        if not letters:
            step: Any = (None, at + len(plain)) if text.startswith(plain, at) else None
        elif not layout.is_numeric(letters):
            step = layout.read_word(letters, text, at)
        else:
            digits = re.compile(f"[0-9]{{{len(letters) if letters[1:] else '1,9'}}}").match(text, at)
            step = digits and (int(digits[0]) + 2000 * (letters == "yy"), digits.end())
        if not step:
            return None
        found[letters[:1]], at = step
    if "D" in found:
        unsupported("reading a date with `D`")
    if at < len(text) or not 1 <= found.pop("h", 1) <= 12:
        return None
    fields = {layout.FIELD_OF.get(letter, "zone"): value for letter, value in found.items() if letter}
    fields["microsecond"] = fields.get("microsecond", 0) * 1000
    # Java's "smart" reading: February 30 is the month's last day, and 24:00 starts the next day.
    if {"year", "month", "day"} <= set(fields) and 28 < fields["day"] <= 31:
        fields["day"] = min(
            fields["day"], m.month_length(m.checked(m.BLANK, year=fields["year"], month=fields["month"]))
        )
    if fields.get("hour") == 24 and not any(fields.get(name) for name in m.FIELDS[4:]):
        fields.update(hour=0, later=timedelta(days=1))
    return fields


def _write_pattern(parts: list[layout.Part], moment: m.Moment) -> str:
    for letters, _ in parts:
        has = layout.FIELD_OF[letters[0]] in moment.fields if letters[:1] in layout.FIELD_OF else moment.zoned
        if letters and (not has or type(moment) is m.Instant):
            throw("DateTimeException", f"a {type(moment).__name__} has no field for `{letters}`")
    return "".join(layout.write(letters, moment.at) if letters else plain for letters, plain in parts)


def _of_pattern(pattern: str, locale: Locale | None = None) -> DateTimeFormatter:
    parts = layout.split(pattern, locale)
    adjacent = pairwise(parts)
    if any(len(one) == 1 and layout.is_numeric(one) and layout.is_numeric(other) for (one, _), (other, _) in adjacent):
        return DateTimeFormatter(lambda _: unsupported(f"reading with `{pattern}`"), partial(_write_pattern, parts))
    return DateTimeFormatter(partial(_read_pattern, parts), partial(_write_pattern, parts))


def _write_iso(date: str, clock: bool, offset: bool, moment: m.Moment) -> str:
    text = _of_pattern(date + "HH:mm:ss" * clock).write(moment)
    fraction = f".{moment.at.microsecond:06}".rstrip("0").rstrip(".") if clock else ""
    return text + fraction + (_of_pattern("XXX").write(moment) if offset else "")


def _iso(pattern: str, date: str = "", clock: bool = False, offset: bool = False, local: bool = False) -> Any:
    def write(moment: m.Moment) -> str:
        if local and moment.zoned:
            unsupported("this formatter on a time with a zone")
        return _write_iso(date, clock, offset, moment)

    return DateTimeFormatter(partial(_read_iso, pattern), write)


def _with_zone(formatter: DateTimeFormatter, zone: m.Zone) -> DateTimeFormatter:
    def write(moment: m.Moment) -> str:
        if not moment.zoned:
            unsupported("withZone() on a time with no zone")
        return formatter.write_unzoned(m.seen_in(moment, zone, m.ZonedDateTime))

    made = DateTimeFormatter(lambda _: unsupported("reading with withZone()"), write)
    made.write_unzoned = formatter.write_unzoned
    return made


def _unreadable(text: str) -> NoReturn:
    throw("DateTimeParseException", f"the text `{text[:60]}` does not fit the date's format")


def _parse(kind: type[m.Moment], text: str | None, formatter: DateTimeFormatter | None = None) -> Any:
    if text is None:
        throw("NullPointerException", "text", exact=True)
    needed = {*kind.fields} - set(m.FIELDS[4:]) | ({"zone"} if kind.zoned else set())
    try:
        fields = formatter.read(text) if formatter else _read_iso(_DEFAULTS[kind], text)
        if not fields or not needed <= set(fields):
            _unreadable(text)
        at = m.checked(m.BLANK, **{name: fields[name] for name in m.FIELDS if name in fields})
    except Thrown:
        _unreadable(text)
    moment = kind(at + fields.get("later", timedelta()), fields.get("zone", m.UTC))
    return m.seen_in(moment, fields["region"], kind) if "region" in fields and kind is m.ZonedDateTime else moment


_DEFAULTS: dict[type, str] = {
    m.YearMonth: _MONTH,
    m.LocalDate: _DATE,
    m.LocalTime: _TIME,
    m.LocalDateTime: f"{_DATE}T{_TIME}",
    m.OffsetDateTime: f"{_DATE}T{_TIME}{_OFFSET}",
    m.ZonedDateTime: f"{_DATE}T{_TIME}{_OFFSET}{_REGION}",
    m.Instant: rf"{_DATE}T(?=\d\d:\d\d:){_TIME}{_OFFSET}",
}
_DAY, _DAY_T = "yyyy-MM-dd", "yyyy-MM-dd'T'"

define(
    declare(
        "java.time.format.DateTimeFormatter",
        DateTimeFormatter,
        BASIC_ISO_DATE=_iso(_DATE.replace("-", ""), "yyyyMMdd", local=True),
        ISO_DATE=_iso(f"{_DATE}{_OFFSET}?", _DAY, local=True),
        ISO_LOCAL_DATE=_iso(_DATE, _DAY),
        ISO_LOCAL_TIME=_iso(_TIME, clock=True),
        ISO_DATE_TIME=_iso(f"{_DATE}T{_TIME}(?:{_OFFSET}{_REGION})?", _DAY_T, clock=True, local=True),
        ISO_LOCAL_DATE_TIME=_iso(_DEFAULTS[m.LocalDateTime], _DAY_T, clock=True),
        ISO_OFFSET_DATE_TIME=_iso(_DEFAULTS[m.OffsetDateTime], _DAY_T, clock=True, offset=True),
    ),
    {"ofPattern(String, Locale=)": _of_pattern},
)
define(
    DateTimeFormatter,
    {"format(Temporal)": lambda formatter, moment: formatter.write(moment), "withZone(ZoneId)": _with_zone},
)
for _kind, _class in CLASSES.items():
    define(_class, {"parse(String?)": partial(_parse, _kind)})
    if _kind is not m.Instant:
        define(_class, {"parse(String?, DateTimeFormatter)": partial(_parse, _kind)})
        define(_kind, {"format(DateTimeFormatter)": lambda moment, formatter: formatter.write(moment)})
