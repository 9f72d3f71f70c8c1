"""What Airflow has to be told through a plugin. Every process loads this, so it imports next to nothing."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from powerdag_airflow import listeners, plugin
from powerdag_airflow.timetables.powerjob import PowerJobTimetable


class PowerDagPlugin(AirflowPlugin):
    name = "powerdag"
    timetables = [PowerJobTimetable]
    listeners = [listeners]
    fastapi_apps: list[Any] = plugin.FASTAPI_APPS
    external_views: list[Any] = plugin.EXTERNAL_VIEWS
