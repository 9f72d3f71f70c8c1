"""One run of one workflow. Every method is a change in the sense of threads.py, unless it says otherwise."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from time import time
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import decisions, masking
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.engine.job_attempt import JobAttempt
from powerdag_airflow.core.engine.timers import Timer
from powerdag_airflow.core.errors import BadInput, JobFailed, JobSkipped
from powerdag_airflow.core.fire_time import FireTime
from powerdag_airflow.core.job_context import JobKey
from powerdag_airflow.core.memory import bulk_allocation
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import (
    Context,
    Plan,
    Step,
    Upstream,
    blocks,
    context,
    edits,
    handlers,
    outcome,
    records,
    task_id,
)
from powerdag_airflow.core.rules.progress import DISABLED, STOPPED
from powerdag_airflow.core.rules.upstream import Found

if TYPE_CHECKING:
    from powerdag_airflow.core.engine.execution import Execution

WAITING, RUNNING, SUCCEED, FAILED = Status.WAITING, Status.RUNNING, Status.SUCCEED, Status.FAILED
MANY = 500
"""More attempts than this, made at once, would have the cycle collector walk the whole program's objects."""


class WorkflowRun:
    """Fills in `report`, which is new or was made ready for a retry in place."""

    key: JobKey | None = None
    """What the keys of its Java jobs start with."""

    def __init__(
        self, execution: Execution, plan: Plan, report: Report, path: tuple[int, ...], on_end: Callable[[], None]
    ) -> None:
        self.execution, self.plan, self.report, self.path = execution, plan, report, path
        self.threads, self.timers = execution.threads, execution.timers
        self.context = Context(report.context)
        self._on_end = on_end
        self.run_key, self.fire_time = report.run_key, FireTime(report.fire_time or 0, report.timezone)
        self._progress = handlers.progress_of(plan.graph, report.nodes)
        self._nodes = report.nodes
        self._order = max((node.order for node in report.nodes.values()), default=0)
        self._active: dict[int, JobAttempt | WorkflowRun | Timer | None] = {}
        """What each unfinished node is at: an attempt, a child, the wait for a retry, or (None) the wait for a pool."""
        self._halted = False
        self._stopped: tuple[Status, str] | None = None
        self._timer: Timer | None = None
        self._progressed: set[int] = set()

    def start(self, limit: float | None) -> None:
        report = self.report
        report.status, report.start = RUNNING, report.start or time()
        if limit:
            self._timer = self.timers.later(limit, partial(self.stop, FAILED, calling.timed_out(limit)))
        self._release(self._progress.roots.copy(), time())

    def stop(self, status: Status = Status.STOPPED, reason: str = STOPPED) -> None:
        if self.report.status is not RUNNING or self._stopped:
            return
        self._halted, self._stopped = True, (status, reason)
        for node_id, doing in list(self._active.items()):
            if isinstance(doing, JobAttempt):
                doing.cancel(reason)
            elif isinstance(doing, WorkflowRun):
                doing.stop(Status.STOPPED, reason)
            elif doing:
                doing.cancel()
                self._record(self.plan.steps[node_id], Status.STOPPED, reason, time())
        self._release([], time())

    def _release(self, queue: list[int], now: float) -> None:
        """Goes on from nodes that are ready, or have just ended."""
        while True:
            starting, queue = self._settle(queue, now), []
            if self._halted:
                held_back = [step.id for step in starting if self._is_held_back(step.id)] + self._drop_queued()
                starting = [step for step in starting if not self._is_held_back(step.id)]
                queue = [ready for node_id in held_back for ready in self._progress.blocked(node_id)]
            if len(starting) > MANY:
                with bulk_allocation():
                    self._start_all(starting, queue)
            else:
                self._start_all(starting, queue)
            if not queue:
                break
        if not self._active:
            self._finish()

    def _start_all(self, steps: list[Step], failed: list[int]) -> None:
        """Adds those that fail at once to `failed`."""
        for step in steps:
            if step.is_job:
                self._start_job(step, 1)
            elif not self._start_inner(step):
                failed.append(step.id)

    def _settle(self, queue: list[int], now: float) -> list[Step]:
        """Settles the nodes that take no time, and returns the rest. So a failed decision holds back its siblings."""
        steps, nodes, progress = self.plan.steps, self._nodes, self._progress
        starting = []
        for node_id in () if self._stopped else queue:
            step, node = steps[node_id], nodes[node_id]
            if node.status is WAITING and not (self._halted and self._is_held_back(node_id)):
                node.ready = now
                if step.is_job or not self._settle_at_once(step, node):
                    starting.append(step)
                    continue
            if node.status is Status.CANCELED:
                queue += progress.skipped(node_id)
            elif node.status is WAITING or blocks(step.node, node.status):
                queue += progress.blocked(node_id)
            else:
                queue += progress.passed(node_id, outcome.answer(step.node, node))
        while progress.cancelled:
            node_id = progress.cancelled.pop()
            if nodes[node_id].status is WAITING:
                self._record(steps[node_id], Status.CANCELED, None, None)
        return starting

    def _is_held_back(self, node_id: int) -> bool:
        """Once the run has halted. A failure lets handlers start, and a stop does not."""
        return bool(self._stopped) or self.execution.halted or node_id not in self.plan.graph.handlers

    def _settle_at_once(self, step: Step, node: NodeReport) -> bool:
        """False for a node that takes time."""
        if not step.node.enable:
            self._record(step, SUCCEED, DISABLED, None)
            return True
        match step.node.node_type:
            case NodeType.DECISION:
                self._decide(step, node)
                return True
            case NodeType.JOB | NodeType.NESTED_WORKFLOW:
                return False

    def _decide(self, step: Step, node: NodeReport) -> None:
        self._begin(step, node)
        workflow = self.plan.workflow
        language = step.node.language or workflow.language
        try:
            upstream = self.upstream_of(step).as_json()
            answer = decisions.decide(step.params, language, self.context.view, upstream, workflow.timezone or None)
        except JobFailed as error:
            self._record(step, FAILED, calling.failure_text(error, self.secrets_of(step)), time())
        else:
            self._record(step, SUCCEED, "true" if answer else "false", time())

    def _begin(self, step: Step, node: NodeReport) -> None:
        records.begin(node, time(), self._order, self._order)
        if self.execution.listeners:
            self.execution.tell("started", (*self.path, step.id), node)

    def _start_job(self, step: Step, number: int, admitted: bool = False) -> None:
        node_id, setup = step.id, self.execution.setup_of(step)
        if setup.pool and not admitted:
            self._active[node_id] = None
            if not setup.pool.admit(partial(self._admitted, step, number)):
                self._nodes[node_id].message = f"waiting for pool {setup.pool.name}"
                return
        self._begin(step, self._nodes[node_id])
        self._active[node_id] = attempt = JobAttempt(self, step, setup, number)
        self.threads.jobs.append(attempt.perform)

    def _admitted(self, step: Step, number: int) -> bool:
        if step.id not in self._active:
            return False
        self._nodes[step.id].message = ""
        self._start_job(step, number, admitted=True)
        return True

    def _drop_queued(self) -> list[int]:
        """A job that still waits for its pool has not started, so it never does. One between attempts has."""
        dropped = []
        for node_id in [each for each, doing in self._active.items() if doing is None and self._is_held_back(each)]:
            node = self._nodes[node_id]
            node.message = ""
            if node.status is WAITING:
                del self._active[node_id]
                dropped.append(node_id)
            elif self._stopped:
                self._record(self.plan.steps[node_id], Status.STOPPED, self._stopped[1], time())
        return dropped

    def attempt_ended(self, attempt: JobAttempt) -> None:
        step, result, error, now = attempt.step, attempt.result, attempt.error, time()
        if self._progressed:
            self._tell_progress(step.id)
        appended = dict(attempt.ctx.appended) if attempt.ctx.appended else None
        if appended and (refusal := self._merge(appended)):
            appended, error = None, refusal
        if error is None:
            if result is not None and (shown := masking.mask_result(result, self.secrets_of(step))) is not result:
                self.execution.report.secrets = self.secrets_of(step) | masking.remembered()
                self._nodes[step.id].unmasked, result = result, shown
            self._pass_on(step, SUCCEED, result, now, appended)
        elif isinstance(error, JobSkipped):
            self._nodes[step.id].message = calling.failure_text(error, self.secrets_of(step))
            self._pass_on(step, Status.CANCELED, None, now, appended)
        elif self._stopped:
            self._pass_on(step, Status.STOPPED, self._stopped[1], now, appended)
        elif attempt.number > attempt.setup.retries:
            self._pass_on(step, FAILED, calling.failure_text(error, self.secrets_of(step)), now, appended)
        else:
            self._order += 1
            failure = calling.failure_text(error, self.secrets_of(step))
            records.fail_attempt(self._nodes[step.id], failure, appended, now, self._order)
            self._retry_later(attempt)
        if attempt.setup.pool:
            attempt.setup.pool.release()

    def secrets_of(self, step: Step) -> set[str]:
        """What a node might repeat: the passwords in its parameters, and those that the run has met."""
        return step.secrets() | self.execution.report.secrets

    def _retry_later(self, attempt: JobAttempt) -> None:
        step, number = attempt.step, attempt.number

        def retry() -> None:
            if not self._stopped:
                self._start_job(step, number + 1)

        self._active[step.id] = self.timers.later(calling.retry_delay(attempt.setup.job, number), retry)
        self.execution.tell("retrying", (*self.path, step.id), self._nodes[step.id])

    def _merge(self, appended: dict[str, str]) -> JobFailed | None:
        try:
            self.context.merge(appended)
        except JobFailed as error:
            return error
        self.execution.note_secrets(appended)
        return None

    def _start_inner(self, step: Step) -> bool:
        """Starts a node's child, or its items. Returns False if the node has failed at once."""
        node = self._nodes[step.id]
        # Queued, so that children which take no time do not recurse.
        ended = partial(self.threads.changes.append, partial(self._inner_ended, step))
        try:
            run = self.execution.inner_run(self, step, ended)
        except (JobFailed, BadInput) as error:
            self._begin(step, node)
            self._record(step, FAILED, calling.failure_text(error, self.secrets_of(step)), time())
            return False
        node.child, self._active[step.id], run.key = run.report, run, self.key_of(step)
        self._begin(step, node)
        run.start(None if step.node.for_each else calling.shortest(step.node.time_limit, run.plan.workflow.time_limit))
        return True

    def _inner_ended(self, step: Step) -> None:
        run = self._active[step.id]
        assert isinstance(run, WorkflowRun)
        if run.report.status is not SUCCEED:
            return self._pass_on(step, run.report.status, run.report.result, time(), None)
        keeps_its_own = step.node.isolate_context or step.node.for_each
        appended = None if keeps_its_own else context.appended_by(run.plan.graph, run.report)
        if appended and (refusal := self._merge(appended)):
            return self._pass_on(step, FAILED, str(refusal), time(), None)
        result, self._nodes[step.id].unmasked = run.results()
        self._pass_on(step, SUCCEED, result, time(), appended or None)

    def results(self) -> tuple[Any, Any]:
        """Of a run that has succeeded: its result, and the unmasked one if that has a password hidden."""
        return self.report.result, outcome.unmasked_result(self.report, self.plan.graph.nodes)

    def _pass_on(self, step: Step, status: Status, result: Any, now: float, appended: dict[str, str] | None) -> None:
        self._record(step, status, result, now, appended)
        if status is SUCCEED and not self._halted:
            ready = self._progress.passed(step.id)
            if ready or not self._active:
                self._release(ready, now)
        else:
            self._release([step.id], now)

    def _record(
        self, step: Step, status: Status, result: Any, end: float | None, appended: dict[str, str] | None = None
    ) -> None:
        self._active.pop(step.id, None)
        node = self._nodes[step.id]
        self._order += 1
        records.finish(node, status, result, end, self._order, appended)
        if status is not SUCCEED and blocks(step.node, status) and not self.plan.workflow.continue_on_failure:
            self._halted = True
        if self.execution.listeners:
            self.execution.tell("ended", (*self.path, step.id), node)
            self._halted = self._halted or self.execution.halted

    def _finish(self) -> None:
        report = self.report
        if report.status is not RUNNING:
            return
        if self._timer:
            self._timer.cancel()
        self._conclude()
        if self._stopped and report.status is not SUCCEED:
            report.status, report.result = self._stopped
        report.end = time()
        self._on_end()

    def _conclude(self) -> None:
        outcome.conclude(self.report, self.plan.graph.nodes)

    def key_of(self, step: Step) -> JobKey | None:
        """It stays the same until an end of the node is on record. A handler has none, since a retry repeats it."""
        if self.key is None or step.id in self.plan.graph.handlers:
            return None
        ended = sum(attempt.status in (SUCCEED, FAILED) for attempt in self._nodes[step.id].attempts)
        return self.key._replace(text=f"{self.key.text}/{step.id} {ended} {edits.digest(step.work())}")

    def context_of(self, step: Step) -> Mapping[str, str]:
        return self.context.view

    def upstream_of(self, step: Step) -> Upstream:
        """Read from any thread: the nodes that it reads are at rest."""
        return Upstream(self._find_results, step.id, self._find_statuses)

    def _find_results(self, node_id: int) -> Found:
        for parent in self.plan.graph.parents[node_id]:
            step, node = self.plan.steps[parent], self._nodes[parent]
            if step.node.enable and node.status in (SUCCEED, FAILED):
                yield task_id(parent), step.name, node.true_result

    def _find_statuses(self, node_id: int) -> Found:
        for parent in self.plan.graph.parents[node_id]:
            yield task_id(parent), self.plan.steps[parent].name, str(self._nodes[parent].status)

    def progressed(self, node_id: int, fraction: float, message: str) -> None:
        """Called from a job's thread, perhaps in a tight loop, so listeners hear of it a few times a second."""
        node = self._nodes[node_id]
        node.progress, node.message = fraction, message
        if self.execution.listeners and node_id not in self._progressed:
            self._progressed.add(node_id)
            self.timers.later(0.05, partial(self._tell_progress, node_id))

    def _tell_progress(self, node_id: int) -> None:
        if node_id in self._progressed:
            self._progressed.remove(node_id)
            self.execution.tell("progress", (*self.path, node_id), self._nodes[node_id])
