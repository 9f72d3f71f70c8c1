"""Finds the Airflow settings that a node asks for and will not get, because it runs inside another task."""

from collections.abc import Iterator
from typing import Any

from powerdag_airflow.core.catalog.declared import Findings
from powerdag_airflow.core.model.settings import task_settings, workflow_settings
from powerdag_airflow.core.rules import Plan, Step

_PLACING = ("pool", "queue", "executor", "max_active_tis_per_dag", "execution_timeout", "retries")


def check(plan: Plan, findings: Findings) -> None:
    all_fused = plan.workflow.execution == "fused"
    for step in () if findings.faults else plan.steps.values():
        if not ((all_fused or step.fused) and step.node.enable and (step.child or _of_step(step))):
            continue
        task = _of_workflow(plan) | ({} if all_fused else _of_step(step))
        lost = {name for asked in _asked_in(step) for name, value in asked.items() if task.get(name) != value}
        advice = 'set it on the workflow or node that is fused, or set "execution": "tasks"'
        if "run_as_user" in lost:
            findings.fault(f'fused, it would run as another user than its "run_as_user"; {advice}', step.node)
        for name in sorted(lost.intersection(_PLACING)):
            findings.warn(f'"airflow.{name}" has no effect inside a fused task; {advice}', step.node)


def _asked_in(step: Step) -> Iterator[dict[str, Any]]:
    yield _of_step(step)
    for child in step.child.family() if step.child else ():
        shared = _of_workflow(child)
        yield from (shared | _of_step(each) for each in child.steps.values() if each.node.enable)


def _of_workflow(plan: Plan) -> dict[str, Any]:
    return workflow_settings(plan.workflow.airflow)[1]


def _of_step(step: Step) -> dict[str, Any]:
    return task_settings(step.job.airflow if step.job else {}) | task_settings(step.node.airflow or {})
