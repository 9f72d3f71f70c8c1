"""Puts a database session in the job's time zone, so that `current_date` and casts mean the workflow's day."""

from datetime import datetime
from typing import Any

from powerdag_airflow.core.job_context import NodeLog
from powerdag_airflow.core.schedules import zone_named


def set_zone(cursor: Any, dialect: str, name: str, log: NodeLog) -> None:
    """Only PostgreSQL and MySQL are set. Other databases keep their connection's zone."""
    zone = zone_named(name)
    if dialect == "postgres":
        # LOCAL, since a pooler may hand the session to someone else after our transaction.
        cursor.execute("SET LOCAL TIME ZONE %s", [name])
    elif dialect == "mysql":
        cursor.execute("SELECT CONVERT_TZ(NOW(), '+00:00', %s) IS NULL AS unknown", [name])
        (row,) = cursor.fetchall()
        if row["unknown"] if isinstance(row, dict) else row[0]:
            offset = datetime.now(zone).isoformat()[-6:]
            log.info("MySQL's time zone tables lack %s, so the session has its present offset, %s", name, offset)
            name = offset
        cursor.execute("SET time_zone = %s", [name])
