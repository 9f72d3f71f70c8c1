"""One attempt of one node on a worker: it asks its run whether to start, and tells it how the node ended."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from time import monotonic, time
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowRuntimeError,
    AirflowSkipException,
)

from powerdag_airflow.core import masking
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import Upstream, params
from powerdag_airflow.core.rules.upstream import Found
from powerdag_airflow.internals import lookups, trial_runs, worker
from powerdag_airflow.operators import metrics
from powerdag_airflow.operators.run_client import FetchedContext, RunClient
from powerdag_airflow.runs import conf, format_1, outline, values
from powerdag_airflow.runs.messages import Admission, End, SendOutline, SendParams, Start, Update
from powerdag_airflow.runs.values import Packer

if TYPE_CHECKING:
    from airflow.sdk import Context

    from powerdag_airflow.operators.node import NodeOperator

log = logging.getLogger("powerdag.job")

WAIT = timedelta(seconds=3)


class AsStored(NamedTuple):
    """How a child ended, whose values the run holds already."""

    result: Any
    appended: dict[str, str]


class TaskAttempt:
    """Under `airflow tasks test` it takes the context from the command line, and stores nothing."""

    def __init__(self, task: NodeOperator, context: Context) -> None:
        self.task, self.airflow = task, context
        self.instance: Any = context["ti"]
        self.is_trial = worker.in_tasks_test()
        self.run_key = f"{task.dag_id}/{self.instance.run_id}"
        if self.instance.run_id.startswith(trial_runs.TEMPORARY_RUN) and not self.is_trial:
            raise AirflowSkipException("This run belongs to `airflow tasks test`, which runs one task and no other")
        indexes = {self.instance.map_index, getattr(self.instance, "region_index", None)}
        if indexes - {None, -1} and not task.lister:
            raise AirflowFailException("A workflow's node cannot be mapped or looped: it has one place in the context")
        lookups.wait_out_outages()
        self.run = RunClient(self.instance, read_only=self.is_trial)
        self.run.hide(task.secrets())
        self.first_notes = task.first_notes()
        self._ask_to_start()
        self.remote_job_ended = False
        self.appended: dict[str, str] = {}
        """What this attempt adds to the context when it ends."""
        self._began, self._progress_due = time(), 0.0

    def _ask_to_start(self) -> None:
        text = outline.text_of(self.task.dag) or ""
        self._ask(text and outline.digest_of(text))
        if self.admission.verdict == "send outline":  # This worker has read another version of the file.
            self.run.tell(SendOutline(text=text))
            self._ask()
        while self.admission.verdict == "send params":
            self.run.tell(self._work_out_params())
            self._ask()

    def _ask(self, outline_digest: str = "") -> None:
        question = Start(outline=outline_digest, trial=self.is_trial, notes=self.first_notes)
        self.admission = self.run.ask(question, Admission)
        self.run.packer = Packer(self.admission.run_number)
        self.run.take(self.admission.values)

    def _work_out_params(self) -> SendParams:
        try:
            return SendParams(defaults=self.pack(self._defaults(self.context())))
        except BadInput as error:
            return SendParams(problem=calling.failure_text(error, self.run.secrets))

    def _defaults(self, context: Mapping[str, str]) -> dict[str, str]:
        workflow = self.task.workflow
        return params.defaults(workflow.params, context, self.admission.fire_time) if workflow else {}

    def end_unless_admitted(self) -> None:
        admission = self.admission
        if admission.verdict == "cancel":
            raise AirflowSkipException("Every edge into this node is on a branch that was not taken")
        if admission.verdict == "hold back":
            # A task can end only as a success, a skip or a failure, and clearing the failed ones must take this up.
            raise AirflowFailException(f"Not started: {admission.reason}")
        if admission.verdict == "wait":
            log.info("Not yet: %s", admission.reason)
            raise AirflowRescheduleException(datetime.now(timezone.utc) + WAIT)
        if admission.verdict == "replay" and admission.status is not Status.SUCCEED:
            raise AirflowFailException(f"It does not run again, and had failed: {admission.result}")

    # What the node reads.

    def context(self) -> Mapping[str, str]:
        context: Mapping[str, str] = FetchedContext(self.admission.context, self.run)
        if not self.is_trial:
            return context
        usual = self.task.dag.params.dump()
        given = {key: value for key, value in self.airflow["params"].items() if value != usual.get(key)}
        given.pop("upstream", None)
        context = context if conf.init_params_of(given) is None else conf.context_of(given)
        return {**context, **self._defaults(context)}

    def init_params(self) -> str | None:
        """For a standalone job only, since they may be long."""
        nodes = self.task.workflow.graph.nodes if self.task.workflow and not self.is_trial else ()
        stored = self.admission.init_params
        return self.run.text("initParams", stored) if stored and any(node.standalone for node in nodes) else None

    def upstream(self) -> Upstream:
        return Upstream(self._find_results, self.task.lister or self.task, self._find_statuses)

    def job_context(self, params: str) -> JobContext:
        fired = self.admission.fire_time
        ctx = JobContext(params, self.context(), self.upstream, self._progress, self.run_key, fire_time=fired)
        ctx.init_params, self.appended = self.init_params(), ctx.appended
        ctx.declared = self.task.workflow.params if self.task.workflow else ()
        return ctx

    def _find_results(self, task: NodeOperator) -> Found:
        given: Mapping[str, Any] = (self.is_trial and self.airflow["params"].get("upstream")) or {}
        stored = self.admission.upstream
        self.run.fetch(stored.values())
        for task_id, name, parent in _predecessors(task):
            if task_id in given or name in given:
                yield task_id, name, given.get(task_id, given.get(name))
            elif task_id in stored and outline.kind_of(parent):
                result = self.run.result(stored[task_id])
                by_reference = values.reference_in(stored[task_id])
                yield task_id, name, format_1.with_passwords(result, parent.secrets()) if by_reference else result
            elif task_id in stored:
                yield task_id, name, self.instance.xcom_pull(task_ids=task_id)

    def _find_statuses(self, task: NodeOperator) -> Found:
        for task_id, name, _ in _predecessors(task):
            yield task_id, name, str(self.admission.statuses.get(task_id, Status.SUCCEED))

    # What it tells.

    def _progress(self, fraction: float, message: str) -> None:
        if monotonic() >= self._progress_due:
            self._progress_due = monotonic() + 1
            log.info("%.0f%% %s", fraction * 100, message)
            self.say(message, fraction)

    def say(self, message: str, progress: float | None = None) -> None:
        """Only the live view depends on this, so it is dropped once Airflow's own retries are spent."""
        with suppress(AirflowRuntimeError, JobFailed):
            self.run.tell(Update(progress=progress, message=self._shown(message)), patiently=False)

    def succeed(self, result: Any, refused: list[str]) -> Any:
        """Returns the result as stored. Raises JobFailed if the context would pass its limit."""
        if not isinstance(result, AsStored):
            appended = self._take_appends()
            shown = masking.mask_result(result, self.run.secrets)
            result = AsStored(self.run.packer.result(result, shown, self.run.secrets), appended)
        self.run.take(self.run.packer.new)
        self._end(End(status=Status.SUCCEED, result=result.result, appended=result.appended, refused=refused))
        return result.result

    def fail(self, error: BaseException, *, hopeless: bool) -> str:
        appended = self._take_appends()
        text = calling.failure_text(error, self.run.secrets)
        self._end_anyhow(End(status=Status.FAILED, result=text, appended=appended, hopeless=hopeless))
        return text

    def skip(self, reason: BaseException) -> None:
        self._end_anyhow(End(status=Status.CANCELED, appended=self._take_appends(), message=self._shown(str(reason))))

    def _take_appends(self) -> dict[str, str]:
        appended, self.appended = dict(self.appended), {}
        return self.pack(appended)

    def pack(self, entries: Mapping[str, str]) -> dict[str, str]:
        """Entries of a context as the run stores them. Their values go along with the next news."""
        self.run.note_appends(entries)
        return self.run.packer.entries(entries, self.run.secrets)

    def store_items(self, key: str, texts: list[str]) -> None:
        self.run.tell(Update(items=[self.pack({key: text})[key] for text in texts]))

    def _end_anyhow(self, end: End) -> None:
        """Without its appends, if they would take the context past its limit."""
        try:
            self._end(end)
        except JobFailed as refusal:
            log.error("%s", refusal)
            if end.appended:
                self.run.packer.new.clear()
                self._end(end.model_copy(update={"appended": {}}))

    def _end(self, end: End) -> None:
        if self.is_trial:
            self.run.take(self.run.packer.new)
            shown = masking.mask_entries(FetchedContext(end.appended, self.run), self.run.secrets)
            print(f"{end.status}: {self.run.shown_result(end.result)}\nAppended: {shown}")
        end.remote_job_ended = self.remote_job_ended
        self.run.tell(end)
        metrics.attempt_ended(self.task.dag_id, self.task.kind, end.status, self.admission.began or self._began, time())

    def _shown(self, message: str) -> str:
        return masking.mask(message, self.run.secrets)[:500].encode(errors="replace").decode()


def _predecessors(task: NodeOperator) -> Found:
    for parent in sorted(task.upstream_list, key=lambda parent: (len(parent.task_id), parent.task_id)):
        yield parent.task_id, str(getattr(parent, "node_name", "") or parent.task_display_name), parent
