"""What a task asks of Airflow beyond the public interface. Above all, how its requests reach its run.

A task has no database, and its only line to the API server is the one that its supervisor keeps, with the address, the
certificates and the token. So a request travels as a read or a write of the task's state store, under a key of ours,
and middleware.py answers it before Airflow would.
"""

import logging
import os
import sys
from base64 import urlsafe_b64encode
from typing import Any

import tenacity
from airflow.sdk.exceptions import AirflowRuntimeError
from airflow.sdk.execution_time import comms, task_runner

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.internals.middleware import KEY_PREFIX
from powerdag_airflow.runs.messages import Message, Question

PATIENCE = 300
"""Seconds. By then, on its defaults, Airflow has given the task up for dead."""
REFUSED = 422


def _is_outage(error: BaseException) -> bool:
    import httpx

    detail = (error.error.detail or {}) if isinstance(error, AirflowRuntimeError) else {}
    return (detail.get("status_code") or 0) >= 500 or hasattr(httpx, detail.get("exception_type", ""))


# Airflow gives a call up after 4 to 15 s, less than its API server takes to restart, and a finished job would be lost.
patient = tenacity.retry(
    retry=tenacity.retry_if_exception(_is_outage),
    stop=tenacity.stop_after_delay(PATIENCE),
    wait=tenacity.wait_fixed(1),
    before_sleep=lambda _: logging.getLogger(__name__).warning("Airflow's API server is away; waiting for it"),
    reraise=True,
)


def send(instance: Any, request: Message, *, patiently: bool = True) -> str | None:
    """Returns the answer to a question, as JSON. Raises JobFailed if the request is refused."""
    text = request.model_dump_json()
    if not has_scheduler():  # Airflow's test commands run the task in their own process, which has the database.
        from powerdag_airflow.internals import serving

        refusal, answer = serving.serve(instance.id, text)
        if refusal:
            raise JobFailed(refusal)
        return answer
    try:
        return (patient(_send) if patiently else _send)(instance.id, text, isinstance(request, Question))
    except AirflowRuntimeError as error:
        detail = error.error.detail or {}
        if detail.get("status_code") == REFUSED:
            raise JobFailed(detail["detail"]["detail"]) from None
        raise


def _send(instance_id: Any, text: str, is_question: bool) -> str | None:
    if not is_question:
        task_runner.SUPERVISOR_COMMS.send(
            comms.SetTaskStateStore(ti_id=instance_id, key=KEY_PREFIX, value=text, expires_at=None)
        )
        return None
    key = KEY_PREFIX + urlsafe_b64encode(text.encode()).decode()
    reply = task_runner.SUPERVISOR_COMMS.send(comms.GetTaskStateStore(ti_id=instance_id, key=key))
    if not isinstance(reply, comms.TaskStateStoreResult):
        raise JobFailed(
            "the API server that this worker calls does not run powerdag-airflow's plugin; "
            "install the package there, and start it with both of its apps, core and execution"
        )
    return str(reply.value)


def in_tasks_test() -> bool:
    # Airflow 3.3 sets the variable only along with --env-vars.
    asked = os.environ.get("AIRFLOW_TEST_MODE") == "True" or sys.argv[1:3] == ["tasks", "test"]
    return asked and not has_scheduler()


def has_scheduler() -> bool:
    """False under `airflow tasks test` and `airflow dags test`, where nothing would run a child's DAG."""
    return isinstance(task_runner.SUPERVISOR_COMMS, comms.CommsDecoder)


def run_state(dag_id: str, run_id: str) -> str:
    """ "queued", "running" or "over". By counting, since an id in a query survives where one in a path may not."""
    count = task_runner.RuntimeTaskInstance.get_dr_count
    return next((state for state in ("running", "queued") if count(dag_id, run_ids=[run_id], states=[state])), "over")


def task_states(dag_id: str, run_id: str) -> list[str | None]:
    found = task_runner.RuntimeTaskInstance.get_task_states(dag_id=dag_id, run_ids=[run_id])
    return [getattr(state, "value", state) for state in found.get(run_id, {}).values()]


@patient
def is_paused(dag_id: str) -> bool:
    return task_runner.RuntimeTaskInstance.get_dag(dag_id).is_paused


def time_limit(seconds: float) -> Any:
    """A context manager: Airflow's own `execution_timeout`."""
    from airflow.sdk.execution_time.timeout import timeout

    return timeout(seconds)
