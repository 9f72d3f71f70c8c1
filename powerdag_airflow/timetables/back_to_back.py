"""Schedules whose next run follows from the end of the last. Every Airflow process imports this with the plugin."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

if TYPE_CHECKING:
    from powerdag_airflow.core.schedules import Schedule

_BETWEEN_STARTS = timedelta(seconds=30)
"""Of the runs that watch a beat, so that one which cannot start does not fail many times a minute."""


class BackToBackTimetable(Timetable):
    """FIXED_DELAY, and a beat that a Java worker keeps under one long run. See docs/schedules.md.

    While a run is under way there is no next one. internals/back_to_back.py asks again when it has ended.

    :param beat: set if a worker keeps the beat. It is a digest of the job, so that a change makes a new DAG version.
    """

    def __init__(self, schedule: Schedule, dag_id: str, beat: str = "") -> None:
        self.schedule, self.dag_id, self.beat = schedule, dag_id, beat
        self.description = schedule.description + (", kept by a Java worker" if beat else "")

    @property
    def summary(self) -> str:
        return self.schedule.summary

    def serialize(self) -> dict[str, Any]:
        return {"schedule": asdict(self.schedule), "dag_id": self.dag_id, "beat": self.beat}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> BackToBackTimetable:
        from powerdag_airflow.core.schedules import Schedule

        return cls(Schedule(**data["schedule"]), data["dag_id"], data["beat"])

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def generate_run_id(self, *, run_type: Any, run_after: pendulum.DateTime, **more: Any) -> str:
        from powerdag_airflow.core.schedules import beats

        if self.beat and run_type == "scheduled":
            return beats.RUN_PREFIX + run_after.isoformat()
        return super().generate_run_id(run_type=run_type, run_after=run_after, **more)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        from powerdag_airflow.internals import slots

        life_start, life_end = self.schedule.life
        not_before = [datetime.now(timezone.utc), life_start, restriction.earliest or life_start]
        if last := last_automated_data_interval and last_automated_data_interval.end:
            ended = slots.end_of_run(self.dag_id, last)
            if ended is None:
                return None
            delay = timedelta(milliseconds=int(self.schedule.expression))
            not_before.append(last + _BETWEEN_STARTS if self.beat else ended + delay)
        slot = max(not_before)
        if slot > min(life_end, restriction.latest or life_end):
            return None
        return DagRunInfo.exact(pendulum.instance(slot).in_timezone("UTC"))
