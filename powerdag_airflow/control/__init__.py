"""Reading and operating Airflow runs, for the command and the REST API. It uses the database, so no task may."""

from powerdag_airflow.control.operating import mark_success, related_dags, retry, start, stop
from powerdag_airflow.control.reading import dag_ids, outline, report, reports

__all__ = ["dag_ids", "mark_success", "outline", "related_dags", "report", "reports", "retry", "start", "stop"]
