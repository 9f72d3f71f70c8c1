from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextvars import copy_context
from datetime import timedelta
from pathlib import Path
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import processors
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, Node, ProcessorType, compact
from powerdag_airflow.core.rules import Step
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.operators.node import NodeOperator

if TYPE_CHECKING:
    from powerdag_airflow.operators.turn import Turn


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
        self.skip_when_failed = skip_when_failed
        self.interrupt: Callable[[], object] | None = None
        """Ends the work under way."""

    def secrets(self) -> set[str]:
        return self.step.secrets()

    def run_node(self, turn: Turn) -> Any:
        step, job = self.step, self.step.job
        assert job
        folders = step.folders or (Path(self.dag.fileloc).parent,)
        limit = calling.time_limit(job, step.node.time_limit)
        if job.processor_type is ProcessorType.OPERATOR:
            from powerdag_airflow.operators import hosted

            return hosted.start(self, turn, folders, limit)
        if processors.place(job) != "airflow":
            from powerdag_airflow.operators import remote

            return remote.start(self, turn, job, limit)
        function = step.function or processors.load(job, folders)
        return self._call(function, turn.job_context(step.params), calling.retries_of(job)[1], limit)

    def after_remote(self, turn: Turn, event: dict[str, Any]) -> Any:
        from powerdag_airflow.operators import remote

        return remote.finish(self, turn, event)

    def after_hosted(self, turn: Turn, **arguments: Any) -> Any:
        from powerdag_airflow.operators import hosted

        return hosted.resume(self, turn, self.step.folders or (Path(self.dag.fileloc).parent,), **arguments)

    def _call(self, function: calling.Function, ctx: JobContext, tries: int, limit: float | None) -> Any:
        def call() -> Any:
            result = calling.call(function, ctx, tries)
            if type(result) is CoroutineType:
                import asyncio

                return asyncio.run(result)
            return result

        ended: list[Callable[[], Any]] = []
        thread = threading.Thread(target=copy_context().run, args=[_keep, call, ended], daemon=True) if limit else None

        def interrupt() -> None:
            calling.interrupt(ctx, thread)
            calling.kill_children()

        self.interrupt = interrupt
        try:
            if thread is None:
                return call()
            thread.start()
            thread.join(limit)
            if not ended:
                raise JobFailed(f"{TIMED_OUT} after {limit:g} s")
            self.interrupt = None
            return ended[0]()
        except BaseException as error:
            if self.interrupt and (thread or not isinstance(error, Exception)):
                interrupt()
            raise
        finally:
            self.interrupt = None

    def on_kill(self) -> None:
        """Airflow calls this in a signal handler and then lets the task go on, so it has to raise."""
        if self.interrupt:
            interrupt, self.interrupt = self.interrupt, None
            interrupt()
            raise calling.Cancelled("the task was told to stop")


def _keep(call: Callable[[], Any], ended: list[Callable[[], Any]]) -> None:
    """Leaves a function that gives what `call` gave, or raises what it raised."""
    from concurrent.futures import Future

    outcome: Future[Any] = Future()
    try:
        outcome.set_result(call())
    except BaseException as error:
        outcome.set_exception(error)
    ended.append(outcome.result)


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
