"""Airflow's side of a schedule. Every Airflow process imports this with the plugin, so the rest is imported late."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

from powerdag_airflow.core.errors import PowerDagError

if TYPE_CHECKING:
    from airflow.models.dag import DagModel

    from powerdag_airflow.core.schedules import Schedule

_INSTANT = timedelta(milliseconds=1)
_DESCRIPTION_CHARS = 1000  # The size of Airflow's column.


class SlotMissed(PowerDagError):
    """Keeps the scheduler from creating a run. It logs this and goes on."""


class PowerJobTimetable(Timetable):
    """Starts a run at each fire time of a schedule, and one for those of an outage. See docs/schedules.md.

    :param schedule: from `schedules.schedule_of`.
    :param dag_id: the DAG that it schedules. With it, a slot that is due outlasts a new parse of the DAG.
    """

    def __init__(self, schedule: Schedule, dag_id: str | None = None) -> None:
        self.schedule = schedule
        self.dag_id = dag_id
        self.description = schedule.description[:_DESCRIPTION_CHARS]

    @property
    def summary(self) -> str:
        return self.schedule.summary

    def serialize(self) -> dict[str, Any]:
        return {"schedule": asdict(self.schedule), "dag_id": self.dag_id}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> PowerJobTimetable:
        from powerdag_airflow.core.schedules import Schedule
        from powerdag_airflow.internals import backfills

        backfills.keep_to_the_cap()  # Whatever makes a backfill reads the DAG's timetable first.
        return cls(Schedule(**data["schedule"]), data["dag_id"])

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        now = datetime.now(timezone.utc)
        last = _utc(last_automated_data_interval.end) if last_automated_data_interval else None
        floor = max(filter(None, [last, restriction.earliest and _utc(restriction.earliest) - _INSTANT]), default=None)
        slot = self.schedule.next_after(floor, last) if floor else None
        if not floor or (slot and slot <= now and not restriction.catchup):
            slot = self._waiting(floor, last, now) or self.schedule.next_after(now, last)
        if slot is None or (restriction.latest and slot > _utc(restriction.latest)):
            return None
        return _run_at(slot)

    def next_run_info_from_dag_model(self, *, dag_model: DagModel) -> DagRunInfo | None:
        """The scheduler's last question before it creates a run, for a slot that may have been stored long ago."""
        from powerdag_airflow.internals import slots

        info = super().next_run_info_from_dag_model(dag_model=dag_model)
        if info is None or not (unpaused := slots.unpaused_since_slot(dag_model)):
            return info
        following = self.schedule.next_after(_utc(unpaused), _utc(info.run_after))
        slots.replace(dag_model, _run_at(following) if following else None)
        raise SlotMissed(
            f"no run is made for {info.run_after.isoformat()}, when the DAG was paused; next is {following}"
        )

    def _waiting(self, floor: datetime | None, last: datetime | None, now: datetime) -> datetime | None:
        """A slot that has come due and that the scheduler has yet to reach, unless the schedule no longer has it."""
        from powerdag_airflow.internals import slots

        slot = slots.announced(self.dag_id) if self.dag_id else None
        if slot is None or slot > now or (floor and slot <= floor):
            return None
        return slot if self.schedule.next_after(slot - _INSTANT, last) == slot else None


def _utc(moment: datetime) -> datetime:
    """A plain datetime, whose arithmetic is exact in any zone."""
    return datetime.fromtimestamp(moment.timestamp(), timezone.utc)


def _run_at(slot: datetime) -> DagRunInfo:
    return DagRunInfo.exact(pendulum.from_timestamp(slot.timestamp()))
