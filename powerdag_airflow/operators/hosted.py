"""An Airflow operator as a job: made and run inside the node's task, so that a parse never imports its provider."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowSkipException, AirflowTaskTimeout, TaskDeferred
from airflow.sdk.execution_time.timeout import timeout

from powerdag_airflow.core import processors
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.processors.folders import Folders
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.operators.job import JobOperator
from powerdag_airflow.operators.turn import Turn


def start(host: JobOperator, turn: Turn, folders: Folders, limit: float | None) -> Any:
    assert host.step.job
    guest = _guest(host, folders)
    tries = calling.retries_of(host.step.job)[1]
    return _run(host, turn, guest, lambda: guest.execute(turn.airflow), tries, limit and time.time() + limit)


def resume(
    host: JobOperator,
    turn: Turn,
    folders: Folders,
    method: str,
    kwargs: dict[str, Any],
    deadline: float | None,
    **event: Any,
) -> Any:
    guest = _guest(host, folders)
    return _run(host, turn, guest, lambda: guest.resume_execution(method, kwargs | event, turn.airflow), 0, deadline)


def _guest(host: JobOperator, folders: Folders) -> BaseOperator:
    assert host.step.job
    kind, arguments = processors.operator_of(host.step.job, host.step.params, folders)
    if not (isinstance(kind, type) and issubclass(kind, BaseOperator)):
        raise JobFailed(f"{host.step.job.processor_info} is not an Airflow operator")
    if arguments.get("mode") == "reschedule":
        raise JobFailed('a sensor cannot reschedule the node\'s task; use "deferrable": true, or leave "mode" out')
    guest = kind(task_id=host.task_id, **arguments)
    # The setter would add it to the DAG, beside the task that has its id.
    vars(guest)["_dag"] = host.dag
    return guest


def _run(
    host: JobOperator, turn: Turn, guest: BaseOperator, work: Callable[[], Any], tries: int, deadline: float | None
) -> Any:
    def left() -> float:
        return max((deadline or 0) - time.time(), 0.001)

    def attempt(_: object) -> Any:
        try:
            return work()
        except AirflowSkipException as skip:  # Only a decision may cancel a branch.
            return f"skipped: {skip}"

    host.interrupt = guest.on_kill
    try:
        with timeout(left()) if deadline else nullcontext():
            return calling.call(attempt, turn.job_context(host.step.params), tries)
    except AirflowTaskTimeout:
        guest.on_kill()
        raise JobFailed(TIMED_OUT) from None
    except TaskDeferred as deferral:
        turn.save()
        limits = [each for each in (deferral.timeout, deadline and timedelta(seconds=left())) if each]
        back = {"method": deferral.method_name, "kwargs": deferral.kwargs or {}, "deadline": deadline}
        raise TaskDeferred(
            trigger=deferral.trigger,
            method_name="resume_node",
            kwargs={"step": "after_hosted", **back},
            timeout=min(limits, default=None),
        ) from None
    finally:
        host.interrupt = None
