"""Reads a cron expression: Quartz's six or seven fields as cron-utils 9.2 does, or Unix's five."""

import re
from dataclasses import dataclass, replace

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.schedules.cron import (
    Cron,
    DayRule,
    Last,
    NearWorkday,
    NthWeekday,
    OnDays,
    OnWeekdays,
    Pattern,
)

MAX_CHARS = 2_000
MAX_ALTERNATIVES = 32

_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?|(?=/))(?:/(?P<step>\d+))?", re.ASCII)
_LAST_DAY = re.compile(r"L(?:-(?P<before>\d+))?(?P<workday>W)?", re.ASCII)
_NEAR_WORKDAY = re.compile(r"(\d+)W", re.ASCII)
_NTH_WEEKDAY = re.compile(r"(?P<day>\d+|[A-Z]{3})(?:L|#(?P<nth>\d+))", re.ASCII)


@dataclass(frozen=True)
class Field:
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    period: int | None = None
    """The length of its cycle, where two values mean the same: 7 for Unix's weekdays 0 to 7."""

    def value(self, text: str) -> int:
        if text in self.names:
            return self.low + self.names.index(text)
        if text.isdecimal() and self.low <= int(text) <= self.high:
            return int(text)
        names = f" or {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise BadInput(f'the {self.name} "{text}" should be {self.low} to {self.high}{names}')

    @property
    def cycle(self) -> int:
        return self.period or self.high - self.low + 1

    def values(self, first: int, last: int, step: int) -> list[int]:
        """Those of a range, which wraps around if it starts after its end."""
        end = last + self.cycle if first > last else last
        return [self.low + (value - self.low) % self.cycle for value in range(first, end + 1, step)]


_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
SECOND = Field("second", 0, 59)
MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of the month", 1, 31)
MONTH = Field("month", 1, 12, _MONTHS)
WEEKDAY = Field("day of the week", 1, 7, _DAYS)
UNIX_WEEKDAY = replace(WEEKDAY, low=0, period=7)  # 0 and 7 are both Sunday.
YEAR = Field("year", 1970, 2099)
QUARTZ_FIELDS = (SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR)


def parse(expression: str) -> Cron:
    """Raises BadInput, naming the field at fault."""
    if len(expression) > MAX_CHARS:
        raise BadInput(f"the cron expression has {len(expression):,} characters, over the limit of {MAX_CHARS:,}")
    try:
        if odd := next((char for char in expression if not char.isascii() and not char.isspace()), None):
            raise BadInput(f'"{odd}" (U+{ord(odd):04X}) is not ASCII; type it again with a Latin keyboard layout')
        alternatives = [fields for part in expression.upper().split("||") for fields in _alternatives(part.split())]
        if len(alternatives) > MAX_ALTERNATIVES:
            raise BadInput(f"it has {len(alternatives)} alternatives, over the limit of {MAX_ALTERNATIVES}")
        reader = _Reader()
        return Cron(tuple(reader.pattern(fields) for fields in alternatives), tuple(dict.fromkeys(reader.warnings)))
    except BadInput as error:
        raise BadInput(f'cron expression "{" ".join(expression.split())}": {error}') from None


def _alternatives(fields: list[str]) -> list[list[str]]:
    """Spells out cron-utils' short form: `0 0|30 9|17 * * ?` is 09:00 and 17:30."""
    choices = [field.split("|") for field in fields]
    counts = {len(choice) for choice in choices} - {1}
    if len(counts) > 1:
        raise BadInput('the fields that hold "|" should each have the same number of parts')
    return [[choice[index % len(choice)] for choice in choices] for index in range(max(counts, default=1))]


class _Reader:
    def __init__(self) -> None:
        self.unix = False
        self.warnings: list[str] = []

    def pattern(self, fields: list[str]) -> Pattern:
        if not 5 <= len(fields) <= 7:
            raise BadInput(
                f"it has {len(fields)} field{'s' * (len(fields) != 1)}; write Quartz's six or seven "
                "(second minute hour day month weekday [year]) or Unix's five (minute hour day month weekday)"
            )
        self.unix = len(fields) == 5
        if self.unix and "?" in fields:
            raise BadInput('it has five fields, like Unix, and a "?", like Quartz; add the missing field or write "*"')
        second, minute, hour, day, month, weekday, year = [*["0"] * self.unix, *fields, "*"][:7]
        if day == weekday == "?":
            raise BadInput('both the day of the month and the day of the week are "?"; make one of them "*"')
        return Pattern(
            seconds=self.values(SECOND, second),
            minutes=self.values(MINUTE, minute),
            hours=self.values(HOUR, hour),
            days=self.days(day),
            months=self.values(MONTH, month),
            weekdays=tuple(self.weekdays(term) for term in ("*" if weekday == "?" else weekday).split(",")),
            years=self.values(YEAR, year),
            either_day=self.unix and not day.startswith("*") and not weekday.startswith("*"),
        )

    def values(self, field: Field, text: str) -> tuple[int, ...]:
        return tuple(sorted({value for term in text.split(",") for value in self.term(field, term)}))

    def term(self, field: Field, text: str) -> list[int]:
        found = _TERM.fullmatch(text)
        if not found:
            raise BadInput(f'the {field.name} "{text}" should be a value, a range such as 1-5, a step such as */2 or *')
        step = int(found["step"] or 1)
        if not 1 <= step <= field.cycle:
            raise BadInput(f'the step of the {field.name} "{text}" should be 1 to {field.cycle}')
        first = field.value(found["first"]) if found["first"] else field.low
        single = found["first"] and not found["step"]
        last = field.value(found["last"]) if found["last"] else first if single else field.high
        if first > last:
            if field is YEAR:
                raise BadInput(f'the years "{text}" should start with the earlier one')
            if not self.unix and (field is not WEEKDAY or found["step"]):
                self.warnings.append(
                    f'the {field.name} "{text}" wraps around: it fires on the whole range here, as in Quartz, '
                    "while PowerJob leaves out all of it or all but its first value"
                )
        return field.values(first, last, step)

    def days(self, text: str) -> DayRule:
        if found := _LAST_DAY.fullmatch(text):
            before = int(found["before"] or 0)
            if before >= DAY.high:
                raise BadInput(f'the {DAY.name} "{text}" lies before the first of every month')
            return Last(before, workday=bool(found["workday"]))
        if found := _NEAR_WORKDAY.fullmatch(text):
            return NearWorkday(DAY.value(found[1]))
        if "," in text and ("L" in text or "W" in text):
            raise BadInput(
                f'the {DAY.name} "{text}" has L or W in a list, where PowerJob ignores the letter; '
                'remove it, or join two expressions, as in "0 0 9 1 * ? || 0 0 9 L * ?"'
            )
        return OnDays(self.values(DAY, "*" if text == "?" else text))

    def weekdays(self, text: str) -> DayRule:
        field = UNIX_WEEKDAY if self.unix else WEEKDAY

        def from_monday(value: int) -> int:
            return (value - field.low - 1) % 7

        if found := _NTH_WEEKDAY.fullmatch(text):
            nth = int(found["nth"]) if found["nth"] else None
            if nth is not None and not 1 <= nth <= 5:
                raise BadInput(f'the number after # in "{text}" should be 1 to 5')
            return NthWeekday(from_monday(field.value(found["day"])), nth)
        return OnWeekdays(tuple(from_monday(value) for value in self.term(field, "SAT" if text == "L" else text)))
