"""What Airflow has to be told through a plugin. Every process loads this, so it imports next to nothing."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from powerdag_airflow import listeners, plugin
from powerdag_airflow.internals import dag_processor
from powerdag_airflow.internals.middleware import TaskRequests
from powerdag_airflow.timetables.assets import AssetOrPowerJobTimetable
from powerdag_airflow.timetables.back_to_back import BackToBackTimetable
from powerdag_airflow.timetables.powerjob import PowerJobTimetable


def _before_parse() -> None:
    from powerdag_airflow.parsing import watching

    watching.watcher.look_around()


dag_processor.before_each_parse(_before_parse)


class PowerDagPlugin(AirflowPlugin):
    name = "powerdag"
    timetables = [PowerJobTimetable, BackToBackTimetable, AssetOrPowerJobTimetable]
    listeners = [listeners]
    fastapi_apps: list[Any] = plugin.FASTAPI_APPS
    fastapi_root_middlewares: list[Any] = [{"name": "powerdag", "middleware": TaskRequests}]
    external_views: list[Any] = plugin.EXTERNAL_VIEWS
