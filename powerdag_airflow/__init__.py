"""Run PowerJob workflows on Apache Airflow, or in process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from powerdag_airflow.core.catalog import load
    from powerdag_airflow.core.engine import Event, Execution, Interrupted, run, run_async
    from powerdag_airflow.core.errors import BadInput, JobFailed
    from powerdag_airflow.core.flow import Flow
    from powerdag_airflow.core.job_context import JobContext
    from powerdag_airflow.core.report import Report, Status

__all__ = [
    "BadInput",
    "Event",
    "Execution",
    "Flow",
    "Interrupted",
    "JobContext",
    "JobFailed",
    "Report",
    "Status",
    "load",
    "run",
    "run_async",
]

# Loaded on first use: Airflow imports this package in every process, to find the provider.
_MODULES = {"BadInput": "errors", "JobFailed": "errors", "Flow": "flow", "JobContext": "job_context", "load": "catalog"}
_MODULES |= {"Report": "report", "Status": "report"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.core.{_MODULES.get(name, 'engine')}"), name)
