"""Every operator and sensor of the standard and common-sql providers, with arguments that make it succeed."""

import inspect
import pkgutil
import sys
from importlib import import_module

from airflow.sdk import BaseOperator

PACKAGES = [f"airflow.providers.{p}.{kind}" for p in ("standard", "common.sql") for kind in ("operators", "sensors")]


def installed():
    """Their paths, by name."""
    names = (f"{p}.{each.name}" for p in PACKAGES for each in pkgutil.iter_modules(import_module(p).__path__))
    return {
        name: f"{module.__name__}.{name}"
        for module in map(import_module, names)
        for name, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, BaseOperator) and kind.__module__ == module.__name__ and not name.startswith("_")
    }


PATHS = installed()


def operator(job_id, name, fields=None, **arguments):
    job = {"id": job_id, "processorType": "OPERATOR", "processorInfo": PATHS.get(name, name), "jobParams": arguments}
    return job | (fields or {})


REFUSED = {
    "AnalyticsOperator": "a Python job",
    "BaseBranchOperator": "a decision",
    "BaseSQLOperator": "one of its subclasses",
    "BranchDateTimeOperator": "a decision",
    "BranchDayOfWeekOperator": "a decision",
    "BranchExternalPythonOperator": "a decision",
    "BranchPythonOperator": "a decision",
    "BranchPythonVirtualenvOperator": "a decision",
    "BranchSQLOperator": "a decision",
    "ExternalTaskMarker": "a nested node",
    "HITLBranchOperator": "HITLOperator",
    "LatestOnlyOperator": "a decision",
    "ShortCircuitOperator": "a decision",
}
"""With what the error says to use."""

FILES = {
    "helpers.py": "def answer():\n    return 42\n\n\ndef is_two(value):\n    return value == 2\n",
    "count.sql": "select count(*) from sales where day = '{{ workflow_context.day }}'",
}
_DB = {"conn_id": "warehouse"}
_ANSWER = {"python_callable": "helpers:answer"}
_UNANSWERED = {"subject": "Go on?", "response_timeout": 1}
_PAST = "2020-01-01T00:00:00+00:00"
WORKING = {
    "ApprovalOperator": {**_UNANSWERED, "defaults": "Approve"},
    "AssetEventSensor": {"asset": "seeded", "after": _PAST, "poke_interval": 1},
    "BashOperator": {"bash_command": "echo {{ workflow_context.day }}"},
    "BashSensor": {"bash_command": "true"},
    "DateTimeSensor": {"target_time": _PAST},
    "DateTimeSensorAsync": {"target_time": _PAST, "start_from_trigger": True, "end_from_trigger": True},
    "DayOfWeekSensor": {"week_day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]},
    "EmptyOperator": {},
    "ExternalPythonOperator": {**_ANSWER, "python": sys.executable, "expect_airflow": False},
    "ExternalTaskSensor": {"external_dag_id": "seed", "execution_delta": "P1D", "deferrable": True, "poke_interval": 1},
    "FileSensor": {"filepath": sys.executable, "fs_conn_id": "files"},
    "GenericTransfer": {
        "sql": "select 1",
        "destination_table": "copies",
        "source_conn_id": "warehouse",
        "destination_conn_id": "warehouse",
    },
    "HITLEntryOperator": {**_UNANSWERED, "params": {"note": "none"}},
    "HITLOperator": {**_UNANSWERED, "options": ["a", "b"], "defaults": "b"},
    "PythonOperator": _ANSWER,
    "PythonSensor": _ANSWER,
    "PythonVirtualenvOperator": {**_ANSWER, "expect_airflow": False, "system_site_packages": False},
    "SQLBulkLoadOperator": {**_DB, "table": "copies", "tmp_file": "rows.tsv"},
    "SQLCheckOperator": {**_DB, "sql": "count.sql"},
    "SQLColumnCheckOperator": {**_DB, "table": "sales", "column_mapping": {"amount": {"min": {"equal_to": 3}}}},
    "SQLExecuteQueryOperator": {**_DB, "sql": "count.sql"},
    "SQLInsertRowsOperator": {**_DB, "table_name": "copies", "rows": [[2]]},
    "SQLIntervalCheckOperator": {
        **_DB,
        "table": "sales",
        "metrics_thresholds": {"count(*)": 3},
        "date_filter_column": "day",
        "days_back": -1,
    },
    "SQLTableCheckOperator": {**_DB, "table": "sales", "checks": {"has_rows": {"check_statement": "count(*) > 0"}}},
    "SQLThresholdCheckOperator": {**_DB, "sql": "count.sql", "min_threshold": 2, "max_threshold": 2},
    "SQLValueCheckOperator": {**_DB, "sql": "count.sql", "pass_value": 2},
    "SmoothOperator": {},
    "SqlSensor": {**_DB, "sql": "count.sql", "success": "helpers:is_two"},
    "TimeDeltaSensor": {"delta": "PT1S", "poke_interval": 1},
    "TimeDeltaSensorAsync": {"delta": "PT1S"},
    "TimeSensor": {"target_time": "00:00"},
    "TimeSensorAsync": {"target_time": "00:00", "start_from_trigger": True},
    "TriggerDagRunOperator": {"trigger_dag_id": "seed", "wait_for_completion": True, "poke_interval": 1},
    "WaitSensor": {"time_to_wait": "PT1S", "deferrable": True},
}
