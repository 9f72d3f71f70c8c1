from __future__ import annotations

import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextvars import copy_context
from datetime import timedelta
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperatorLink

from powerdag_airflow.core import masking, processors
from powerdag_airflow.core.engine import calling, killing
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, Node, ProcessorType, compact
from powerdag_airflow.core.processors import official, showing
from powerdag_airflow.core.rules import Step
from powerdag_airflow.operators.node import NodeOperator

if TYPE_CHECKING:
    from powerdag_airflow.operators.task_attempt import TaskAttempt


class HostedLink(BaseOperatorLink):
    """The first of a hosted operator's links. A parse does not import the operator, so it cannot know their names."""

    name = "Operator link"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return str(next(iter(getattr(operator, "links", {}).values()), ""))


class JobOperator(NodeOperator):
    """Runs one job, with the run's context. See docs/operators.md.

    :param job: a function of one argument, its "module:function", or a job's fields as a workflow file has them.
    :param job_params: overrides the job's own parameters. It is not a template.
    :param skip_when_failed: shown in reports. In a hand-written DAG, give the next task a trigger rule to match.
    """

    ui_color = "#dcecfb"

    def __init__(
        self,
        *,
        job: calling.Function | str | Mapping[str, Any] | Step,
        job_params: object = "",
        skip_when_failed: bool = False,
        **kwargs: Any,
    ) -> None:
        self.step = job if isinstance(job, Step) else _step(job, compact(job_params))
        assert self.step.job
        super().__init__(**kwargs)
        if not isinstance(job, Step):
            for name, value in retry_settings(self.step.job).items():
                setattr(self, name, value)
        if self.step.job.processor_type is ProcessorType.OPERATOR:
            self.operator_extra_links = (HostedLink(),)
        self.skip_when_failed = skip_when_failed

    def secrets(self) -> set[str]:
        return self.step.secrets()

    def first_notes(self) -> dict[str, Any]:
        job = self.step.job
        if not job or processors.place(job) == "airflow":
            return {}
        from powerdag_airflow.operators import remote

        return remote.first_notes(job)

    def described(self) -> dict[str, Any]:
        job = self.step.job
        assert job
        is_script = job.processor_type in (ProcessorType.SHELL, ProcessorType.PYTHON)
        return (
            {"processor": job.processor_info, "parameters": self.step.params} if self.step.params or is_script else {}
        )

    def run_node(self, attempt: TaskAttempt) -> Any:
        step, job = self.step, self.step.job
        assert job
        if job.interpolate:
            values = showing.values_in(f"{job.processor_info}\n{step.params}", attempt.context())
            self.show_again({"values": masking.mask_result(values, attempt.run.secrets), **self.described()})
        folders = self._folders()
        limit = calling.time_limit(job, step.node.time_limit)
        if job.processor_type is ProcessorType.OPERATOR:
            from powerdag_airflow.operators import hosted

            return hosted.start(attempt, step, folders, limit)
        if processors.place(job) != "airflow":
            from powerdag_airflow.operators import remote

            official.override(job, attempt.job_context(step.params))  # Refused here, since a Java worker would obey.
            return remote.start(attempt, job, step.params, limit)
        function = step.function or processors.load(job, folders)
        return self._call(function, attempt.job_context(step.params), calling.retries_of(job)[1], limit)

    def after_remote(self, attempt: TaskAttempt, event: dict[str, Any]) -> Any:
        from powerdag_airflow.operators import remote

        assert self.step.job
        return remote.finish(attempt, self.step.job, self.step.params, event)

    def after_hosted(self, attempt: TaskAttempt, **arguments: Any) -> Any:
        from powerdag_airflow.operators import hosted

        return hosted.resume(attempt, self.step, self._folders(), **arguments)

    def deferral_failed(self, attempt: TaskAttempt, cause: dict[str, Any] | None) -> Any:
        from powerdag_airflow.operators import hosted

        job = self.step.job
        if not job or job.processor_type is not ProcessorType.OPERATOR:
            return super().deferral_failed(attempt, cause)
        limit = calling.time_limit(job, self.step.node.time_limit)
        return hosted.deferral_failed(attempt, self.step, self._folders(), limit, cause or {})

    def _folders(self) -> tuple[Path, ...]:
        return self.step.folders or (Path(self.dag.fileloc).parent,)

    def _call(self, function: calling.Function, ctx: JobContext, tries: int, limit: float | None) -> Any:
        """On a thread of its own, so that a stop or a time limit ends the task without raising into the job."""
        outcome: Future[Any] = Future()
        news: SimpleQueue[str] = SimpleQueue()  # One of the few things that a signal handler may write to.

        def call() -> None:
            try:
                outcome.set_result(calling.call_to_the_end(function, ctx, tries))
            except BaseException as error:
                outcome.set_exception(error)
            news.put("")

        thread = threading.Thread(target=copy_context().run, args=[call], daemon=True)
        self.interrupt = lambda: news.put("the task was told to stop")
        thread.start()
        try:
            if reason := news.get(timeout=limit):
                raise JobFailed(reason)
        except BaseException as error:
            _cancel(ctx, thread)
            if isinstance(error, Empty):
                raise JobFailed(calling.timed_out(limit or 0)) from None
            raise
        return outcome.result()


def _cancel(ctx: JobContext, job: threading.Thread) -> None:
    ctx.cancelled = True
    processes = killing.all_children()
    callbacks = threading.Thread(target=ctx.cancel, daemon=True)
    callbacks.start()
    callbacks.join(calling.CALLBACK_SECONDS)
    killing.kill(processes)
    job.join(calling.GRACE_SECONDS)
    ctx.abandoned = True
    killing.kill_children()  # A job that went on may have started more.


def retry_settings(job: Job) -> dict[str, Any]:
    """A job's attempts are its task's tries."""
    retries = calling.retries_of(job)[0]
    if not retries:
        return {}
    settings = {"retries": retries, "retry_delay": timedelta(seconds=calling.retry_delay(job, 1))}
    return settings | {"retry_exponential_backoff": job.retry_backoff} if job.retry_backoff > 1 else settings


def _step(job: calling.Function | str | Mapping[str, Any], params: str) -> Step:
    fields = job if isinstance(job, Mapping) else {"processorInfo": job if isinstance(job, str) else "code"}
    declared = Job.model_validate(dict(fields))
    params = params if params.strip() else declared.job_params
    return Step(Node(node_id=0), declared.job_name, params, declared, function=job if callable(job) else None)
