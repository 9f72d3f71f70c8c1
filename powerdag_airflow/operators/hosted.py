"""An Airflow operator as a job: made and run inside the node's task, so that a parse never imports its provider.

Whenever it pauses, by deferring, rescheduling or waiting for a person, the node's attempt stays open. It is made anew
when the task comes back.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta, timezone
from typing import Any

import jinja2
import pendulum
from airflow.sdk import DAG, BaseOperator
from airflow.sdk.exceptions import (
    AirflowRescheduleException,
    AirflowTaskTimeout,
    DagRunTriggerException,
    TaskAwaitingInput,
    TaskDeferred,
)

from powerdag_airflow.core import masking
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.processors import operators
from powerdag_airflow.core.processors.folders import Folders
from powerdag_airflow.core.rules import Step
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.internals import hosting, worker
from powerdag_airflow.operators import approval, assets
from powerdag_airflow.operators.node import DEFERRAL_FAILED, HOPELESS
from powerdag_airflow.operators.task_attempt import TaskAttempt
from powerdag_airflow.operators.whole_results import WithWholeResults
from powerdag_airflow.runs.messages import Update


def start(attempt: TaskAttempt, step: Step, folders: Folders, limit: float | None) -> Any:
    assert step.job
    began = attempt.admission.began if attempt.airflow.get("task_reschedule_count") else None
    guest = _Guest(attempt, step, folders, limit and (began or time.time()) + limit)
    return guest.run(guest.operator.execute, calling.retries_of(step.job)[1])


def resume(
    attempt: TaskAttempt,
    step: Step,
    folders: Folders,
    method: str,
    kwargs: dict[str, Any],
    deadline: float | None,
    templated: bool = False,
    **event: Any,
) -> Any:
    """`templated` is absent from what version 0.1.0 deferred, whose arguments were plain text."""
    guest = _Guest(attempt, step, folders, deadline, templated=templated)
    return guest.run(
        lambda context: guest.operator.resume_execution(method, kwargs | event, context) if method else None
    )


def deferral_failed(attempt: TaskAttempt, step: Step, folders: Folders, limit: float | None, cause: Any) -> Any:
    """The operator says what that means: a sensor with `soft_fail` skips. Airflow has dropped what we deferred with."""
    deadline = limit and (attempt.admission.began or time.time()) + limit
    return resume(attempt, step, folders, DEFERRAL_FAILED, cause, deadline)


class _Guest:
    def __init__(
        self, attempt: TaskAttempt, step: Step, folders: Folders, deadline: float | None, *, templated: bool = True
    ) -> None:
        self._attempt, self._deadline, self._templated = attempt, deadline, templated
        self._ctx = attempt.job_context(step.params)
        self.operator = _make(attempt.task, step, folders)
        own_params: Any = self.operator.params
        instance = WithWholeResults(attempt.instance, attempt.run)
        self._context: Any = {
            **attempt.airflow,
            "ti": instance,
            "task_instance": instance,
            "task": self.operator,
            "params": {**attempt.airflow["params"], **(own_params.dump() if own_params else {})},
            "fire_time": self._ctx.fire_time,
            "workflow_context": dict(self._ctx.workflow_context),
        }

    def run(self, work: Callable[[Any], Any], tries: int = 0) -> Any:
        if self._deadline and time.time() >= self._deadline:
            raise JobFailed(TIMED_OUT)
        self._attempt.task.interrupt = self.operator.on_kill
        try:
            limit = worker.time_limit(self._left().total_seconds()) if self._deadline else nullcontext()
            with limit, hosting.running(self.operator, self._context):
                self._render()
                result = calling.call(lambda _: self._try(work), self._ctx, tries)
        except AirflowTaskTimeout:
            self.operator.on_kill()
            raise JobFailed(TIMED_OUT) from None
        except (TaskDeferred, TaskAwaitingInput) as pause:
            self._route_back(pause)
            if isinstance(pause, TaskAwaitingInput):
                self._attempt.run.tell(Update(asks=True))
            raise
        except AirflowRescheduleException as pause:
            if self._deadline:
                pause.reschedule_date = min(pause.reschedule_date, datetime.fromtimestamp(self._deadline, timezone.utc))
            raise
        finally:
            self._attempt.task.interrupt = None
            self._show_links()
        if operators.APPROVAL in _classes(type(self.operator)):
            approval.end_if_rejected(self._attempt.task, result)
        return result

    def _render(self) -> None:
        """Once, however many tries follow, or a context value that looks like a template would be run as one."""
        if self._templated:
            self.operator.resolve_template_files()
            self.operator.render_template_fields(self._context, self.operator.dag.get_template_env())
        fields = {name: str(getattr(self.operator, name, "")) for name in self.operator.template_fields}
        secrets = self._attempt.run.secrets.union(*map(masking.secrets_in, fields.values()))
        self._attempt.task.show_again({"rendered": masking.mask_entries(fields, secrets)})

    def _show_links(self) -> None:
        links = {}
        for link in self.operator.operator_extra_links:
            with suppress(Exception):  # Many a link needs an XCom that the operator has not pushed yet.
                links[link.name] = link.get_link(self.operator, ti_key=self._attempt.instance)
        if links := {name: address for name, address in links.items() if address}:
            self._attempt.task.show_again({"links": masking.mask_entries(links, self._attempt.run.secrets)})

    def _try(self, work: Callable[[Any], Any]) -> Any:
        try:
            self.operator.pre_execute(self._context)
            try:
                result = work(self._context)
            except DagRunTriggerException as request:
                from powerdag_airflow.operators import triggering

                triggering.trigger_and_wait(request, self._attempt.instance)
                result = None
            self.operator.post_execute(self._context, result)
        except (AirflowRescheduleException, *HOPELESS):
            self._ctx.cancelled = True  # No further try follows.
            raise
        return result

    def _route_back(self, pause: TaskDeferred | TaskAwaitingInput) -> None:
        """Has the task come back to the node's operator, no later than the node's time limit."""
        method = pause.method_name
        if isinstance(pause, TaskDeferred) and getattr(pause.trigger, "end_from_trigger", False):
            # The triggerer would end the task, and nothing would record the node. The operator has no more to do.
            pause.trigger.end_from_trigger, method = False, ""
        back = {"method": method, "kwargs": pause.kwargs or {}, "deadline": self._deadline}
        pause.method_name, pause.kwargs = "resume_node", {"step": "after_hosted", "templated": self._templated, **back}
        if self._deadline:
            pause.timeout = min(pause.timeout or timedelta.max, self._left())

    def _left(self) -> timedelta:
        return timedelta(seconds=max((self._deadline or 0) - time.time(), 0.001))


def _make(host: BaseOperator, step: Step, folders: Folders) -> BaseOperator:
    assert step.job
    kind, arguments = operators.load(step.job, step.params, folders, lambda name: assets.as_assets([name])[0])
    if not (isinstance(kind, type) and issubclass(kind, BaseOperator)):
        raise JobFailed(f"{step.job.processor_info} is not an Airflow operator")
    operators.check_class(_classes(kind))
    return kind(task_id=host.task_id, dag=_dag_for_guest(host.dag, folders, step.job.timezone), **arguments)


def _dag_for_guest(real: DAG, folders: Folders, zone: str) -> DAG:
    """A stand-in, since the real one has a task of that id. It has the job's files, and the workflow's zone."""
    files = jinja2.FileSystemLoader([*folders, *(real.template_searchpath or ())])
    dag = DAG(
        real.dag_id,
        user_defined_macros=real.user_defined_macros,
        user_defined_filters=real.user_defined_filters,
        render_template_as_native_obj=real.render_template_as_native_obj,
        jinja_environment_kwargs={"loader": files, **(real.jinja_environment_kwargs or {})},
    )
    dag.fileloc, dag.timezone = real.fileloc, pendulum.timezone(zone) if zone else real.timezone
    return dag


def _classes(kind: type) -> list[str]:
    return [each.__name__ for each in kind.__mro__]
