"""Every call that a task, trigger or callback makes to Airflow. None of them touches the database."""

import logging
import os
import sys
from typing import Any

import tenacity
from airflow.sdk import NEVER_EXPIRE, BaseXCom
from airflow.sdk.exceptions import AirflowRuntimeError
from airflow.sdk.execution_time import comms, task_runner

from powerdag_airflow.runs.record import RECORD_KEY, Record

States = dict[str, str | None]

TEMPORARY_RUN = "__airflow_temporary_run_"
ENDED = ("success", "failed")
PATIENCE = 300
"""Seconds. By then, on its defaults, Airflow has given the task up for dead."""


def _outage(error: BaseException) -> bool:
    import httpx

    detail = (error.error.detail or {}) if isinstance(error, AirflowRuntimeError) else {}
    return (detail.get("status_code") or 0) >= 500 or hasattr(httpx, detail.get("exception_type", ""))


# Airflow gives a call up after 4 to 15 s, less than its API server takes to restart, and a finished job would be lost.
_patient = tenacity.retry(
    retry=tenacity.retry_if_exception(_outage),
    stop=tenacity.stop_after_delay(PATIENCE),
    wait=tenacity.wait_fixed(1),
    before_sleep=lambda _: logging.getLogger(__name__).warning("Airflow's API server is away; waiting for it"),
    reraise=True,
)


class Store:
    """A task's state store."""

    def __init__(self, context: Any) -> None:
        self._store = context["task_state_store"]

    @_patient
    def get(self, key: str) -> Any:
        return self._store.get(key)

    @_patient
    def set(self, key: str, text: str) -> None:
        self._store.set(key, text, retention=NEVER_EXPIRE)

    @_patient
    def delete(self, key: str) -> None:
        self._store.delete(key)


@_patient
def get_xcom(dag_id: str, run_id: str, task_id: str, key: str) -> Any:
    # The base class, so that the server can read these whatever XCom backend the workers have.
    return BaseXCom.get_one(key=key, dag_id=dag_id, run_id=run_id, task_id=task_id, map_index=-1)


def set_xcom_now(dag_id: str, run_id: str, task_id: str, key: str, text: str) -> None:
    BaseXCom.set(key, text, dag_id=dag_id, run_id=run_id, task_id=task_id)


set_xcom = _patient(set_xcom_now)


def get_record(dag_id: str, run_id: str, task_id: str) -> Record | None:
    return Record.load(get_xcom(dag_id, run_id, task_id, RECORD_KEY))


@_patient
def task_states(dag_id: str, run_id: str, task_ids: list[str] | None = None) -> States:
    found = task_runner.RuntimeTaskInstance.get_task_states(dag_id=dag_id, run_ids=[run_id], task_ids=task_ids)
    return {task_id: getattr(state, "value", state) for task_id, state in found.get(run_id, {}).items()}


@_patient
def run_state(dag_id: str, run_id: str) -> str | None:
    """None if there is no such run."""
    for_run = task_runner.RuntimeTaskInstance
    try:
        state = for_run.get_dagrun_state(dag_id, run_id)
    except Exception:
        if for_run.get_dr_count(dag_id, run_ids=[run_id]):
            raise
        return None
    return str(getattr(state, "value", state))


@_patient
def get_run(dag_id: str, run_id: str) -> Any:
    return task_runner.SUPERVISOR_COMMS.send(comms.GetDagRun(dag_id=dag_id, run_id=run_id))


@_patient
def is_paused(dag_id: str) -> bool:
    return task_runner.RuntimeTaskInstance.get_dag(dag_id).is_paused


@_patient
def trigger(dag_id: str, run_id: str, conf: dict[str, Any], *, clear: bool = False) -> None:
    """Start a run; if it exists, leave it or clear it. The SDK's own way to do this ends the calling task."""
    task_runner.SUPERVISOR_COMMS.send(comms.TriggerDagRun(dag_id=dag_id, run_id=run_id, conf=conf, reset_dag_run=clear))


def in_tasks_test() -> bool:
    # Airflow 3.3 sets the variable only along with --env-vars.
    asked = os.environ.get("AIRFLOW_TEST_MODE") == "True" or sys.argv[1:3] == ["tasks", "test"]
    return asked and not has_scheduler()


def has_scheduler() -> bool:
    """False under `airflow tasks test` and `airflow dags test`, where nothing would run a child's DAG."""
    return isinstance(task_runner.SUPERVISOR_COMMS, comms.CommsDecoder)
