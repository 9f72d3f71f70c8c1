"""When a workflow fires: cron, daily time intervals and fixed periods. docs/schedules.md has the rules."""

from powerdag_airflow.core.schedules.schedule import Schedule, schedule_of, zone_named

__all__ = ["Schedule", "schedule_of", "zone_named"]
