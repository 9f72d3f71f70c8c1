"""Puts a database session in the job's time zone, so that `current_date` and casts mean the workflow's day."""

from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import NodeLog
from powerdag_airflow.core.schedules import zone_named

_WEEKS = range(-52, 53)
"""Around today, in which two zones are compared."""


def set_zone(cursor: Any, dialect: str, name: str, log: NodeLog) -> None:
    """Only PostgreSQL and MySQL are set. Other databases keep their connection's zone. Raises JobFailed."""
    zone = zone_named(name)
    if dialect == "postgres":
        # LOCAL, since a pooler may hand the session to someone else after our transaction.
        cursor.execute("SET LOCAL TIME ZONE %s", [name])
    elif dialect == "mysql":
        if _first_row(cursor, "SELECT CONVERT_TZ(NOW(), '+00:00', %s) IS NULL", [name])[0]:
            stand_in = _without_zone_tables(cursor, zone)
            log.info("MySQL's time zone tables lack %s, so the session has %s, which is the same", name, stand_in)
            name = stand_in
        cursor.execute("SET time_zone = %s", [name])


def _without_zone_tables(cursor: Any, zone: ZoneInfo) -> str:
    """MySQL then knows only fixed offsets, and its machine's zone."""
    now = datetime.now(zone).replace(microsecond=0)
    moments = [datetime.fromtimestamp(now.timestamp() + timedelta(weeks=week).total_seconds(), zone) for week in _WEEKS]
    if len({moment.utcoffset() for moment in moments}) == 1:
        return now.isoformat()[-6:]
    cursor.execute("SET time_zone = 'SYSTEM'")
    clocks = ", ".join(f"FROM_UNIXTIME({moment.timestamp():.0f})" for moment in moments)
    if _first_row(cursor, f"SELECT {clocks}") == [moment.replace(tzinfo=None) for moment in moments]:
        return "SYSTEM"
    raise JobFailed(
        f"MySQL does not know the time zone {zone}, whose clocks change. Load its time zone tables with "
        'mysql_tzinfo_to_sql, or give the job a "timezone" whose clocks do not, such as "UTC"'
    )


def _first_row(cursor: Any, *statement: Any) -> list[Any]:
    cursor.execute(*statement)
    (row,) = cursor.fetchall()
    return list(row.values() if isinstance(row, dict) else row)
