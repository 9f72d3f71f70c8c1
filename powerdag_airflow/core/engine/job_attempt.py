"""One attempt of one job. `perform` runs on the job's thread; the rest are changes in the sense of threads.py.

Nothing is ever raised into a job's thread, where it could land inside a lock or in other code altogether. A job that is
stopped or out of time is told so and has its processes killed, and the run goes on whether or not it returns.
"""

from __future__ import annotations

import threading
import traceback
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.engine import calling, killing
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.rules import Step, Upstream

if TYPE_CHECKING:
    from concurrent.futures import Future

    from powerdag_airflow.core.engine.execution import JobSetup
    from powerdag_airflow.core.engine.timers import Timer
    from powerdag_airflow.core.engine.workflow_run import WorkflowRun


class JobAttempt:
    # Defaults on the class, since most attempts set none of these and one is made for every node.
    result: Any = None
    error: BaseException | None = None
    _thread: threading.Thread | None = None
    _future: Future[Any] | None = None
    _timer: Timer | None = None
    _earlier_processes: frozenset[int] | set[int] = frozenset()
    """What other jobs have left running from the same thread."""
    _cancelled = False
    _ended = False

    def __init__(self, run: WorkflowRun, step: Step, setup: JobSetup, number: int) -> None:
        self.run, self.step, self.setup, self.number = run, step, setup, number
        context, path = run.context_of(step), (*run.path, step.id)
        self.ctx = JobContext(step.params, context, self._upstream, self._progress, run.run_key, path, run.fire_time)
        if setup.job.standalone:
            self.ctx.init_params, self.ctx.declared = run.report.init_params, run.plan.workflow.params
        if run.key and setup.job.run_on == "workers" and (key := run.key_of(step)):
            self.ctx.job_key = key
            run.execution.known_to_gateway.add(path)
        self._undecided = [True]
        """Whoever pops this first, the job as it returns or `cancel`, says how the attempt ends."""

    def perform(self) -> bool:
        """Returns False if the attempt was cancelled, since its thread's processes are about to be killed."""
        self._thread = thread = threading.current_thread()
        if not self._undecided:
            return True
        setup, ctx, result, error = self.setup, self.ctx, None, None
        if setup.time_limit:
            with suppress(Exception):  # Loading is not the job's time. If it fails, it fails again below.
                setup.load()
            self._earlier_processes = killing.started_by(thread)
            self._timer = self.run.timers.later(
                setup.time_limit, partial(self.cancel, calling.timed_out(setup.time_limit))
            )
        try:
            variables = self.run.execution.context_variables.copy()
            result = variables.run(calling.call, setup.function or setup.load(), ctx, setup.tries, setup.convert)
        except BaseException as raised:
            error = raised
        try:
            self._undecided.pop()
        except IndexError:
            if type(result) is CoroutineType:
                result.close()
            killing.kill(self._processes())
            self._thread = None
            return False
        self.result, self.error = result, error
        self.run.threads.changes.append(self._go_async if type(result) is CoroutineType else self._end)
        return True

    def _go_async(self) -> None:
        from asyncio import run_coroutine_threadsafe

        coroutine: Coroutine[Any, Any, Any] = self.result
        self.result = self._thread = None
        if self._cancelled:
            coroutine.close()
            return self._end()
        self._undecided.append(True)
        execution = self.run.execution
        self._future = execution.context_variables.run(run_coroutine_threadsafe, coroutine, execution.event_loop())
        self._future.add_done_callback(lambda future: self.run.threads.post(partial(self._awaited, future)))

    def _awaited(self, future: Future[Any]) -> None:
        if self._undecided:
            self._undecided.pop()
            self.error = JobFailed("the job was cancelled") if future.cancelled() else future.exception()
            self.result = None if self.error else future.result()
            self._end()

    def cancel(self, reason: str) -> None:
        """For a stop or a time limit. It comes too late for a job that has returned, unless that gave a coroutine."""
        processes = self._processes()
        try:
            self._undecided.pop()
        except IndexError:
            if type(self.result) is CoroutineType and not self._cancelled:
                self._cancelled, self.error = True, JobFailed(reason)
            return
        self._cancelled = self.ctx.cancelled = True
        self.error = JobFailed(reason)
        self.run.execution.cancelled_jobs = True
        if self._future:
            self._future.cancel()
        self.run.timers.later(calling.CALLBACK_SECONDS, self._end)
        self.run.execution.clean_up(partial(self._clean_up, self.ctx, processes))

    def _clean_up(self, ctx: JobContext, processes: set[int]) -> bool:
        """Not a change, since the job's callbacks may block."""
        processes = killing.with_descendants(processes)
        ctx.cancel()
        killing.kill(processes | self._processes())
        self.run.timers.later(calling.GRACE_SECONDS if self._thread else 0, self._end)
        return True

    def _processes(self) -> set[int]:
        thread = self._thread
        return killing.started_by(thread) - self._earlier_processes if thread else set()

    def _end(self) -> None:
        if self._ended:
            return
        self._ended = True
        if self._timer:
            self._timer.cancel()
        if self.error and not isinstance(self.error, PowerDagError):
            trace = masking.mask("".join(traceback.format_exception(self.error)), self.run.secrets_of(self.step))
            self.ctx.log.error("%s failed\n%s", self.step.name, trace.rstrip())
        self.run.attempt_ended(self)
        if self._cancelled:
            self.ctx.abandoned = True
        else:
            del self.ctx  # It points back here, and a cycle for each node would keep the collector busy.

    def _upstream(self) -> Upstream:
        return self.run.upstream_of(self.step)

    def _progress(self, fraction: float, message: str) -> None:
        if self._undecided:
            self.run.progressed(self.step.id, fraction, message)
