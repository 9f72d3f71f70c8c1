"""Year and MonthDay, with which scripts ask after a year's length or a yearly holiday."""

from calendar import isleap
from collections.abc import Hashable
from datetime import datetime
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions.groovy.library.dates import moments as m
from powerdag_airflow.core.decisions.groovy.library.dates.java_time import lacking, now
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Object


class PartialDate(Object):
    def __init__(self, at: datetime) -> None:
        self.at = at

    def key(self) -> Hashable:
        return type(self).__name__, self.order()


class Year(PartialDate):
    def order(self) -> Any:
        return self.at.year

    def text(self) -> str:
        return str(self.at.year)


class MonthDay(PartialDate):
    def order(self) -> Any:
        return self.at.month, self.at.day

    def text(self) -> str:
        return f"--{self.at:%m-%d}"


def _now(kind: type[PartialDate], zone: m.Zone | None = None) -> PartialDate:
    return kind(now(m.LocalDate, zone).at)


def _is_temporal(value: object) -> bool:
    return unsupported("a Year as a Temporal") if type(value) is Year else type(value) in m.MOMENTS


declare("java.time.temporal.Temporal", test=_is_temporal)
_years, _days = declare("java.time.Year", Year), declare("java.time.MonthDay", MonthDay)
for _kind, _class in ((Year, _years), (MonthDay, _days)):
    define(
        _class,
        {
            "now(ZoneId=)": partial(_now, _kind),
            **{f"from({each.__name__})": partial(lambda kind, x: kind(x.at), _kind) for each in m.DATED},
        },
    )
    define(
        _kind,
        {
            f"isBefore({_kind.__name__})": lambda x, y: x.order() < y.order(),
            f"isAfter({_kind.__name__})": lambda x, y: x.order() > y.order(),
            "plus minus(Number)": lacking,
        },
    )
define(_years, {"isLeap(long)": isleap, "of(int)": lambda year: Year(m.checked(m.BLANK, year=year))})
define(
    Year,
    {"getValue()": Year.order, "isLeap()": lambda x: isleap(x.at.year), "length()": lambda x: 365 + isleap(x.at.year)},
)
define(
    _days,
    {
        "of(int, int)": lambda month, day: MonthDay(m.checked(m.BLANK, month=month, day=day)),
        "of(Month, int)": lambda month, day: MonthDay(m.checked(m.BLANK, month=month.ordinal + 1, day=day)),
    },
)
define(MonthDay, {"getMonthValue()": lambda x: x.at.month, "getDayOfMonth()": lambda x: x.at.day})
