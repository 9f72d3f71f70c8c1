"""Date, Calendar, TimeZone and SimpleDateFormat. They are lenient: the 32nd of January is the 1st of February."""

import re
import time
from collections.abc import Hashable
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

from powerdag_airflow.core.decisions.groovy.library.dates import layout
from powerdag_airflow.core.decisions.groovy.library.dates import moments as m
from powerdag_airflow.core.decisions.groovy.library.dates.java_time import lacking
from powerdag_airflow.core.decisions.groovy.library.strings import Locale
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.compare import sign
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Long, Object

# Calendar's numbers for the fields of a datetime, in their order.
_PLAIN = {"YEAR": 1, "MONTH": 2, "DATE": 5, "HOUR_OF_DAY": 11, "MINUTE": 12, "SECOND": 13, "MILLISECOND": 14}
_FIELDS = {**_PLAIN, "DAY_OF_MONTH": 5, "DAY_OF_YEAR": 6, "DAY_OF_WEEK": 7, "AM_PM": 9, "HOUR": 10}
_PLACES = list(_PLAIN.values())
_STEPS = {10: m.MICROS["HOURS"], 11: m.MICROS["HOURS"], 12: m.MICROS["MINUTES"], 13: m.SECOND, 14: 1000}


class TimeZone(Object):
    def __init__(self, zone: m.Zone) -> None:
        self.zone = zone


class Date(Object):
    def __init__(self, millis: int | None = None) -> None:
        self.millis = time.time_ns() // 10**6 if millis is None else int(millis)

    def order(self) -> Any:
        return self.millis

    def key(self) -> Hashable:
        return type(self).__name__, self.order()

    def local(self, zone: m.Zone | None = None) -> datetime:
        return _modern(m.at_micros(self.order() * 1000, zone or m.default_zone()))


class Calendar(Date):
    """Fields that were set take effect together, when the time is next read."""

    def __init__(self, zone: TimeZone | None = None) -> None:
        super().__init__()
        self.zone = zone.zone if zone else m.default_zone()
        self.pending: list[int] = []

    def order(self) -> Any:
        if self.pending:
            self.set_millis(_millis(self.pending, self.zone))
        return self.millis

    def set_millis(self, millis: int) -> None:
        self.millis, self.pending = int(millis), []

    def get(self, field: int) -> int:
        at = self.local(self.zone)
        derived = {6: m.day_of_year(at), 7: at.isoweekday() % 7 + 1, 9: at.hour // 12, 10: at.hour % 12}
        return derived[field] if field in derived else _numbers(at)[_place(field)]

    def set(self, first: int, *values: int) -> None:
        self.pending = self.pending or _numbers(self.local(self.zone))
        self.pending[first : first + len(values)] = values

    def add(self, field: int, amount: int) -> None:
        at = self.local(self.zone)
        if field in _STEPS:
            self.millis += amount * _STEPS[field] // 1000
        elif field in (5, 6, 7):
            self.pending = _numbers(at + timedelta(days=amount))
        else:
            self.pending = _numbers(m.add_months(at, amount * (12, 1)[_place(field)]))
        self.order()

    def maximum(self, field: int) -> int:
        return m.month_length(self.local(self.zone)) if field == 5 else unsupported("this field's maximum")


def _calendar_of(*fields: int) -> Calendar:
    made = Calendar()
    made.set(0, *fields, *[0] * (len(m.FIELDS) - len(fields)))
    return made


class SimpleDateFormat(Object):
    def __init__(self, pattern: str, locale: Locale | None = None) -> None:
        self.parts, self.zone, self.lenient = layout.split(pattern, locale, also=("u",)), m.default_zone(), True
        if "uuuu" in dict(self.parts):
            unsupported("`uuuu` in a SimpleDateFormat")

    def format(self, date: Date) -> str:
        at = date.local(self.zone)
        return "".join(
            str(at.isoweekday()) if letters == "u" else layout.write(letters, at) if letters else plain
            for letters, plain in self.parts
        )

    def parse(self, text: str | None) -> Date:
        found = self._read(text if text is not None else throw("NullPointerException", "the date's text is null"))
        zone = found.pop("X", None) or found.pop("Z", self.zone)
        if "h" in found:
            found["H"] = 0 if found["h"] == 12 else found["h"]
        numbers = [found.get(letter, blank) for letter, blank in zip("yMdHmsS", (1970, 1, 1, 0, 0, 0, 0), strict=True)]
        numbers[1] -= 1
        date = Date(_millis(numbers, zone))
        if not self.lenient and (_numbers(date.local(zone)) != numbers or not 1 <= found.get("h", 1) <= 12):
            _unreadable(text)
        return date

    def _read(self, text: str) -> dict[str, Any]:
        """Whatever follows the last part is ignored."""
        found, at = {}, 0
        for (letters, plain), (following, _) in pairwise([*self.parts, ("", "")]):
            if letters in ("yy", "D"):
                unsupported(f"reading a date with `{letters}`")
            if not letters:
                step: Any = (None, at + len(plain)) if text.startswith(plain, at) else None
            elif not layout.is_numeric(letters):
                step = layout.read_word(letters, text, at) or unsupported(f"reading this text with `{letters}`")
            else:
                # A number that the next field touches has as many characters as letters.
                end = at + len(letters) if following else len(text)
                digits = re.compile(r"[ \t]*(-?\d{1,18})").match(text, at, end) if end <= len(text) else None
                step = digits and (int(digits[1]), digits.end())
            found[letters[:1]], at = step or _unreadable(text)
        return found or _unreadable(text)


def _unreadable(text: str | None) -> NoReturn:
    throw("ParseException", f'Unparseable date: "{text}"', exact=True)


def _modern(at: datetime) -> datetime:
    return at if at.year > 1900 else unsupported("a Date before 1901, for which Java has rules of its own,")


def _place(field: int) -> int:
    return _PLACES.index(field) if field in _PLACES else unsupported(f"this use of Calendar's field {field}")


def _numbers(at: datetime) -> list[int]:
    return [at.year, at.month - 1, at.day, at.hour, at.minute, at.second, at.microsecond // 1000]


def _millis(numbers: list[int], zone: m.Zone) -> int:
    year, month, day, hour, minute, second, milli = numbers
    at = m.add_months(m.checked(m.BLANK, year=year), month)
    at = _modern(at + timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second, milliseconds=milli))
    # Of a time that the clocks skip or show twice, Java takes the later reading.
    return max(m.micros_of(at.replace(tzinfo=zone.rules, fold=fold)) for fold in (0, 1)) // 1000


def _time_zone(name: str) -> TimeZone:
    if re.fullmatch(r"UTC|GMT([-+].*)?|\w+/.+", name):
        try:
            return TimeZone(m.zone_named(re.sub(r"^(GMT[-+])(\d:)", r"\g<1>0\2", name)))
        except Thrown:
            pass
    unsupported(f"the time zone `{name[:60]}`")


def _old_getter(date: Date, place: int) -> int:
    return _numbers(date.local())[place] - 1900 * (place == 0)


define(
    declare("java.util.TimeZone", TimeZone),
    {"getTimeZone(String)": _time_zone, "getDefault()": lambda: TimeZone(m.default_zone())},
)
define(
    declare("java.util.Date", Date),
    {"new(long=)": Date, "from(Instant)": lambda instant: Date(m.micros_of(instant.at) // 1000)},
)
define(
    declare(
        "java.util.Calendar",
        Calendar,
        **_FIELDS,  # type: ignore[arg-type]
        **{name: month.ordinal for name, month in m.MONTH.constants.items()},
        **{name: (day.ordinal + 1) % 7 + 1 for name, day in m.WEEKDAY.constants.items()},
        AM=0,
        PM=1,
    ),
    {
        "getInstance(TimeZone=, Locale=)": lambda zone=None, locale=None: Calendar(zone),
        "getInstance(Locale)": lambda locale: Calendar(),
    },
)
define(
    declare("java.util.GregorianCalendar", test=lambda value: type(value) is Calendar),
    {
        "new(TimeZone=)": Calendar,
        "new(int, int, int)": _calendar_of,
        "new(int, int, int, int, int, int=)": _calendar_of,
    },
)
for _kind in (Date, Calendar):
    define(
        _kind,
        {
            f"before({_kind.__name__})": lambda x, y: x.order() < y.order(),
            f"after({_kind.__name__})": lambda x, y: x.order() > y.order(),
            f"compareTo({_kind.__name__})": lambda x, y: sign(x.order(), y.order()),
            "toInstant()": lambda x: m.Instant(m.at_micros(x.order() * 1000, m.UTC)),
            "plus minus(Object)": lacking,
            "format(String, TimeZone=)": lacking,
            "getAt(int)": lacking,
        },
    )
for _index, _name in enumerate(("Year", "Month", "Date", "Hours", "Minutes", "Seconds")):
    define(Date, {f"get{_name}()": partial(_old_getter, place=_index)})
define(Date, {"getTime()": lambda x: Long(x.millis), "getDay()": lambda x: x.local().isoweekday() % 7})
define(
    Calendar,
    {
        "get(int)": Calendar.get,
        "set(int, int)": lambda x, field, value: x.set(_place(field), value),
        "set(int, int, int, int=, int=, int=)": lambda x, *values: x.set(0, *values),
        "add(int, int)": Calendar.add,
        "getActualMaximum(int)": Calendar.maximum,
        "getTime()": lambda x: Date(x.order()),
        "getTimeInMillis()": lambda x: Long(x.order()),
        "setTime(Date)": lambda x, date: x.set_millis(date.millis),
        "setTimeInMillis(long)": Calendar.set_millis,
    },
)
define(declare("java.text.SimpleDateFormat", SimpleDateFormat), {"new(String, Locale=)": SimpleDateFormat})
define(
    SimpleDateFormat,
    {
        "format(Date)": SimpleDateFormat.format,
        "format(long)": lambda x, millis: x.format(Date(millis)),
        "parse(String?)": SimpleDateFormat.parse,
        "setLenient(Boolean)": lambda x, lenient: setattr(x, "lenient", lenient),
        "setTimeZone(TimeZone)": lambda x, zone: setattr(x, "zone", zone.zone),
    },
)
