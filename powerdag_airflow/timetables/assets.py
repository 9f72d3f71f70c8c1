"""A schedule together with assets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow.timetables.assets import AssetOrTimeSchedule

if TYPE_CHECKING:
    from airflow.models.dag import DagModel
    from airflow.timetables.base import DagRunInfo


class AssetOrPowerJobTimetable(AssetOrTimeSchedule):
    """Airflow's own never asks the schedule inside it before a run, so a slot missed in a pause would fire."""

    def next_run_info_from_dag_model(self, *, dag_model: DagModel) -> DagRunInfo | None:
        return self.timetable.next_run_info_from_dag_model(dag_model=dag_model)
