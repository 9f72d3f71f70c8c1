"""Alarms, as Airflow notifiers. docs/alarms.md describes them."""

from powerdag_airflow.notifications.callbacks import attach

__all__ = ["attach"]
