"""Makes Airflow's own buttons and time limits do what PowerJob's would. These run in the scheduler and API server."""

import threading
import time
from typing import Any

from airflow.listeners import hookimpl


@hookimpl
def on_starting(component: Any) -> None:
    if hasattr(component, "job_type"):  # A task has none.
        from powerdag_airflow import courier, preload  # noqa: F401
        from powerdag_airflow.internals import backfills, watchdog

        backfills.count_with_other_runs()
        work = {"SchedulerJob": watchdog.watch, "DagProcessorJob": courier.send_couriers}

        def begin() -> None:
            # A job learns what kind it is only after it has told listeners that it starts.
            while not component.job_type:
                time.sleep(1)
            if component.job_type in work:
                work[component.job_type]()

        threading.Thread(target=begin, name="powerdag", daemon=True).start()


@hookimpl
def on_dag_run_running(dag_run: Any, msg: str) -> None:
    from powerdag_airflow.internals import run_events

    run_events.started(dag_run)


@hookimpl
def on_dag_run_success(dag_run: Any, msg: str) -> None:
    on_dag_run_failed(dag_run, msg)


@hookimpl
def on_dag_run_failed(dag_run: Any, msg: str) -> None:
    from powerdag_airflow.internals import run_events

    run_events.ended(dag_run, msg)
