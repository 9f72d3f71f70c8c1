"""java.time, Date and Calendar, to the microsecond and for the years 1 to 9999."""

from powerdag_airflow.core.decisions.groovy.library.dates import amounts, formatter, java_time, legacy, partial_dates

__all__ = ["amounts", "formatter", "java_time", "legacy", "partial_dates"]
