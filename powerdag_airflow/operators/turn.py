"""One turn of one node on a worker: what it reads of its run, and what it writes back."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic, time
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk.exceptions import AirflowFailException, AirflowRuntimeError, AirflowSkipException
from airflow.sdk.log import mask_secret

from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.core.rules import Upstream, initial_context
from powerdag_airflow.core.rules.context import check_size, size_of
from powerdag_airflow.core.rules.progress import MARKED
from powerdag_airflow.core.rules.upstream import Found
from powerdag_airflow.operators import horizon, metrics
from powerdag_airflow.operators.gate import Gate, is_node
from powerdag_airflow.operators.node import JunctionOperator, NodeOperator
from powerdag_airflow.runs import sdk
from powerdag_airflow.runs.ledger import Ledger
from powerdag_airflow.runs.marks import init_params_of, marks_of
from powerdag_airflow.runs.record import RECORD_KEY, Record, Resume, merge, texts
from powerdag_airflow.runs.sealing import seal, unseal

if TYPE_CHECKING:
    from airflow.sdk import Context

log = logging.getLogger("powerdag.job")


class Turn:
    """Under `airflow tasks test` it takes the context from the command line, and writes nothing."""

    def __init__(self, task: NodeOperator, context: Context, *, resuming: bool = False) -> None:
        self.task, self.airflow = task, context
        self.ti: Any = context["ti"]
        self.run: Any = context["dag_run"]
        self.store = sdk.Store(context)
        self.testing = sdk.in_tasks_test()
        if self.run.run_id.startswith(sdk.TEMPORARY_RUN) and not self.testing:
            raise AirflowSkipException("This run belongs to `airflow tasks test`, which runs one task and no other")
        if self.ti.map_index is not None and self.ti.map_index >= 0:
            raise AirflowFailException("A workflow's node cannot be a mapped task: it has one place in the context")
        self.secrets = task.secrets()
        for secret in self.secrets:
            mask_secret(secret)
        self.marks = marks_of(self.run)
        self.generation: int = self.run.clear_number or 0
        self._on_time = horizon.on_time(task, self.generation, self.ti.try_number)
        tasks, scope = task.dag.task_dict, horizon.scope_of(task) if self._on_time else None
        self.ledger = Ledger(
            task.dag_id, self.run.run_id, self.generation, lambda name: is_node(tasks.get(name, task)), scope
        )
        self.gate = Gate(task, self.ledger)
        again = resuming or self.generation > 0 or self.ti.try_number > 1
        self.previous = Record.load(self.store.get(RECORD_KEY) or self._copy()) if again and not self.testing else None
        self._resume = self._resume_of_parent()
        self.record = self.previous if resuming and self.previous else self._next_record()
        merge(self.ledger.values, self.record.values(task.task_id))
        self.appended: dict[str, str] = {}
        """What this turn adds to the context when it ends."""
        self._progress_due = 0.0

    def _copy_address(self) -> tuple[str, str, str, str] | None:
        """A clear in mid-run may empty the store, and a nested node would then run its child's finished jobs again."""
        keeper = self.task.kind is NodeType.NESTED_WORKFLOW and horizon.keeper(self.task)
        return (self.task.dag_id, self.run.run_id, keeper, f"{RECORD_KEY}_of_{self.task.task_id}") if keeper else None

    def _copy(self) -> Any:
        return (address := self._copy_address()) and sdk.get_xcom(*address)

    def _resume_of_parent(self) -> Resume | None:
        record = sdk.get_record(*self.marks.parent) if self.marks.parent and self.generation else None
        if not (record and record.resume and record.child == (self.task.dag_id, self.run.run_id)):
            return None
        merge(self.ledger.values, record.resume.values)
        return record.resume

    def _next_record(self) -> Record:
        """A node that had succeeded starts afresh. Any other keeps its appends, and what it had under way."""
        previous = self.previous
        if previous is None or previous.node.status is Status.SUCCEED:
            record = Record()
        else:
            record, old = previous.model_copy(), previous.node
            start = old.start if previous.generation == self.generation else None
            record.node = NodeReport(tries=old.tries, start=start, appended=old.appended, order=old.order)
        record.node.name, record.kind, record.tolerant = _name(self.task), self.task.kind, self.task.skip_when_failed
        record.generation, record.final = self.generation, False
        record.resumed = self._resume.token if self._resume else 0
        return record

    def replay(self) -> Record | None:
        """The record of a node that was cleared only because its run is retried in place, put back as it was."""
        name, previous, marks = self.task.task_id, self.previous, self.marks
        if self._resume and name in self._resume.done and (not previous or previous.resumed != self._resume.token):
            succeeded = previous is not None and previous.node.status is Status.SUCCEED
            if not succeeded and self.task.kind is NodeType.DECISION:
                return None
            outcome = Status.SUCCEED, previous.node.result if previous and succeeded else MARKED
        elif name in marks.tolerated and self.generation == marks.ended + 1:
            # While the failure that ended the run stands, this is no retry: a person has cleared this very task.
            if not self.task.skip_when_failed or self.gate.failed_by(marks.ended):
                return None
            outcome = Status.FAILED, previous.node.result if previous else None
        else:
            return None
        record = self.record = (previous or self.record).model_copy(update={"resumed": self.record.resumed})
        record.node.status, record.node.result = outcome
        record.generation, record.final = self.generation, True
        log.info("This node had finished before the run was retried, so it does not run again")
        self.save()
        return record

    def begin(self) -> None:
        """Ends the task, unless the node may start."""
        if not self.testing:
            if self.gate.cancelled():
                raise AirflowSkipException("Every edge into this node is on a branch that was not taken")
            if reason := self._held_back():
                self._stand_down(reason)
        node = self.record.node
        node.status, node.start = Status.RUNNING, node.start or time()
        node.tries += not isinstance(self.task, JunctionOperator)
        node.seen = self.ledger.latest()
        if node.appended:  # The retry took them out of XCom.
            self.save()

    def _held_back(self) -> str | None:
        if self.marks.stopped_in(self.generation):
            return "the run was stopped"
        if self.marks.parent and not self.generation:
            dag_id, run_id, task_id = self.marks.parent
            if sdk.task_states(dag_id, run_id, [task_id]).get(task_id) in ("failed", "upstream_failed", None):
                return f"{task_id} of {dag_id}, which started this run, has ended"
        plan = self.task.workflow_plan
        if plan is None:
            return None
        started = self.record.node.tries or (self.previous is None and self.ti.try_number > 1)
        may_halt = not started and not plan.workflow.continue_on_failure
        return self.gate.unfinished_parent() or (self.gate.halted_by() if may_halt else None)

    def _stand_down(self, reason: str) -> NoReturn:
        """A task can end only as a success, a skip or a failure, and clearing the failed ones must take this up."""
        self.record.node.message, self.record.final = f"not started: {reason}", True
        self.save()
        raise AirflowFailException(f"Not started: {reason}")

    def context(self) -> dict[str, str]:
        if self.testing:
            given = {key: value for key, value in self.airflow["params"].items() if key != "upstream"}
            if (init_params := init_params_of(given)) is not None:
                return initial_context(init_params)
        start = initial_context(init_params_of(self.run.conf))
        if self._on_time:
            # However long Airflow queued this task, the appends of the jobs beside it play no part.
            self.record.node.seen = self.gate.released(self.task.task_id)
            return start | self.ledger.appended_until(self.record.node.seen)
        return start | texts(self.ledger.values)

    def job_context(self, params: str) -> JobContext:
        run_key = f"{self.task.dag_id}/{self.run.run_id}"
        ctx = JobContext(params, MappingProxyType(self.context()), self.upstream(), self._progress, run_key)
        self.appended = ctx.appended
        return ctx

    def upstream(self) -> Upstream:
        return Upstream(self._find_upstream, self.task)

    def _find_upstream(self, task: Any) -> Found:
        given: Mapping[str, Any] = (self.testing and self.airflow["params"].get("upstream")) or {}
        for parent in sorted(task.upstream_list, key=lambda parent: (len(parent.task_id), parent.task_id)):
            name, state = _name(parent), self.ledger.states.get(parent.task_id)
            record = self.ledger.records.get(parent.task_id)
            if parent.task_id in given or name in given:
                yield parent.task_id, name, given.get(parent.task_id, given.get(name))
            elif record and state in sdk.ENDED and not isinstance(parent, JunctionOperator):
                marked = state == "success" and record.node.status is not Status.SUCCEED
                result = MARKED if marked else self.ledger.result(parent.task_id)
                yield parent.task_id, name, unseal(result, parent.secrets()) if is_node(parent) else result
            elif state == "success" and not task.workflow_plan:
                yield parent.task_id, name, self.ti.xcom_pull(task_ids=parent.task_id)

    def _progress(self, fraction: float, message: str) -> None:
        self.record.node.progress, self.record.node.message = fraction, message
        if monotonic() >= self._progress_due:
            self._progress_due = monotonic() + 1
            log.info("%.0f%% %s", fraction * 100, message)
            self.show()

    def show(self) -> None:
        """Only the live view depends on this, so it is dropped once Airflow's own retries are spent."""
        if not self.testing:
            with suppress(AirflowRuntimeError):
                sdk.set_xcom_now(self.task.dag_id, self.run.run_id, self.task.task_id, RECORD_KEY, self.record.dump())

    def save(self, *, durable: bool = True) -> None:
        if self.testing:
            return
        text = self.record.dump()
        if durable:
            self.store.set(RECORD_KEY, text)
            if address := self._copy_address():
                with suppress(AirflowRuntimeError):  # An edit has removed that task.
                    sdk.set_xcom(*address, text)
        name, status = self.task.task_id, self.record.node.status
        sdk.set_xcom(self.task.dag_id, self.run.run_id, name, RECORD_KEY, text)
        if status is Status.RUNNING:
            return
        # After a clear the snapshot must be replaced, and only it keeps a failed attempt's appends for others.
        if self.generation or status is not Status.SUCCEED:
            self.ledger.share(name, self.record)
        elif horizon.awaited(self.task) or (self.ledger.fetched and self.task.downstream_task_ids):
            # Once Airflow knows of the success, so that the next task is scheduled meanwhile.
            self.task.on_success_callback = [
                lambda _: self.ledger.share(name, self.record),
                *self.task.on_success_callback,
            ]

    def succeed(self, result: Any) -> Any:
        """Returns the result as people may see it. Raises JobFailed if the context would pass its limit."""
        self._append()
        shown = calling.shown(result, self.secrets)
        self.record.sealed = seal(result, self.secrets) if shown != result and self.task.downstream_task_ids else None
        # Nothing asks for a plain success again, unless a parent resumes this run or an older record must give way.
        durable = bool(self.marks.parent or self.previous or self.record.child or self.record.remote_key)
        self._end(Status.SUCCEED, shown, final=True, durable=durable or self.record.node.child is not None)
        return shown

    def fail(self, error: BaseException, *, hopeless: bool) -> str:
        text = calling.failure_text(error, self.secrets)
        try:
            self._append()
        except PowerDagError as refusal:
            log.error("%s", refusal)
        self._end(Status.FAILED, text, final=hopeless or self.ti.try_number > self.ti.max_tries, durable=True)
        return text

    def _append(self) -> None:
        record, appended = self.record, dict(self.appended)
        self.appended = {}
        record.node.order = self.ledger.stamp(record.node.order)
        if appended:
            check_size(size_of(self.context() | appended), appended)
            record.node.appended = (record.node.appended or {}) | appended
            record.stamps = record.stamps | dict.fromkeys(appended, record.node.order)

    def _end(self, status: Status, result: Any, *, final: bool, durable: bool) -> None:
        node = self.record.node
        node.status, node.result, node.end, self.record.final = status, result, time(), final
        node.message = node.message if node.progress is not None else ""
        if self.testing:
            print(f"{status}: {result}\nAppended: {node.appended or {}}")
        self.save(durable=durable)
        if node.tries:
            metrics.node_ended(self.task.dag_id, self.task.kind, node)


def _name(task: Any) -> str:
    return str(getattr(task, "node_name", "") or task.task_display_name)
