"""An Airflow operator as a job: made and run inside the node's task, so that a parse never imports its provider."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowTaskTimeout, TaskDeferred

from powerdag_airflow.core import processors
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.processors.folders import Folders
from powerdag_airflow.core.rules import Step
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.internals import worker
from powerdag_airflow.operators.task_attempt import TaskAttempt


def start(attempt: TaskAttempt, step: Step, folders: Folders, limit: float | None) -> Any:
    assert step.job
    guest = _guest(attempt.task, step, folders)
    tries = calling.retries_of(step.job)[1]
    return _run(attempt, step, guest, lambda: guest.execute(attempt.airflow), tries, limit and time.time() + limit)


def resume(
    attempt: TaskAttempt,
    step: Step,
    folders: Folders,
    method: str,
    kwargs: dict[str, Any],
    deadline: float | None,
    **event: Any,
) -> Any:
    guest = _guest(attempt.task, step, folders)
    return _run(
        attempt, step, guest, lambda: guest.resume_execution(method, kwargs | event, attempt.airflow), 0, deadline
    )


def _guest(host: BaseOperator, step: Step, folders: Folders) -> BaseOperator:
    assert step.job
    kind, arguments = processors.operator_of(step.job, step.params, folders)
    if not (isinstance(kind, type) and issubclass(kind, BaseOperator)):
        raise JobFailed(f"{step.job.processor_info} is not an Airflow operator")
    if arguments.get("mode") == "reschedule":
        raise JobFailed('a sensor cannot reschedule the node\'s task; use "deferrable": true, or leave "mode" out')
    guest = kind(task_id=host.task_id, **arguments)
    worker.adopt(guest, host.dag)
    return guest


def _run(
    attempt: TaskAttempt, step: Step, guest: BaseOperator, work: Callable[[], Any], tries: int, deadline: float | None
) -> Any:
    def left() -> float:
        return max((deadline or 0) - time.time(), 0.001)

    attempt.task.interrupt = guest.on_kill
    try:
        with worker.time_limit(left()) if deadline else nullcontext():
            return calling.call(lambda _: work(), attempt.job_context(step.params), tries)
    except AirflowTaskTimeout:
        guest.on_kill()
        raise JobFailed(TIMED_OUT) from None
    except TaskDeferred as deferral:
        limits = [each for each in (deferral.timeout, deadline and timedelta(seconds=left())) if each]
        back = {"method": deferral.method_name, "kwargs": deferral.kwargs or {}, "deadline": deadline}
        raise TaskDeferred(
            trigger=deferral.trigger,
            method_name="resume_node",
            kwargs={"step": "after_hosted", **back},
            timeout=min(limits, default=None),
        ) from None
    finally:
        attempt.task.interrupt = None
