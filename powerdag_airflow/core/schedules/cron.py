"""Finds the times that a parsed cron expression matches, on a clock that may be put forward or back."""

from bisect import bisect_left
from calendar import SATURDAY, SUNDAY, monthrange
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Protocol
from zoneinfo import ZoneInfo

_SECOND = timedelta(seconds=1)
_REPEAT_WITHIN = 2 * 3600


class DayRule(Protocol):
    def days(self, first: int, length: int) -> Iterable[int]:
        """Its days in a month of `length` days that opens on weekday `first`, where Monday is 0."""


@dataclass(frozen=True)
class OnDays:
    values: tuple[int, ...]

    def days(self, first: int, length: int) -> Iterable[int]:
        return (day for day in self.values if day <= length)


@dataclass(frozen=True)
class OnWeekdays:
    values: tuple[int, ...]

    def days(self, first: int, length: int) -> Iterable[int]:
        return (day for weekday in self.values for day in range(1 + (weekday - first) % 7, length + 1, 7))


@dataclass(frozen=True)
class NthWeekday:
    """`6#3`, or `6L` where `nth` is None."""

    weekday: int
    nth: int | None

    def days(self, first: int, length: int) -> Iterable[int]:
        days = list(OnWeekdays((self.weekday,)).days(first, length))
        return days[-1:] if self.nth is None else days[self.nth - 1 : self.nth]


@dataclass(frozen=True)
class NearWorkday:
    """`15W`. On a Sunday that ends the month it stays put, as in cron-utils."""

    day: int

    def days(self, first: int, length: int) -> Iterable[int]:
        if not 1 <= self.day <= length:
            return ()
        weekday = (first + self.day - 1) % 7
        if weekday == SATURDAY:
            return (self.day - 1 or 3,)
        return (self.day + (weekday == SUNDAY and self.day < length),)


@dataclass(frozen=True)
class Last:
    """`L`, `L-3`, `LW` and `L-3W`."""

    before: int
    workday: bool

    def days(self, first: int, length: int) -> Iterable[int]:
        day = length - self.before
        if not self.workday:
            return (day,) if day >= 1 else ()
        if day == length and (first + day - 1) % 7 == SUNDAY:
            return (day - 2,)
        return NearWorkday(day).days(first, length)


@dataclass(frozen=True)
class Pattern:
    """One set of fields, each in rising order."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: DayRule
    months: tuple[int, ...]
    weekdays: tuple[DayRule, ...]
    years: tuple[int, ...]
    either_day: bool
    """Unix fires on a day that either day field names; cron-utils needs both."""

    def next_after(self, after: int, zone: ZoneInfo) -> int | None:
        """The first fire time after an epoch second.

        In an hour that the clock repeats, cron-utils fires again, unless that would be the hour's only fire time
        and the next is two hours or more away. Its answer varies with the time it starts from; ours does not.
        """
        found = self._match_after(after, zone)
        if found is None or not (local := datetime.fromtimestamp(found, zone)).fold:
            return found
        first_pass = int(local.replace(fold=0).timestamp())
        following = self._match_after(found, zone)
        alone = self._match_after(first_pass, zone) == found
        return following if alone and (following is None or following - found >= _REPEAT_WITHIN) else found

    def _match_after(self, after: int, zone: ZoneInfo) -> int | None:
        local = datetime.fromtimestamp(after, zone)
        ahead = next((at for _, both in self._readings(local + _SECOND, zone) for at in both if at > after), None)
        put_back = int(local.replace(fold=1).timestamp()) - after
        if put_back and (ahead is None or ahead - after > put_back or _offset(ahead, zone) != local.utcoffset()):
            # The clock is about to be put back, so readings that have passed come round again.
            for wall, (early, late) in self._readings(local - timedelta(seconds=put_back), zone):
                if wall > local:
                    break
                if late > early:
                    return late if ahead is None else min(late, ahead)
        return ahead

    def _readings(self, start: datetime, zone: ZoneInfo) -> Iterator[tuple[datetime, tuple[int, int]]]:
        """Matching clock readings from `start` on, each with the first and last instant at which the clock shows it."""
        for day in self._dates(start.date()):
            for hour, minute, seconds in self._minutes(start.time() if day == start.date() else time.min):
                for second in seconds:
                    wall = datetime.combine(day, time(hour, minute, second), zone)
                    early, late = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
                    if early > late:  # The clock jumps over this minute.
                        break
                    yield wall, (early, late)

    def _dates(self, start: date) -> Iterator[date]:
        for year in _from(self.years, start.year):
            for month in _from(self.months, start.month if year == start.year else 1):
                shape = monthrange(year, month)
                days = set(self.days.days(*shape))
                weekdays = {day for rule in self.weekdays for day in rule.days(*shape)}
                for day in sorted(days | weekdays if self.either_day else days & weekdays):
                    if (found := date(year, month, day)) >= start:
                        yield found

    def _minutes(self, start: time) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        for hour in _from(self.hours, start.hour):
            for minute in _from(self.minutes, start.minute if hour == start.hour else 0):
                opening = (hour, minute) == (start.hour, start.minute)
                yield hour, minute, _from(self.seconds, start.second if opening else 0)


@dataclass(frozen=True)
class Cron:
    """A whole expression: one pattern, or several joined by `||`. Times are epoch milliseconds."""

    patterns: tuple[Pattern, ...]
    warnings: tuple[str, ...] = ()

    def first_from(self, start: int, zone: ZoneInfo) -> int | None:
        # A start of 11:00:00.5 is shown as 11:00:00, so we fire at 11:00:00. PowerJob does not.
        return self.next_after(start - 1000, zone)

    def next_after(self, after: int, zone: ZoneInfo, last: int | None = None) -> int | None:
        found = (pattern.next_after(after // 1000, zone) for pattern in self.patterns)
        return min((second * 1000 for second in found if second is not None), default=None)


def _from(values: tuple[int, ...], lowest: int) -> tuple[int, ...]:
    return values[bisect_left(values, lowest) :]


def _offset(instant: int, zone: ZoneInfo) -> timedelta | None:
    return datetime.fromtimestamp(instant, zone).utcoffset()
