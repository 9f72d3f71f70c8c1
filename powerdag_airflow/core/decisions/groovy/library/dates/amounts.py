"""Lengths of time: ChronoUnit, Duration, Period and TimeUnit, and moving a moment by one."""

import re
from collections.abc import Hashable
from datetime import timedelta
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions.groovy.library.dates import moments as m
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import intdiv
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare, declare_enum
from powerdag_airflow.core.decisions.groovy.runtime.compare import sign
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Constant, Long, Object, narrowest

_CLOCK_UNITS = ("MILLIS", "SECONDS", "MINUTES", "HOURS")
_EXACT_UNITS = (*_CLOCK_UNITS, "DAYS")
UNITS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys(m.TIMED, (*m.MICROS, *m.MONTHS)),
    m.LocalDate: ("DAYS", "WEEKS", *m.MONTHS),
    m.YearMonth: tuple(m.MONTHS),
    m.LocalTime: _CLOCK_UNITS,
    m.Instant: _EXACT_UNITS,
}


class ChronoUnit(Constant):
    def text(self) -> str:
        return self.name.title()


class TimeUnit(Constant):
    @property
    def micros(self) -> int:
        return m.MICROS[self.name.replace("MILLISECONDS", "MILLIS")]


class Duration(Object):
    def __init__(self, micros: int) -> None:
        self.micros = micros if abs(micros) < 2**63 else unsupported("so long a Duration")

    def order(self) -> Any:
        return self.micros

    def key(self) -> Hashable:
        return Duration, self.micros

    def text(self) -> str:
        minutes, micros = divmod(abs(self.micros), m.MICROS["MINUTES"])
        counts = *divmod(minutes, 60), f"{micros / m.SECOND:f}".rstrip("0").rstrip(".") if micros else 0
        parts = (f"{'-' * (self.micros < 0)}{count}{unit}" for count, unit in zip(counts, "HMS", strict=True) if count)
        return f"PT{''.join(parts) or '0S'}"


class Period(Object):
    def __init__(self, years: int = 0, months: int = 0, days: int = 0) -> None:
        self.years, self.months, self.days = years, months, days

    def key(self) -> Hashable:
        return Period, self.years, self.months, self.days


def _whole(amount: int, size: int) -> Any:
    return Long(intdiv(narrowest(amount), narrowest(size)))


def _require(moment: m.Moment, unit: str) -> None:
    if unit not in UNITS[type(moment)]:
        throw("DateTimeException", f"a {type(moment).__name__} has no {unit.lower()}")


def _elapse(moment: m.Moment, micros: int) -> Any:
    zone = moment.zone if moment.zoned else m.UTC
    return type(moment)(m.at_micros(m.micros_of(moment.at) + micros, zone), zone)


def move(moment: m.Moment, amount: int, unit: str, direction: int = 1) -> Any:
    _require(moment, unit)
    amount *= direction
    if unit in m.MONTHS:
        return moment.moved(m.add_months(moment.at, amount * m.MONTHS[unit]))
    if unit in _CLOCK_UNITS:
        return _elapse(moment, amount * m.MICROS[unit])
    return moment.moved(moment.at + amount * m.MICROS[unit] * m.MICRO)


def _move_by_duration(moment: m.Moment, duration: Duration, direction: int) -> Any:
    if duration.micros:
        _require(moment, "SECONDS")
    return _elapse(moment, duration.micros * direction)


def _move_by_period(moment: m.Moment, period: Period, direction: int) -> Any:
    for amount, unit in ((period.years * 12 + period.months, "MONTHS"), (period.days, "DAYS")):
        moment = move(moment, amount, unit, direction) if amount else moment
    return moment


def _micros_between(start: m.Moment, end: m.Moment) -> int:
    return m.micros_of(m.converted(end, type(start)).at) - m.micros_of(start.at)


def _between(start: m.Moment, end: m.Moment, unit: str) -> Any:
    _require(start, unit)
    if unit in _CLOCK_UNITS:
        return _whole(_micros_between(start, end), m.MICROS[unit])
    last = m.converted(end, type(start)).at
    first, last = start.at, last.astimezone(start.zone.rules) if start.zoned else last
    first, last = first.replace(tzinfo=None), last.replace(tzinfo=None)
    if unit in m.MICROS:
        return _whole((last - first) // m.MICRO, m.MICROS[unit])
    # A day that is not complete does not count.
    direction = sign(last.date(), first.date())
    if direction and sign(first.time(), last.time()) == direction:
        last -= timedelta(days=direction)
    packed = [(at.year * 12 + at.month) * 32 + at.day for at in (first, last)]
    return _whole(packed[1] - packed[0], 32 * m.MONTHS[unit])


def _duration_between(start: m.Moment, end: m.Moment) -> Duration:
    _require(start, "SECONDS")
    return Duration(_micros_between(start, end))


def _parse_duration(text: str) -> Duration:
    count = "(?:([0-9]{1,9})%s)?"
    found = re.fullmatch(f"P(?=.){count % 'D'}(?:T(?=.){count % 'H'}{count % 'M'}{count % 'S'})?", text.upper())
    if not found and re.match("[-+]?[Pp]", text):
        unsupported("reading this Duration")
    if not found:
        throw("DateTimeParseException", "Text cannot be parsed to a Duration", exact=True)
    return Duration(
        sum(int(n or 0) * m.MICROS[unit] for n, unit in zip(found.groups(), _EXACT_UNITS[:0:-1], strict=True))
    )


def _period_between(start: m.Moment, end: m.Moment) -> Period:
    months = int(_between(start, end, "MONTHS"))
    anchor = m.add_months(start.at, months)
    days = (end.at - anchor).days
    if end.at < start.at:
        days = end.at.day - start.at.day - m.month_length(end.at) * (end.at.day > start.at.day)
    years = int(_whole(months, 12))
    return Period(years, months - 12 * years, days)


def _truncate(moment: m.Moment, unit: ChronoUnit) -> Any:
    if unit.name not in _EXACT_UNITS:
        throw("DateTimeException", "the unit is too large to truncate to")
    return moment.moved(moment.at - m.micros_of(moment.at.replace(tzinfo=None)) % m.MICROS[unit.name] * m.MICRO)


def _in_unit(duration: Duration, unit: str) -> Any:
    """A Duration holds whole seconds, rounded down, and a rest."""
    micros = duration.micros if unit == "MILLIS" else duration.micros // m.SECOND * m.SECOND
    return _whole(micros, m.MICROS[unit])


def _part(duration: Duration, unit: str, size: int) -> int:
    whole = int(_in_unit(duration, unit))
    return whole - int(_whole(whole, size)) * size


def _convert(source: TimeUnit, amount: int, micros: int) -> Any:
    return _whole(amount * source.micros, micros)


declare_enum("java.time.temporal.ChronoUnit", " ".join((*m.MICROS, *m.MONTHS)), ChronoUnit)
declare_enum("java.util.concurrent.TimeUnit", "MILLISECONDS SECONDS MINUTES HOURS DAYS", TimeUnit)
_durations = declare("java.time.Duration", Duration, ZERO=Duration(0))

for _unit in _EXACT_UNITS:
    _size = m.MICROS[_unit]
    define(_durations, {f"of{_unit.title()}(long)": partial(lambda size, count: Duration(count * size), _size)})
    define(Duration, {f"to{_unit.title()}()": partial(_in_unit, unit=_unit)})
    define(TimeUnit, {f"to{_unit.title()}(long)": partial(_convert, micros=_size)})
    define(
        Duration,
        {
            f"plus{_unit.title()}(long)": lambda x, count, size=_size: Duration(x.micros + count * size),
            f"minus{_unit.title()}(long)": lambda x, count, size=_size: Duration(x.micros - count * size),
        },
    )
for _verb, _direction in (("plus", 1), ("minus", -1)):
    for _kind, _units in UNITS.items():
        for _unit in _units:
            if _unit in (("SECONDS", "MILLIS") if _kind is m.Instant else set(_units) - {"MILLIS"}):
                define(_kind, {f"{_verb}{_unit.title()}(long)": partial(move, unit=_unit, direction=_direction)})
    define(
        m.MOMENTS,
        {
            f"{_verb}(long, ChronoUnit)": lambda x, count, unit, to=_direction: move(x, count, unit.name, to),
            f"{_verb}(Duration)": partial(_move_by_duration, direction=_direction),
            f"{_verb}(Period)": partial(_move_by_period, direction=_direction),
        },
    )
define(m.MOMENTS, {"until(Temporal, ChronoUnit)": lambda start, end, unit: _between(start, end, unit.name)})
define((*m.TIMED, m.Instant), {"truncatedTo(ChronoUnit)": _truncate})
define(m.LocalDate, {"until(LocalDate)": _period_between})
define(ChronoUnit, {"between(Temporal, Temporal)": lambda unit, start, end: _between(start, end, unit.name)})
define(TimeUnit, {"convert(long, TimeUnit)": lambda unit, amount, source: _convert(source, amount, unit.micros)})
define(_durations, {"between(Temporal, Temporal)": _duration_between, "parse(String)": _parse_duration})
define(
    Duration,
    {
        "getSeconds()": partial(_in_unit, unit="SECONDS"),
        "toDaysPart()": partial(_in_unit, unit="DAYS"),
        "toHoursPart()": partial(_part, unit="HOURS", size=24),
        "toMinutesPart()": partial(_part, unit="MINUTES", size=60),
        "toSecondsPart()": partial(_part, unit="SECONDS", size=60),
        "isNegative()": lambda x: x.micros < 0,
        "isZero()": lambda x: not x.micros,
        "abs()": lambda x: Duration(abs(x.micros)),
        "plus(Duration)": lambda x, y: Duration(x.micros + y.micros),
        "minus(Duration)": lambda x, y: Duration(x.micros - y.micros),
        "multipliedBy(long)": lambda x, times: Duration(x.micros * times),
        "compareTo(Duration)": lambda x, y: (
            sign(x.micros // m.SECOND, y.micros // m.SECOND) or (x.micros - y.micros) * 1000
        ),
    },
)
define(
    declare("java.time.Period", Period),
    {
        "between(LocalDate, LocalDate)": _period_between,
        "of(int, int, int)": Period,
        "ofYears(int)": Period,
        "ofMonths(int)": lambda months: Period(months=months),
        "ofWeeks(int)": lambda weeks: Period(days=7 * weeks),
        "ofDays(int)": lambda days: Period(days=days),
    },
)
define(
    Period,
    {
        "getYears()": lambda x: x.years,
        "getMonths()": lambda x: x.months,
        "getDays()": lambda x: x.days,
        "toTotalMonths()": lambda x: Long(x.years * 12 + x.months),
        "isNegative()": lambda x: min(x.years, x.months, x.days) < 0,
        "isZero()": lambda x: not (x.years or x.months or x.days),
    },
)
