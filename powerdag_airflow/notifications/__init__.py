"""The channels of alarms, as Airflow notifiers. docs/alarms.md describes them."""
