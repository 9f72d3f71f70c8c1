"""When a workflow fires: cron expressions and daily time intervals. docs/schedules.md has the rules."""

from powerdag_airflow.core.schedules.schedule import Schedule, schedule_of, zone_named

__all__ = ["Schedule", "schedule_of", "zone_named"]
