"""Making the values of java.time, and reading and changing their fields."""

import time
from calendar import isleap
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions.groovy.library.dates import moments as m
from powerdag_airflow.core.decisions.groovy.library.streams import Stream
from powerdag_airflow.core.decisions.groovy.runtime.classes import Class, declare, declare_enum
from powerdag_airflow.core.decisions.groovy.runtime.compare import sign
from powerdag_airflow.core.decisions.groovy.runtime.containers import items
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.operators import make_range
from powerdag_airflow.core.decisions.groovy.runtime.values import Constant, Long, Object


class TemporalAdjuster(Object):
    def __init__(self, adjust: Callable[[datetime], datetime]) -> None:
        self.adjust = adjust


class TemporalField(Constant):
    def text(self) -> str:
        unsupported("using a date's field as text")


_FIELDS: dict[str, Callable[[datetime], int]] = {
    "YEAR": lambda at: at.year,
    "MONTH_OF_YEAR": lambda at: at.month,
    "DAY_OF_MONTH": lambda at: at.day,
    "DAY_OF_WEEK": datetime.isoweekday,
    "DAY_OF_YEAR": m.day_of_year,
}
_ISO_FIELDS: dict[str, Callable[[datetime], int]] = {
    "QUARTER_OF_YEAR": lambda at: (at.month + 2) // 3,
    "WEEK_OF_WEEK_BASED_YEAR": lambda at: at.isocalendar().week,
}


def _numbered(owner: Class, number: int) -> Any:
    if not 1 <= number <= len(owner.constants):
        throw("DateTimeException", f"there is no {owner.simple} {number}")
    return list(owner.constants.values())[number - 1]


def _length(month: Constant, leap: bool) -> int:
    if not m.MONTH.holds(month):
        throw("MissingMethodException", "a day has no length")
    return m.month_length(datetime(2000 if leap else 2001, month.ordinal + 1, 1))


def _micros(nanos: int) -> int:
    return unsupported("a time finer than a microsecond") if nanos % 1000 else nanos // 1000


def _of(kind: type[m.Moment], *values: Any) -> Any:
    numbers = (value.ordinal + 1 if isinstance(value, Constant) else value for value in values)
    fields = dict(zip(kind.fields, numbers, strict=False))
    fields["microsecond"] = _micros(fields.get("microsecond", 0))
    return kind(m.checked(m.BLANK, **fields))


def _instant(micros: int) -> m.Instant:
    return m.Instant(m.at_micros(micros, m.UTC))


def now(kind: type[m.Moment], zone: m.Zone | None = None) -> Any:
    return m.seen_in(_instant(time.time_ns() // 1000), zone or m.default_zone(), kind)


def _with(moment: m.Moment, value: int, field: str) -> Any:
    if field not in ("year", "month"):
        return moment.moved(m.checked(moment.at, **{field: value}))
    first = m.checked(moment.at, day=1, **{field: value})
    return moment.moved(first.replace(day=min(moment.at.day, m.month_length(first))))


def _at_time(day: m.Moment, clock: m.Moment) -> m.LocalDateTime:
    return m.LocalDateTime(datetime.combine(day.at, clock.at.time()))


def _compare(left: m.Moment, right: m.Moment) -> int:
    """Dates give the difference in the first field that differs, and times only its sign."""
    if not left.zoned:
        for field in m.FIELDS[:3]:
            if difference := getattr(left.at, field) - getattr(right.at, field):
                return int(difference)
    return sign(left.order(), right.order())


def _weekday(step: int, same: bool, day: Constant) -> TemporalAdjuster:
    def adjust(at: datetime) -> datetime:
        distance = (day.ordinal - at.weekday()) * step % 7
        return at + timedelta(days=step * (distance or 7 * (not same)))

    return TemporalAdjuster(adjust)


def _in_month(day: Constant, last: bool) -> TemporalAdjuster:
    nearest = _weekday(-1 if last else 1, True, day).adjust
    return TemporalAdjuster(lambda at: nearest(at.replace(day=m.month_length(at) if last else 1)))


def _dates_until(start: m.Moment, end: m.Moment) -> Stream:
    if (days := (end.at - start.at).days) < 0:
        throw("IllegalArgumentException", "the end is before the start")
    return Stream(
        (m.LocalDate(start.at + timedelta(days=n)) for n in items(make_range(0, days, exclusive=True))), size=days
    )


def _offset_named(name: str) -> m.Zone:
    return m.zone_named(name) if name[:1] in ("+", "-", "Z") else throw("DateTimeException", "this is no offset")


def lacking(*_: object) -> None:
    throw("MissingMethodException", "PowerJob's Groovy has none of Groovy's own date methods and operators; use Java's")


CLASSES = {kind: declare(f"java.time.{kind.__name__}", kind) for kind in m.MOMENTS}
CLASSES[m.Instant].constants["EPOCH"] = _instant(0)
CLASSES[m.LocalTime].constants.update(
    MIN=_of(m.LocalTime, 0, 0), MIDNIGHT=_of(m.LocalTime, 0, 0), NOON=_of(m.LocalTime, 12, 0)
)
define(declare("java.time.ZoneId", m.Zone), {"of(String)": m.zone_named, "systemDefault()": m.default_zone})
define(
    declare("java.time.ZoneOffset", test=lambda x: type(x) is m.Zone and x.name[0] in "+-Z", UTC=m.UTC),
    {"of(String)": _offset_named, "ofHours(int)": lambda hours: m.offset_zone(timedelta(hours=hours))},
)
define(m.Zone, {"getId()": m.Zone.text})

for _kind, _class in CLASSES.items():
    _name = _kind.__name__
    define(_class, {"now(ZoneId=)": partial(now, _kind), "from(Temporal)": partial(m.converted, kind=_kind)})
    define(
        _kind,
        {
            f"isBefore({_name})": lambda x, y: m.micros_of(x.at) < m.micros_of(y.at),
            f"isAfter({_name})": lambda x, y: m.micros_of(x.at) > m.micros_of(y.at),
            f"compareTo({_name})": _compare,
            "plus minus(Number)": lacking,
            "minus(Temporal)": lacking,
            "format(String)": lacking,
            "next previous()": lacking,
        },
    )
    if _kind in m.DATED:
        define(_kind, {f"isEqual({_name})": lambda x, y: m.micros_of(x.at) == m.micros_of(y.at)})
    if _kind not in (m.Instant, m.YearMonth):
        define(_class, {"ofInstant(Instant, ZoneId)": partial(m.seen_in, kind=_kind)})
    for _field, _java in zip(m.FIELDS, ("Year", "Month", "DayOfMonth", "Hour", "Minute", "Second"), strict=False):
        if _field in _kind.fields and _kind is not m.Instant:
            _getter = "getMonthValue" if _field == "month" else f"get{_java}"
            define(_kind, {f"{_getter}()": lambda x, field=_field: getattr(x.at, field)})
            define(_kind, {f"with{_java}(int)": partial(_with, field=_field)})

for _month in ("int", "Month"):
    define(CLASSES[m.YearMonth], {f"of(int, {_month})": partial(_of, m.YearMonth)})
    define(CLASSES[m.LocalDate], {f"of(int, {_month}, int)": partial(_of, m.LocalDate)})
    define(CLASSES[m.LocalDateTime], {f"of(int, {_month}, int, int, int, int=, int=)": partial(_of, m.LocalDateTime)})
define(CLASSES[m.LocalTime], {"of(int, int, int=, int=)": partial(_of, m.LocalTime)})
define(CLASSES[m.LocalDate], {"ofEpochDay(long)": lambda days: m.LocalDate(m.EPOCH + timedelta(days=days))})
define(
    CLASSES[m.LocalDateTime],
    {
        "of(LocalDate, LocalTime)": _at_time,
        "ofEpochSecond(long, int, ZoneOffset)": lambda seconds, nanos, zone: m.seen_in(
            _instant(seconds * m.SECOND + _micros(nanos)), zone, m.LocalDateTime
        ),
    },
)
define(CLASSES[m.ZonedDateTime], {"of(LocalDateTime, ZoneId)": lambda x, zone: m.ZonedDateTime(x.at, zone)})
define(
    CLASSES[m.Instant],
    {
        "ofEpochMilli(long)": lambda millis: _instant(millis * 1000),
        "ofEpochSecond(long)": lambda seconds: _instant(seconds * m.SECOND),
    },
)
define((*m.DATED, m.YearMonth), {"getMonth()": lambda x: _numbered(m.MONTH, x.at.month)})
define(
    m.DATED,
    {
        "getDayOfWeek()": lambda x: _numbered(m.WEEKDAY, x.at.isoweekday()),
        **{
            f"get({owner})": lambda x, field: (_FIELDS | _ISO_FIELDS)[field.name](x.at)
            for owner in ("ChronoField", "IsoFields")
        },
        "getDayOfYear()": lambda x: m.day_of_year(x.at),
        "with(TemporalAdjuster)": lambda x, adjuster: x.moved(adjuster.adjust(x.at)),
        "with(DayOfWeek)": lambda x, day: x.moved(x.at + timedelta(days=day.ordinal - x.at.weekday())),
    },
)
define(
    m.TIMED,
    {
        "getNano()": lambda x: x.at.microsecond * 1000,
        "withNano(int)": lambda x, nanos: _with(x, _micros(nanos), "microsecond"),
    },
)
define(
    (m.LocalDate, m.YearMonth),
    {
        "isLeapYear()": lambda x: isleap(x.at.year),
        "lengthOfMonth()": lambda x: m.month_length(x.at),
        "lengthOfYear()": lambda x: 365 + isleap(x.at.year),
    },
)
define(
    m.YearMonth,
    {
        "atDay(int)": lambda x, day: m.LocalDate(m.checked(x.at, day=day)),
        "atEndOfMonth()": lambda x: m.LocalDate(x.at.replace(day=m.month_length(x.at))),
    },
)
define(
    m.LocalDate,
    {
        "toEpochDay()": lambda x: Long(m.micros_of(x.at) // m.DAY),
        "atStartOfDay(ZoneId=)": lambda x, zone=None: m.ZonedDateTime(x.at, zone) if zone else m.LocalDateTime(x.at),
        "datesUntil(LocalDate)": _dates_until,
        "atTime(LocalTime)": _at_time,
        "atTime(int, int, int=)": lambda x, *clock: _at_time(x, _of(m.LocalTime, *clock)),
    },
)
define(
    m.LocalTime,
    {"toSecondOfDay()": lambda x: (x.at - m.BLANK).seconds, "atDate(LocalDate)": lambda x, day: _at_time(day, x)},
)
define(
    (m.LocalDateTime, *m.ZONED),
    {"toLocalDate()": lambda x: m.LocalDate(x.at), "toLocalTime()": lambda x: m.LocalTime(x.at)},
)
define(
    m.LocalDateTime,
    {
        "atZone(ZoneId)": lambda x, zone: m.ZonedDateTime(x.at, zone),
        "atOffset(ZoneOffset)": lambda x, zone: m.OffsetDateTime(x.at, zone),
        "toInstant(ZoneOffset)": lambda x, zone: m.Instant(x.at, zone),
        "toEpochSecond(ZoneOffset)": lambda x, zone: Long(m.micros_of(m.Instant(x.at, zone).at) // m.SECOND),
    },
)
define(
    m.ZONED,
    {
        "toLocalDateTime()": lambda x: m.LocalDateTime(x.at),
        "toInstant()": lambda x: m.Instant(x.at, x.zone),
        "toEpochSecond()": lambda x: Long(m.micros_of(x.at) // m.SECOND),
        "getOffset()": lambda x: m.offset_zone(x.at.utcoffset()),
    },
)
define(
    m.ZonedDateTime,
    {"getZone()": lambda x: x.zone, "withZoneSameInstant(ZoneId)": partial(m.seen_in, kind=m.ZonedDateTime)},
)
define(
    m.OffsetDateTime,
    {
        "atZoneSameInstant(ZoneId)": partial(m.seen_in, kind=m.ZonedDateTime),
        "withOffsetSameInstant(ZoneOffset)": partial(m.seen_in, kind=m.OffsetDateTime),
    },
)
define(
    m.Instant,
    {
        "toEpochMilli()": lambda x: Long(m.micros_of(x.at) // 1000),
        "getEpochSecond()": lambda x: Long(m.micros_of(x.at) // m.SECOND),
        "atZone(ZoneId)": partial(m.seen_in, kind=m.ZonedDateTime),
        "atOffset(ZoneOffset)": partial(m.seen_in, kind=m.OffsetDateTime),
    },
)
for _class in (m.WEEKDAY, m.MONTH):
    define(_class, {"of(int)": partial(_numbered, _class)})
define(
    m.Numbered,
    {
        "length(Boolean)": _length,
        "getValue()": lambda x: x.ordinal + 1,
        "plus(long)": lambda x, count: x.family[(x.ordinal + count) % len(x.family)],
        "minus(long)": lambda x, count: x.family[(x.ordinal - count) % len(x.family)],
    },
)
declare_enum("java.time.temporal.ChronoField", " ".join(_FIELDS), TemporalField)
declare_enum("java.time.temporal.IsoFields", " ".join(_ISO_FIELDS), TemporalField)
declare("java.time.temporal.TemporalAdjuster", TemporalAdjuster)
define(
    declare("java.time.temporal.TemporalAdjusters"),
    {
        "firstDayOfMonth()": lambda: TemporalAdjuster(lambda at: at.replace(day=1)),
        "lastDayOfMonth()": lambda: TemporalAdjuster(lambda at: at.replace(day=m.month_length(at))),
        "firstDayOfNextMonth()": lambda: TemporalAdjuster(lambda at: m.add_months(at.replace(day=1), 1)),
        "firstDayOfYear()": lambda: TemporalAdjuster(lambda at: at.replace(month=1, day=1)),
        "lastDayOfYear()": lambda: TemporalAdjuster(lambda at: at.replace(month=12, day=31)),
        "firstInMonth(DayOfWeek)": partial(_in_month, last=False),
        "lastInMonth(DayOfWeek)": partial(_in_month, last=True),
        "next(DayOfWeek)": partial(_weekday, 1, False),
        "nextOrSame(DayOfWeek)": partial(_weekday, 1, True),
        "previous(DayOfWeek)": partial(_weekday, -1, False),
        "previousOrSame(DayOfWeek)": partial(_weekday, -1, True),
    },
)
