"""One run of one workflow. Every method is a change in the sense of crew.py, unless it says otherwise."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable
from functools import partial
from time import time
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import decisions
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.engine.attempt import Attempt
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import Context, Plan, Progress, Step, Upstream, blocks, outcome, task_id
from powerdag_airflow.core.rules.progress import DISABLED, STOPPED, TIMED_OUT
from powerdag_airflow.core.rules.upstream import Found

if TYPE_CHECKING:
    from powerdag_airflow.core.engine.execution import Execution

WAITING, RUNNING, SUCCEED, FAILED = Status.WAITING, Status.RUNNING, Status.SUCCEED, Status.FAILED


class Run:
    """Fills in `report`, which is new or was made ready for a retry in place."""

    def __init__(
        self, execution: Execution, plan: Plan, report: Report, path: tuple[int, ...], on_end: Callable[[], None]
    ) -> None:
        self.execution, self.crew, self.plan, self.report, self.path = execution, execution.crew, plan, report, path
        self.context = Context(report.context)
        self.key = uuid.uuid4().hex
        self._on_end = on_end
        self._progress = Progress(plan.graph)
        self._nodes = report.nodes
        self._order = max((node.order for node in report.nodes.values()), default=0)
        self._active: dict[int, Attempt | Run | threading.Timer | None] = {}
        """What each unfinished node is at: an attempt, a child, the wait for a retry, or (None) the wait for a pool."""
        self._unmasked: dict[int, Any] = {}
        self._halted = False
        self._stopped: tuple[Status, str] | None = None
        self._timer: threading.Timer | None = None
        self._progressed: set[int] = set()

    def start(self, time_limit: float | None = None) -> None:
        report, limit = self.report, time_limit or max(self.plan.workflow.time_limit, 0) / 1000
        report.status, report.start = RUNNING, report.start or time()
        if limit:
            self._timer = self.crew.later(limit, partial(self.stop, FAILED, f"{TIMED_OUT} after {limit:g} s"))
        self._release(self.plan.graph.roots.copy(), time())

    def stop(self, status: Status = Status.STOPPED, reason: str = STOPPED) -> None:
        if self.report.status is not RUNNING or self._stopped:
            return
        self._halted, self._stopped = True, (status, reason)
        for node_id, doing in list(self._active.items()):
            if isinstance(doing, Attempt):
                doing.abort(reason)
            elif isinstance(doing, Run):
                doing.stop(Status.STOPPED, reason)
            elif doing:
                doing.cancel()
                self._record(self.plan.steps[node_id], Status.STOPPED, reason, time())
        self._release([], time())

    def _release(self, queue: list[int], now: float) -> None:
        """Settle the nodes that take no time first, as PowerJob does: a failed decision holds back its siblings."""
        steps, nodes, progress = self.plan.steps, self._nodes, self._progress
        starting = []
        for node_id in queue:
            if self._halted:
                break
            step, node = steps[node_id], nodes[node_id]
            if node.status is WAITING:
                node.ready = now
                if step.is_job or (step.child and step.node.enable):
                    starting.append(step)
                    continue
                if step.node.enable:
                    self._decide(step, node)
                else:
                    self._record(step, SUCCEED, DISABLED, None)
            if not blocks(step.node, node.status):
                queue += progress.passed(node_id, outcome.answer(step.node, node))
        while progress.cancelled:
            node_id = progress.cancelled.pop()
            if nodes[node_id].status is WAITING:
                self._record(steps[node_id], Status.CANCELED, None, None)
        if self._halted:
            self._drop_queued()
        else:
            for step in starting:
                if step.child:
                    self._start_child(step, step.child)
                else:
                    self._start_job(step, 1)
        if not self._active:
            self._finish()

    def _decide(self, step: Step, node: NodeReport) -> None:
        self._begin(step, node)
        workflow = self.plan.workflow
        language = step.node.language or workflow.language
        try:
            upstream = Upstream(self.find_upstream, step.id)
            answer = decisions.decide(step.params, language, self.context.view, upstream, workflow.timezone or None)
        except JobFailed as error:
            self._record(step, FAILED, calling.failure_text(error), time())
        else:
            self._record(step, SUCCEED, "true" if answer else "false", time())

    def _begin(self, step: Step, node: NodeReport) -> None:
        node.status, node.seen = RUNNING, self._order
        node.tries += 1
        if node.start is None:
            node.start = time()
        if self.execution.listeners:
            self.execution.tell("started", (*self.path, step.id), node)

    def _start_job(self, step: Step, number: int, admitted: bool = False) -> None:
        node_id, recipe = step.id, self.execution.recipe(step)
        if recipe.pool and not admitted:
            self._active[node_id] = None
            if not recipe.pool.admit(partial(self._admitted, step, number)):
                self._nodes[node_id].message = f"waiting for pool {recipe.pool.name}"
                return
        self._begin(step, self._nodes[node_id])
        self._active[node_id] = attempt = Attempt(self, step, recipe, number)
        if recipe.time_limit:
            attempt.start_timed(recipe.time_limit)
        else:
            self.crew.jobs.append(attempt.perform)

    def _admitted(self, step: Step, number: int) -> bool:
        if step.id not in self._active:
            return False
        self._nodes[step.id].message = ""
        self._start_job(step, number, admitted=True)
        return True

    def _drop_queued(self) -> None:
        """A job that still waits for its pool has not started, so it never does. One between attempts has."""
        for node_id in [node_id for node_id, doing in self._active.items() if doing is None]:
            node = self._nodes[node_id]
            node.message = ""
            if node.status is WAITING:
                del self._active[node_id]
            elif self._stopped:
                self._record(self.plan.steps[node_id], Status.STOPPED, self._stopped[1], time())

    def attempt_ended(self, attempt: Attempt) -> None:
        step, result, error, now = attempt.step, attempt.result, attempt.error, time()
        node_id = step.id
        if self._progressed:
            self._tell_progress(node_id)
        if attempt.ctx.appended:
            error = self._merge(node_id, dict(attempt.ctx.appended)) or error
        if error is None:
            if result is not None and (shown := calling.shown(result, step.secrets())) is not result:
                self._unmasked[node_id], result = result, shown
            self._pass_on(step, SUCCEED, result, now)
        elif self._stopped:
            self._pass_on(step, Status.STOPPED, self._stopped[1], now)
        elif attempt.number > attempt.recipe.retries:
            self._pass_on(step, FAILED, calling.failure_text(error, step.secrets()), now)
        else:
            self._retry_later(attempt, calling.failure_text(error, step.secrets()))
        if attempt.recipe.pool:
            attempt.recipe.pool.release()

    def _retry_later(self, attempt: Attempt, failure: str) -> None:
        step, number = attempt.step, attempt.number
        node = self._nodes[step.id]
        node.result = failure

        def retry() -> None:
            if not self._stopped:
                self._start_job(step, number + 1)

        self._active[step.id] = self.crew.later(calling.retry_delay(attempt.recipe.job, number), retry)
        self.execution.tell("retrying", (*self.path, step.id), node)

    def _merge(self, node_id: int, appended: dict[str, str]) -> JobFailed | None:
        try:
            self.context.merge(appended)
        except JobFailed as error:
            return error
        node = self._nodes[node_id]
        node.appended = {**node.appended, **appended} if node.appended else appended
        self._order = node.order = self._order + 1
        return None

    def _start_child(self, step: Step, plan: Plan) -> None:
        node = self._nodes[step.id]
        child = node.child = node.child or outcome.new_report(plan, dict(self.context.values))
        self._begin(step, node)

        def ended() -> None:
            status, result = child.status, child.result
            if status is SUCCEED and not step.node.isolate_context:
                error = (appended := outcome.appended_by(child)) and self._merge(step.id, appended)
                status, result = (FAILED, str(error)) if error else (status, result)
            self._pass_on(step, status, result, time())

        # Queued, so that children which take no time do not recurse.
        run = Run(self.execution, plan, child, (*self.path, step.id), lambda: self.crew.changes.append(ended))
        self._active[step.id] = run
        run.start(max(step.node.time_limit, 0) / 1000)

    def _pass_on(self, step: Step, status: Status, result: Any, now: float) -> None:
        self._record(step, status, result, now)
        passes = status is SUCCEED or not blocks(step.node, status)
        ready = self._progress.passed(step.id) if passes and not self._halted else []
        if ready or self._halted or not self._active:
            self._release(ready, now)

    def _record(self, step: Step, status: Status, result: Any, end: float | None) -> None:
        self._active.pop(step.id, None)
        node = self._nodes[step.id]
        node.status, node.result, node.end = status, result, end
        self._order = node.order = self._order + 1
        if status is not SUCCEED and blocks(step.node, status) and not self.plan.workflow.continue_on_failure:
            self._halted = True
        if self.execution.listeners:
            self.execution.tell("ended", (*self.path, step.id), node)

    def _finish(self) -> None:
        report = self.report
        if report.status is not RUNNING:
            return
        if self._timer:
            self._timer.cancel()
        outcome.conclude(report, self.plan.graph.nodes)
        if self._stopped and report.status is not SUCCEED:
            report.status, report.result = self._stopped
        report.end = time()
        self._on_end()

    def find_upstream(self, node_id: int) -> Found:
        """Called from any thread: the nodes that it reads have ended."""
        for parent in self.plan.graph.parents[node_id]:
            step, node = self.plan.steps[parent], self._nodes[parent]
            if step.node.enable and node.status is not Status.CANCELED:
                yield task_id(parent), step.name, self._unmasked.get(parent, node.result)

    def progressed(self, node_id: int, fraction: float, message: str) -> None:
        """Called from a job's thread, perhaps in a tight loop, so listeners hear of it a few times a second."""
        node = self._nodes[node_id]
        node.progress, node.message = fraction, message
        if self.execution.listeners and node_id not in self._progressed:
            self._progressed.add(node_id)
            self.crew.later(0.05, partial(self._tell_progress, node_id))

    def _tell_progress(self, node_id: int) -> None:
        if node_id in self._progressed:
            self._progressed.remove(node_id)
            self.execution.tell("progress", (*self.path, node_id), self._nodes[node_id])
