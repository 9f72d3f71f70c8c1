"""A workflow's schedule: an expression, the time zone that it is read in, and its life cycle."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import LifeCycle, TimeExpressionType, Workflow, standalone
from powerdag_airflow.core.schedules import cron_parser, daily, fixed, wrapping
from powerdag_airflow.core.schedules.cron import Cron

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_LATEST_TIME = (datetime(2100, 1, 2, tzinfo=timezone.utc) - _EPOCH) // _MILLISECOND  # Cron's years end with 2099.
_ZONE_LINE = '"timezone": "Asia/Shanghai"'


@dataclass(frozen=True)
class Schedule:
    """Plain values, so that it can be stored and made again. Raises BadInput where they are not usable."""

    kind: str
    """CRON, DAILY_TIME_INTERVAL, FIXED_RATE or FIXED_DELAY."""
    expression: str
    zone: str
    start: int | None = None
    end: int | None = None
    """The life cycle in epoch milliseconds, both ends included."""

    def __post_init__(self) -> None:
        _rule(self.kind, self.expression)
        zone_named(self.zone)
        for name, value in (("start", self.start), ("end", self.end)):
            if value is not None and 10**9 <= value < 10**10:
                raise BadInput(f"lifeCycle.{name} looks like seconds; it is in milliseconds, so write {value}000")
        if self.start is not None and self.end is not None and self.start > self.end:
            raise BadInput("lifeCycle.start is after lifeCycle.end")

    @property
    def warnings(self) -> tuple[str, ...]:
        """Where it fires at other times than it does in PowerJob."""
        return _rule(self.kind, self.expression).warnings

    @property
    def summary(self) -> str:
        text = self.expression if self.kind == "CRON" else str(_rule(self.kind, self.expression))
        return f"{' '.join(text.split())} ({self.zone})"

    @property
    def description(self) -> str:
        limits = (("from", self.start), ("until", self.end))
        shown = (f"{word} {self._local(at):%Y-%m-%d %H:%M:%S}" for word, at in limits if at and 0 < at < _LATEST_TIME)
        return ", ".join([self.summary, *shown])

    @property
    def life(self) -> tuple[datetime, datetime]:
        """Its first and last moment."""
        start, end = self._life()
        return _EPOCH + min(start, _LATEST_TIME + 1) * _MILLISECOND, _EPOCH + max(end, 0) * _MILLISECOND

    def next_after(self, moment: datetime, last: datetime | None = None) -> datetime | None:
        """The first fire time after an aware `moment`, or None if there is none.

        `last` is an earlier fire time, from which a daily time interval goes on counting. A fixed delay gets the
        times that it would have if its runs took no time.
        """
        rule, zone, after = _rule(self.kind, self.expression), zone_named(self.zone), max(_milliseconds(moment), 0)
        start, end = self._life()
        if max(after, start) > end:
            return None
        if isinstance(rule, fixed.Period):
            beat = max(rule.next_after(after, origin=start), start)
            return self._local(beat) if beat <= end else None
        found = rule.first_from(start, zone) if start else after
        if found is not None and found <= after:
            previous = _milliseconds(last) if last else None
            found = rule.next_after(after, zone, previous if previous and previous >= start else None)
        return self._local(found) if found is not None and found <= end else None

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """Every fire time after `moment`, in order."""
        found = self.next_after(moment)
        while found:
            yield found
            found = self.next_after(found, last=found)

    def localize(self, moment: datetime) -> datetime:
        """`moment`, taken to be on the schedule's clock if it has no offset of its own."""
        return moment if moment.tzinfo else moment.replace(tzinfo=zone_named(self.zone))

    def _life(self) -> tuple[int, int]:
        return max(self.start or 0, 0), _LATEST_TIME if self.end is None else min(self.end, _LATEST_TIME)

    def _local(self, at: int) -> datetime:
        local = (_EPOCH + at * _MILLISECOND).astimezone(zone_named(self.zone))
        # A fixed offset: Python compares times of one zone by the wall clock, which is wrong in a repeated hour.
        return local.replace(tzinfo=timezone(local.utcoffset() or timedelta()), fold=0)


def schedule_of(workflow: Workflow) -> Schedule | None:
    """The schedule that a workflow declares, enabled or not; None if it runs only when called. Raises BadInput."""
    kind = workflow.time_expression_type
    if kind in (TimeExpressionType.API, TimeExpressionType.WORKFLOW):
        return None
    if not workflow.time_expression.strip():
        raise BadInput(f'a {kind.name} schedule needs a "timeExpression"')
    if kind is TimeExpressionType.CRON and workflow.app_id is not None:
        _refuse_wrapping(workflow.time_expression)
    life = workflow.life_cycle or LifeCycle()
    zone = workflow.timezone.strip() or ("UTC" if kind.name in standalone.FREQUENT else "")  # No clock moves a period.
    start, handover = life.start, workflow.fires_here_from
    if handover and kind.name in standalone.FREQUENT and (start or 0) < handover <= (life.end or handover):
        start = handover
    return Schedule(kind.name, workflow.time_expression, zone, start, life.end)


def _refuse_wrapping(expression: str) -> None:
    """In a workflow that comes from PowerJob, there is no telling whether what it says or what it did is meant."""
    if _rule("CRON", expression).warnings:
        fired, whole = wrapping.as_powerjob_fires(expression), wrapping.spelt_out(expression)
        as_there = "" if _rule("CRON", fired).warnings else f'"{fired}" for the times at which PowerJob fired it, or '
        raise BadInput(
            f'cron expression "{expression}" has a range that wraps around, which PowerJob cuts short; '
            f'write {as_there}"{whole}" for the whole range'
        )


@lru_cache(maxsize=4096)
def _rule(kind: str, expression: str) -> Cron | daily.DailyInterval | fixed.Period:
    if kind in standalone.FREQUENT:
        return fixed.parse(kind, expression)
    return cron_parser.parse(expression) if kind == "CRON" else daily.parse(expression)


@lru_cache(maxsize=256)
def zone_named(name: str) -> ZoneInfo:
    if not name:
        raise BadInput(
            f"a scheduled workflow needs the time zone of its PowerJob server; add a line such as {_ZONE_LINE} "
            'to the workflow, or to "defaults" in powerdag.json'
        )
    try:
        if name != "localtime":  # ZoneInfo accepts this name, but it differs from machine to machine.
            return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError, ImportError, RecursionError):
        pass
    # A guess at "GMT+8" would be Etc/GMT+8, which is eight hours behind UTC.
    known = {zone.lower(): zone for zone in available_timezones() if "GMT" not in zone and zone != "localtime"}
    close = difflib.get_close_matches(name[:100].lower(), known, n=1, cutoff=0.75)
    line = f'"timezone": "{known[close[0]]}"' if close else _ZONE_LINE
    raise BadInput(f'"{name[:100]}" is not an IANA time zone; write a line such as {line}')


def _milliseconds(moment: datetime) -> int:
    return round(moment.replace(microsecond=0).timestamp()) * 1000 + moment.microsecond // 1000
