"""Which schedules a Java worker keeps by itself, so that a beat costs no DAG run."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Workflow, standalone
from powerdag_airflow.core.schedules import fixed

if TYPE_CHECKING:
    from powerdag_airflow.core.rules import Step

RUN_PREFIX = "beat__"
"""Of the id of a run that watches such a beat."""
STOPPED = "the beat was stopped, since its DAG was paused, changed or deleted"
LONGEST = 60_000
"""Milliseconds. From this period on, each beat is a run of its own."""
_WORKER_CHECKS_EVERY = 5000


def kept_by_worker(workflow: Workflow, step: Step) -> bool:
    """`step` is any of the workflow's."""
    return _is_quick_java_job(workflow, step) and not _needs_a_run(workflow, step)


def is_quick(kind: str, expression: str) -> bool:
    try:
        return kind in standalone.FREQUENT and fixed.parse(kind, expression).milliseconds < LONGEST
    except BadInput:
        return False


def definition(step: Step) -> str:
    """Changes when the job does. Passwords are left out, which a digest would help to guess."""
    settings = step.job.model_dump_json(exclude={"job_params", "processor_info", "powerjob"}) if step.job else ""
    return hashlib.sha256(f"{step.work()}{settings}".encode(errors="replace")).hexdigest()[:16]


def warnings(workflow: Workflow, step: Step) -> list[str]:
    if not _is_quick_java_job(workflow, step):
        return []
    if fields := _needs_a_run(workflow, step):
        return [f'because of "{fields[0]}", each beat is a DAG run; without it, the Java worker would keep the beat']
    period, cap = int(workflow.time_expression), workflow.max_wf_instance_num
    if workflow.time_expression_type.name == "FIXED_RATE" and 0 < cap * period < _WORKER_CHECKS_EVERY:
        return [
            f'a worker counts a beat as running for up to five seconds, so with "maxWfInstanceNum": {cap} it fails '
            "the beats in between, as it does for PowerJob; raise that, or set it to 0"
        ]
    return []


def _is_quick_java_job(workflow: Workflow, step: Step) -> bool:
    java = step.job is not None and step.job.run_on == "workers" and step.node.enable
    quick = is_quick(workflow.time_expression_type.name, workflow.time_expression)
    return quick and java and len(workflow.graph.nodes) == 1


def _needs_a_run(workflow: Workflow, step: Step) -> list[str]:
    """The fields that are set and that apply to each run."""
    fields = {
        "params": workflow.params,
        "startOn": workflow.start_on,
        "timeLimit": workflow.time_limit > 0 or step.node.time_limit > 0,
        "lateAfter": workflow.late_after > 0,
        "forEach": step.node.for_each,
        "outlets": step.outlets,
        "pool": step.job and step.job.pool,
    }
    return [name for name, is_set in fields.items() if is_set]
