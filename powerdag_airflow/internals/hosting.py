"""What Airflow's task runner does for a task's own operator, done here for one that runs inside a node's task."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.bases.operator import ExecutorSafeguard
from airflow.sdk.exceptions import DagRunTriggerException
from airflow.sdk.execution_time import comms, task_runner
from airflow.sdk.execution_time.context import set_current_context


@contextmanager
def running(guest: BaseOperator, context: Context) -> Iterator[None]:
    """`get_current_context` gives this context, and Airflow does not warn that the operator runs outside a task."""
    token = ExecutorSafeguard.tracker.set(guest)
    try:
        with set_current_context(context):
            yield
    finally:
        ExecutorSafeguard.tracker.reset(token)


def trigger_run(request: DagRunTriggerException) -> bool:
    """False if the run exists already."""
    reply: Any = task_runner.SUPERVISOR_COMMS.send(
        comms.TriggerDagRun(
            dag_id=request.trigger_dag_id,
            run_id=request.dag_run_id,
            logical_date=request.logical_date,
            run_after=request.run_after,
            conf=request.conf,
            reset_dag_run=request.reset_dag_run,
            note=request.note,
        )
    )
    return not isinstance(reply, comms.ErrorResponse)  # Any other error is raised.
