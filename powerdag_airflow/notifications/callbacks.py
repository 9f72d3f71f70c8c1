"""Hooks a workflow's alarms to its DAG. The loader imports this for every DAG, so what sends them is imported late."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from powerdag_airflow import alarms
from powerdag_airflow.report import Status

if TYPE_CHECKING:
    from airflow.sdk import DAG, Context

    from powerdag_airflow.catalog import Plan


def attach(dag: DAG, plan: Plan) -> None:
    """Adds callbacks to the DAG where the workflow, or one nested in it, has alarms."""
    if not any(each.workflow.alarms for each in family(plan)):
        return
    _add(dag, "on_failure_callback", plan, Status.FAILED)
    # A child that runs inside a task has no callback of its own, and can fail in a run that succeeds.
    if any(each.workflow.alarms for each in family(plan) if each is not plan) or any(
        Status.SUCCEED in alarms.read(settings).on for settings in plan.workflow.alarms
    ):
        _add(dag, "on_success_callback", plan, Status.SUCCEED)


def family(plan: Plan) -> Iterator[Plan]:
    """A plan and those nested in it, each once."""
    seen, pending = {id(plan)}, [plan]
    while pending:
        yield (plan := pending.pop())
        for step in plan.steps.values():
            if step.child and id(step.child) not in seen:
                seen.add(id(step.child))
                pending.append(step.child)


def _add(dag: DAG, name: str, plan: Plan, outcome: Status) -> None:
    present = getattr(dag, name) or []
    setattr(dag, name, [*(present if isinstance(present, list) else [present]), partial(_ended, plan, outcome)])
    setattr(dag, f"has_{name}", True)  # What the scheduler goes by. A DAG sets it only as it is made.


def _ended(plan: Plan, outcome: Status, context: Context) -> None:
    from powerdag_airflow.notifications.delivery import run_ended

    run_ended(plan, outcome, context)
