"""Hooks a workflow's alarms to its DAG. The loader imports this for every DAG, so what sends them is imported late."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import alarms
from powerdag_airflow.core.report import Status

if TYPE_CHECKING:
    from airflow.sdk import DAG, Context

    from powerdag_airflow.core.rules import Plan

_STARTED = "powerdag_start_alarm"


def attach(dag: DAG, plan: Plan) -> None:
    """Adds callbacks to a DAG that has its tasks, where the workflow or one nested in it has alarms."""
    wanted = {status for settings in plan.workflow.alarms for status in alarms.read(settings).on}
    # A child that runs inside a task has no callbacks of its own, and can fail in a run that succeeds.
    nested = any(each.workflow.alarms for each in plan.family() if each is not plan)
    # The scheduler goes by the has_ flags, which a DAG sets only as it is made.
    if nested or wanted & {Status.FAILED, Status.STOPPED}:
        dag.on_failure_callback = _with(dag.on_failure_callback, partial(_ended, plan, Status.FAILED))
        dag.has_on_failure_callback = True
    if nested or Status.SUCCEED in wanted:
        dag.on_success_callback = _with(dag.on_success_callback, partial(_ended, plan, Status.SUCCEED))
        dag.has_on_success_callback = True
    if Status.RUNNING in wanted:  # A DAG has no callback for this.
        first = min(dag.roots, key=lambda task: task.task_id)
        first.on_execute_callback = _with(first.on_execute_callback, partial(_started, plan))


def _with(present: Any, callback: Callable[[Context], None]) -> list[Callable[[Context], None]]:
    return [*([present] if callable(present) else present or ()), callback]


def _started(plan: Plan, context: Context) -> None:
    from powerdag_airflow.notifications.delivery import run_started

    # Airflow calls this at every try of the task, and after every deferral.
    store = context["task_state_store"]
    if not _trial(context) and not store.get(_STARTED):
        store.set(_STARTED, True)
        run_started(plan, context)


def _ended(plan: Plan, outcome: Status, context: Context) -> None:
    from powerdag_airflow.notifications.delivery import run_ended

    if not _trial(context):
        run_ended(plan, outcome, context)


def _trial(context: Context) -> bool:
    """The run of `airflow tasks test` is none of the workflow's."""
    from powerdag_airflow.internals.worker import TEMPORARY_RUN

    return str(context.get("run_id")).startswith(TEMPORARY_RUN)
