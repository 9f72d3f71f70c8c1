"""The values of java.time. Each holds a datetime, in which the fields that it lacks are fixed."""

import re
from calendar import monthrange
from collections.abc import Hashable
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from powerdag_airflow.core.decisions.groovy.runtime.classes import declare_enum
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import TIMEZONE, Constant, Object

FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
BLANK = datetime(2000, 1, 1)
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICRO = timedelta(microseconds=1)
SECOND, DAY = 10**6, 86_400 * 10**6
# The length of each unit, in microseconds or in months.
MICROS = {"MILLIS": 1000, "SECONDS": SECOND, "MINUTES": 60 * SECOND, "HOURS": 3600 * SECOND, "DAYS": DAY}
MICROS["WEEKS"] = 7 * DAY
MONTHS = {"MONTHS": 1, "YEARS": 12}


class Numbered(Constant):
    """A day of the week or a month."""


WEEKDAY = declare_enum("java.time.DayOfWeek", "MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY", Numbered)
MONTH = declare_enum(
    "java.time.Month", "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER", Numbered
)


class Zone(Object):
    def __init__(self, name: str, rules: tzinfo) -> None:
        self.name, self.rules = name, rules

    def text(self) -> str:
        return self.name

    key = text


def offset_zone(offset: timedelta | None, prefix: str = "") -> Zone:
    minutes, rest = divmod(offset or timedelta(), timedelta(minutes=1))
    if abs(minutes) > 18 * 60:
        throw("DateTimeException", "a zone's offset must be within 18 hours")
    if rest:
        unsupported("a zone's offset with seconds")
    name = f"{prefix}{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return Zone(name if minutes else prefix or "Z", timezone(timedelta(minutes=minutes)))


UTC = offset_zone(None)


def zone_named(name: str) -> Zone:
    if name in ("Z", "UTC", "GMT"):
        return Zone(name, timezone.utc)
    if found := re.fullmatch(r"(UTC|GMT|)([-+])([0-9]$|[0-9]{2})(?::?([0-5][0-9]))?", name):
        return offset_zone(timedelta(hours=int(found[3]), minutes=int(found[4] or 0)) * int(f"{found[2]}1"), found[1])
    try:
        return Zone(name, ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        throw("DateTimeException", f"the time zone `{name[:60]}` is unknown")


def default_zone() -> Zone:
    if name := TIMEZONE.get():
        return zone_named(name)
    import pendulum  # Slow to import, and needed only here.

    return zone_named(pendulum.now().timezone_name or "UTC")


def micros_of(at: datetime) -> int:
    """Since 1970. A local time counts as UTC."""
    return ((at if at.tzinfo else at.replace(tzinfo=timezone.utc)) - EPOCH) // MICRO


def at_micros(micros: int, zone: Zone) -> datetime:
    return (EPOCH + micros * MICRO).astimezone(zone.rules)


def month_length(at: datetime) -> int:
    return monthrange(at.year, at.month)[1]


def day_of_year(at: datetime) -> int:
    return at.timetuple().tm_yday


def checked(base: datetime, **fields: Any) -> datetime:
    if not 1 <= fields.get("year", 1) <= 9999:
        unsupported("a year outside 1 to 9999")
    try:
        return base.replace(**fields)
    except ValueError as error:
        throw("DateTimeException", str(error))


def add_months(at: datetime, months: int) -> datetime:
    year, month = divmod(at.year * 12 + at.month - 1 + months, 12)
    first = checked(at, year=year, month=month + 1, day=1)
    return first.replace(day=min(at.day, month_length(first)))


def _fraction(at: datetime) -> str:
    return f".{at.microsecond:06}".removesuffix("000") if at.microsecond else ""


def clock_text(at: datetime, seconds: bool = False) -> str:
    return f"{at:%H:%M:%S}{_fraction(at)}" if seconds or at.second or at.microsecond else f"{at:%H:%M}"


class Moment(Object):
    fields: tuple[str, ...] = FIELDS
    zoned = False

    def __init__(self, at: datetime, zone: Zone = UTC) -> None:
        """`at` is the time on the clocks of `zone`."""
        self.zone = zone
        self.at = BLANK.replace(**{name: getattr(at, name) for name in self.fields})
        if self.zoned:
            # A time that the clocks skip moves forward, as in Java.
            self.at = at_micros(micros_of(at.replace(tzinfo=zone.rules)), zone)

    def moved(self, at: datetime) -> Any:
        """Of a time that the clocks show twice, Java takes the one with the offset that it had."""
        fold = self.zoned and at.replace(tzinfo=self.zone.rules, fold=1).utcoffset() == self.at.utcoffset()
        early, late = (type(self)(at.replace(fold=side), self.zone) for side in (0, 1))
        return late if fold and late.order() > early.order() else early

    def key(self) -> Hashable:
        return type(self).__name__, self.order()

    def order(self) -> Any:
        return micros_of(self.at), self.at.replace(tzinfo=None), self.zone.name if self.zoned else ""

    def text(self) -> str:
        return f"{self.at.date()}T{clock_text(self.at)}"


class LocalDateTime(Moment): ...


class LocalDate(Moment):
    fields = FIELDS[:3]

    def text(self) -> str:
        return str(self.at.date())


class YearMonth(Moment):
    fields = FIELDS[:2]

    def text(self) -> str:
        return str(self.at.date())[:7]


class LocalTime(Moment):
    fields = FIELDS[3:]

    def text(self) -> str:
        return clock_text(self.at)


class ZonedDateTime(Moment):
    zoned = True

    def text(self) -> str:
        offset = offset_zone(self.at.utcoffset()).name
        return super().text() + offset + (f"[{self.zone.name}]" if self.zone.name != offset else "")


class OffsetDateTime(ZonedDateTime):
    def __init__(self, at: datetime, zone: Zone = UTC) -> None:
        super().__init__(at, offset_zone(at.replace(tzinfo=zone.rules).utcoffset()))


class Instant(Moment):
    zoned = True

    def __init__(self, at: datetime, zone: Zone = UTC) -> None:
        super().__init__(at.replace(tzinfo=zone.rules).astimezone(timezone.utc))

    def text(self) -> str:
        return f"{self.at.date()}T{clock_text(self.at, seconds=True)}Z"


ZONED = (ZonedDateTime, OffsetDateTime)
DATED = (LocalDate, LocalDateTime, *ZONED)
TIMED = (LocalTime, LocalDateTime, *ZONED)
MOMENTS = (LocalDate, YearMonth, Instant, *TIMED)


def seen_in(moment: Moment, zone: Zone, kind: type[Moment]) -> Any:
    """The same instant on the clocks of another zone."""
    return kind(moment.at.astimezone(zone.rules), zone)


def converted(moment: Moment, kind: type[Moment]) -> Any:
    """Java's `from`, which drops fields and never invents one."""
    lacks = not set(kind.fields) <= set(moment.fields) or (kind.zoned and not moment.zoned)
    if lacks or (type(moment) is Instant and kind is not Instant):
        throw("DateTimeException", f"a {type(moment).__name__} is not enough to make a {kind.__name__}")
    return kind(moment.at, moment.zone)
