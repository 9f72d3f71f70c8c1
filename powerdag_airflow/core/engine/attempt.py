"""One attempt of one job. `perform` runs on a job's thread; the rest changes the run, one call at a time."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Coroutine
from contextlib import suppress
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.rules import Step, Upstream
from powerdag_airflow.core.rules.progress import TIMED_OUT

if TYPE_CHECKING:
    from concurrent.futures import Future

    from powerdag_airflow.core.engine.execution import Recipe
    from powerdag_airflow.core.engine.workflow_run import Run

GRACE_SECONDS = 0.2
"""How long an interrupted job gets for its `finally` blocks before the run goes on without it."""


class Attempt:
    __slots__ = ("claim", "ctx", "error", "future", "number", "recipe", "result", "run", "step", "thread", "timer")

    def __init__(self, run: Run, step: Step, recipe: Recipe, number: int) -> None:
        self.run, self.step, self.recipe, self.number = run, step, recipe, number
        self.ctx = JobContext(
            step.params, run.context.view, self.upstream, self.progress, run.key, (*run.path, step.id)
        )
        self.claim = [True]
        """Whoever pops this, the job as it returns or an interrupt, ends the attempt."""
        self.result: Any = None
        self.error: BaseException | None = None
        self.thread: threading.Thread | None = None
        self.future: Future[Any] | None = None
        self.timer: threading.Timer | None = None

    def start_timed(self, seconds: float) -> None:
        """On a thread of its own, so that the processes which that thread starts are known to be this job's."""

        def perform() -> None:
            with suppress(Exception):  # Loading is not the job's time. If it fails, it fails again in the attempt.
                self.step.function or self.recipe.load()
            self.timer = self.run.crew.later(seconds, lambda: self.abort(f"{TIMED_OUT} after {seconds:g} s"))
            if self.perform():
                self.run.crew.post(bool)

        threading.Thread(target=perform, name="powerdag", daemon=True).start()

    def perform(self) -> bool:
        self.thread = threading.current_thread()
        if not self.claim:
            return False
        result = error = None
        try:
            recipe = self.recipe
            result = calling.call(recipe.function or recipe.load(), self.ctx, recipe.tries)
        except BaseException as raised:
            error = raised
        try:
            self.claim.pop()
        except IndexError:
            return False
        self.result, self.error = result, error
        self.run.crew.changes.append(self._go_async if type(result) is CoroutineType else self._end)
        return True

    def _go_async(self) -> None:
        from asyncio import run_coroutine_threadsafe

        coroutine: Coroutine[Any, Any, Any] = self.result
        self.result = self.thread = None
        if self.ctx.cancelled:
            coroutine.close()
            return self._end()
        self.claim.append(True)
        self.future = run_coroutine_threadsafe(coroutine, self.run.execution.event_loop())
        self.future.add_done_callback(lambda future: self.run.crew.post(lambda: self._awaited(future)))

    def _awaited(self, future: Future[Any]) -> None:
        if self.claim:
            self.claim.pop()
            self.error = JobFailed("the job was cancelled") if future.cancelled() else future.exception()
            self.result = None if self.error else future.result()
            self._end()

    def abort(self, reason: str) -> None:
        try:
            self.claim.pop()
        except IndexError:
            if type(self.result) is CoroutineType and self.error is None:
                self.ctx.cancelled, self.error = True, JobFailed(reason)
            return
        self.error = JobFailed(reason)
        self.run.execution.aborted = True
        threading.Thread(target=self._interrupt, name="powerdag", daemon=True).start()

    def _interrupt(self) -> None:
        try:
            if self.future:
                self.future.cancel()
            calling.interrupt(self.ctx, self.thread)
            if self.thread:
                self.thread.join(GRACE_SECONDS)
        finally:
            self.run.crew.post(self._end)

    def _end(self) -> None:
        if self.timer:
            self.timer.cancel()
        if self.error and not isinstance(self.error, PowerDagError):
            trace = masking.mask("".join(traceback.format_exception(self.error)), self.step.secrets())
            self.ctx.log.error("%s failed\n%s", self.step.name, trace.rstrip())
        self.run.attempt_ended(self)
        del self.ctx  # It points back here, and a cycle for each node would keep the collector busy.

    def upstream(self) -> Upstream:
        return Upstream(self.run.find_upstream, self.step.id)

    def progress(self, fraction: float, message: str) -> None:
        if self.claim:
            self.run.progressed(self.step.id, fraction, message)
