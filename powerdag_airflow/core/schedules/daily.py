"""PowerJob's DAILY_TIME_INTERVAL: each fire time is the last one plus an interval, moved into a daily window."""

import re
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model.fields import AnyCase, FileModel
from powerdag_airflow.core.validation import summary

EXAMPLE = '{"interval": 30, "intervalUnit": "MINUTES", "startTimeOfDay": "09:00:00", "endTimeOfDay": "18:00:00"}'

_DAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MILLISECONDS = {"milliseconds": 1, "seconds": 1000, "minutes": 60_000, "hours": 3_600_000, "days": 86_400_000}


def _time_of_day(value: object) -> time:
    found = re.fullmatch(r"(\d\d?):(\d\d?)(?::(\d\d?))?", str(value).strip())
    if not found:
        raise ValueError("should be a time such as 09:00:00")
    return time(int(found[1]), int(found[2]), int(found[3] or 0))


class DailyInterval(FileModel):
    """Times are epoch milliseconds."""

    model_config = ConfigDict(extra="forbid")
    warnings: ClassVar[tuple[str, ...]] = ()

    interval: int
    interval_unit: Annotated[Literal["milliseconds", "seconds", "minutes", "hours", "days"], AnyCase] = "seconds"
    start_time_of_day: Annotated[time, BeforeValidator(_time_of_day)]
    end_time_of_day: Annotated[time, BeforeValidator(_time_of_day)]
    days_of_week: frozenset[Annotated[int, Field(ge=1, le=7)]] = frozenset()

    @model_validator(mode="after")
    def _usable(self) -> "DailyInterval":
        if not 1000 <= self.step <= 3660 * _MILLISECONDS["days"]:
            raise ValueError("the interval should be between one second and ten years")
        if self.end_time_of_day < self.start_time_of_day:
            raise ValueError("endTimeOfDay is before startTimeOfDay; a window cannot cross midnight")
        return self

    @cached_property
    def step(self) -> int:
        return self.interval * _MILLISECONDS[self.interval_unit]

    def __str__(self) -> str:
        every = self.interval_unit[:-1] if self.interval == 1 else f"{self.interval} {self.interval_unit}"
        days = " ".join(_DAY_NAMES[day - 1] for day in sorted(self.days_of_week))
        return f"every {every}, {self.start_time_of_day} to {self.end_time_of_day}" + (f", {days}" if days else "")

    def first_from(self, start: int, zone: ZoneInfo) -> int:
        return max(start, self._window(start, zone)[0])

    def next_after(self, after: int, zone: ZoneInfo, last: int | None = None) -> int:
        if last is None:
            # PowerJob counts from the moment of saving, which a file does not have: count from the window's opening.
            opens, closes = self._window(after + 1, zone)
            found = opens + max(0, (after - opens) // self.step + 1) * self.step
            return found if found <= closes else self._window(closes + 1, zone)[0]
        while True:
            opens, closes = self._window(last + self.step, zone)
            last = max(last + self.step, opens)
            if last > after:
                return last
            last += (min(after, closes) - last) // self.step * self.step

    def _window(self, at: int, zone: ZoneInfo) -> tuple[int, int]:
        """When the window that holds `at`, or else the next one, opens and closes."""
        day = datetime.fromtimestamp(at // 1000, zone).date()
        while True:
            if not self.days_of_week or day.isoweekday() in self.days_of_week:
                opens = _instant(day, self.start_time_of_day, zone)
                closes = max(opens, _instant(day, self.end_time_of_day, zone))
                if at <= closes:
                    return opens, closes
            day += timedelta(days=1)


def _instant(day: date, reading: time, zone: ZoneInfo) -> int:
    """Like Java's Calendar, takes the later meaning of a reading that the clock skips or repeats."""
    return max(int(datetime.combine(day, reading.replace(fold=fold), zone).timestamp()) for fold in (0, 1)) * 1000


def parse(expression: str) -> DailyInterval:
    """Raises BadInput."""
    try:
        return DailyInterval.model_validate_json(expression)
    except ValidationError as error:
        raise BadInput(f"daily time interval: {summary(error)}. One looks like {EXAMPLE}") from None
