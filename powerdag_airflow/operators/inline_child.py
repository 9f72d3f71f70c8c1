"""A whole graph inside one task, on the in-process engine."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise
from time import monotonic
from typing import Any

from airflow.sdk.exceptions import AirflowRuntimeError

from powerdag_airflow.core.engine import Event, Execution, killing
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobKey, NodeLog
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import Plan, context, outcome
from powerdag_airflow.internals.relay import SupervisorRelay
from powerdag_airflow.operators import metrics
from powerdag_airflow.operators.task_attempt import TaskAttempt
from powerdag_airflow.runs import inner, values
from powerdag_airflow.runs.messages import InnerRows, ReadInner, Update

LIVE_SECONDS = 0.5
ROWS_AT_ONCE = 2_000
UNSAVED_SECONDS = 0.1
"""For how long Java jobs may follow each other with no save. It is by saving that the task learns of a stop."""


def run(
    attempt: TaskAttempt,
    plan: Plan,
    time_limit: float | None,
    run_key: str,
    params: dict[str, str],
    *,
    flows_back: bool,
) -> Any:
    start = _saved(attempt, plan) or outcome.new_report(plan, {**attempt.context(), **params}, run_key)
    start.fire_time, start.timezone = attempt.admission.fire_time
    start.init_params = attempt.init_params() if run_key else None
    start.secrets = attempt.run.secrets
    notes = attempt.admission.notes
    key = JobKey(notes["key"], inherited=notes != attempt.first_notes) if "key" in notes else None
    execution = Execution(plan, resume=start, time_limit=time_limit, paused=True, relay=SupervisorRelay(), key=key)
    saver = _Saver(attempt, plan, execution)
    execution.listeners.append(saver)
    attempt.task.interrupt = execution.stop
    execution.start()
    try:
        due = monotonic() + LIVE_SECONDS
        while not execution.wait(max(due - monotonic(), 0)):
            execution.inspect(lambda _: saver.show())
            due = monotonic() + LIVE_SECONDS
    finally:
        execution.stop()
        execution.wait()
        attempt.task.interrupt = None
        if execution.cancelled_jobs:
            killing.kill_children()
    saver.finish()
    report = execution.report
    if report.status is not Status.SUCCEED:
        raise JobFailed(report.result)
    attempt.appended = context.appended_by(plan.graph, report) if flows_back else {}
    unmasked = outcome.unmasked_result(report, plan.graph.nodes)
    return report.result if unmasked is None else unmasked


def _saved(attempt: TaskAttempt, plan: Plan) -> Report | None:
    """What earlier attempts had done, with its values fetched."""
    run = attempt.run
    report = inner.report_of(run.ask(ReadInner(), InnerRows).rows, plan) if attempt.admission.resumes else None
    if report is None or report.dag_id != plan.dag_id:
        return None

    def fetch_result(holder: NodeReport | Report) -> None:
        result, holder.result = run.result(holder.result), run.shown_result(holder.result)
        if isinstance(holder, NodeReport) and result != holder.result:
            holder.unmasked = result

    run.fetch(values.references_in(report))
    values.rewrite(report, run.text, fetch_result)
    return report


class _Saver:
    """A listener that stores each node as it ends, before its successors start. Other changes go along with that.

    A Java job's success can wait for the next save: were the task to die, its retry would get it from the gateway.
    """

    def __init__(self, attempt: TaskAttempt, plan: Plan, execution: Execution) -> None:
        self._attempt, self._plan, self._execution = attempt, plan, execution
        self._top = NodeReport(child=execution.report)
        self._changed = {key: node for key, node in inner.nodes_of(execution.report) if node.status is Status.WAITING}
        self._changed[inner.TOP] = self._top
        self._failure: Exception | None = None
        self._saved_at = monotonic()
        self._has_keys = "key" in attempt.admission.notes

    def __call__(self, event: Event) -> None:
        kind, path, node = event
        plan, owner = self._plan, self._execution.report
        step = plan.steps[path[0]]
        for above, node_id in pairwise(path):
            owner = owner.nodes[above].child or owner
            step = step if owner.for_each or not step.child else step.child.steps[node_id]
        self._changed[inner.key_of(owner, path[-1])] = node
        if kind in ("ended", "retrying") and node.attempts and node.start:
            last = node.attempts[-1]
            self._attempt.run.hide(self._execution.report.secrets)
            metrics.attempt_ended(self._attempt.task.dag_id, step.node.node_type, last.status, last.start, last.end)
            NodeLog(path).info("%s: %s: %.200s", node.name, node.status, node.result)
            can_wait = node.status is Status.SUCCEED and path in self._execution.known_to_gateway
            if not can_wait or monotonic() - self._saved_at > UNSAVED_SECONDS:
                self._save_or_halt()
        elif kind == "started" and node.child and self._has_keys:  # A key stands for an item or child as it is now.
            self._save_or_halt()

    def _save_or_halt(self) -> None:
        """No job may start that could not be recorded."""
        try:
            self._save(patiently=True)
        except (JobFailed, AirflowRuntimeError) as error:
            self._failure = self._failure or error
            self._execution.halt()

    def show(self) -> None:
        """For the live view, which can do without."""
        with suppress(JobFailed, AirflowRuntimeError):
            self._save(patiently=False)

    def finish(self) -> None:
        self._changed[inner.TOP] = self._top
        self._save(patiently=True)
        if self._failure and self._execution.report.status is not Status.SUCCEED:
            raise self._failure

    def _save(self, *, patiently: bool) -> None:
        run, keys = self._attempt.run, list(self._changed)
        for start in range(0, len(keys), ROWS_AT_ONCE):
            batch = keys[start : start + ROWS_AT_ONCE]
            rows = {key: inner.row_of(self._changed[key], run.packer, run.secrets) for key in batch}
            run.tell(Update(inner_rows=rows), patiently=patiently)
            for key in batch:
                del self._changed[key]
            self._saved_at = monotonic()
