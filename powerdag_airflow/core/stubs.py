"""Stand-ins for a workflow's jobs, for the user's own tests."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.processors import interpolation
from powerdag_airflow.core.rules import Plan, Step


def with_stubs(plan: Plan, stubs: Mapping[str, Any]) -> Plan:
    """A copy in which each job or nested node of these names, at any depth, runs its stand-in. Raises BadInput."""
    family = list(plan.family())
    names = {step.name for each in family for step in each.steps.values() if step.id not in each.graph.sides}
    for name in stubs.keys() - names:
        close = difflib.get_close_matches(str(name), names, n=1)
        raise BadInput(f'no job node is named "{name}"' + (f'; did you mean "{close[0]}"?' if close else ""))
    copies = {each: replace(each) for each in family}
    for original, copy in copies.items():
        copy.definitions = original.definitions  # So that a run with stubs can be resumed without.
        copy.steps = {
            node_id: _stubbed(step, stubs[step.name])
            if step.name in stubs and node_id not in original.graph.sides
            else replace(step, child=step.child and copies.get(step.child))
            for node_id, step in original.steps.items()
        }
    return copies[plan]


def _stubbed(step: Step, stub: Any) -> Step:
    """It keeps the job's attempts and time limit, but no test should wait out a retry delay."""
    function = _as_function(stub)
    kept = ("instance_retry_num", "task_retry_num", "instance_time_limit")
    job = Job(processor_info="stub", retry_delay=0, **{name: getattr(step.job, name) for name in kept if step.job})
    if step.job and step.job.interpolate:
        function = interpolation.with_filled_params(function)
    return replace(step, job=job, child=None, function=function)


def _as_function(stub: Any) -> Callable[[JobContext], Any]:
    def stand_in(ctx: JobContext) -> Any:
        if isinstance(stub, BaseException):
            raise stub
        return stub

    return stub if callable(stub) else stand_in
