"""Answers a task's requests. The caller holds a transaction, which it rolls back if one of these raises."""

from collections.abc import Callable
from time import time
from typing import NamedTuple

from typing_extensions import assert_never

from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import context, records
from powerdag_airflow.runs import admission, children, ending, following, messages, parts, values
from powerdag_airflow.runs.formats import TaskRecord
from powerdag_airflow.runs.messages import End, Message, Request, Update
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.store import RunStore
from powerdag_airflow.runs.stored_run import StoredRun
from powerdag_airflow.runs.value_rows import ValueRows

OVER = "this attempt was stopped, cleared or marked"


class Caller(NamedTuple):
    task_id: str
    """Or an item's key."""
    try_number: int
    store: Callable[[bool], RunStore]
    """Opens its run, with the run's lock or without."""


def answer(caller: Caller, request: Request) -> Message | None:
    task_id = caller.task_id
    match request:
        case messages.Start(trial=True):
            return admission.for_trial(ending.reading(caller.store(False)), task_id)
        case messages.Start():
            with ending.changing(caller.store(True)) as run:
                admitted = admission.admit(run, task_id, caller.try_number, request.outline)
                if admitted.verdict == "run" and request.notes and not admitted.notes:
                    admitted.notes = run.record(task_id).notes = request.notes
                return admitted
        case messages.SendOutline():
            with ending.changing(caller.store(True)) as run:
                ending.go_on_with(run, Outline.parse(request.text))
        case messages.SendParams():
            with ending.changing(caller.store(True)) as run:
                _take_params(run, request)
        case messages.ReadValues():
            return messages.Values(values=ValueRows(caller.store(False)).decrypted(request.references))
        case messages.WriteValues():
            rows = ValueRows(caller.store(False))
            rows.packer.new |= request.values
            rows.save()
        case messages.ReadResult():
            record = ending.reading(caller.store(False)).records.get(request.task_id)
            result = record.node.result if record and record.node.status is Status.SUCCEED else None
            return messages.Result(reference=result if values.reference_in(result) else None)
        case messages.ReadInner():
            return messages.InnerRows(rows=StoredRun(caller.store(False)).inner_rows(task_id))
        case messages.ReadCancelled():
            return messages.Cancelled(task_ids=admission.to_skip(ending.reading(caller.store(False)), task_id))
        case messages.StartChild():
            with ending.changing(caller.store(True)) as run:
                if not _is_under_way(_record_of(run, caller)):
                    return messages.Refusal(reason=OVER)
                return children.start(run, task_id, request.dag_id)
        case messages.ReadChild():
            return children.read(StoredRun(caller.store(False)), task_id)
        case Update():
            with ending.changing(caller.store(True)) as run:
                return _update(run, caller, request)
        case End():
            with ending.changing(caller.store(True)) as run:
                _end(run, caller, request)
        case _:
            assert_never(request)
    return None


def _take_params(run: StoredRun, sent: messages.SendParams) -> None:
    """Of several tasks that start at once, the first one's stand."""
    if run.start.checked == run.head.outline:
        return
    if sent.problem:
        return ending.stop(run, sent.problem, is_failure=True)
    run.packer.new |= sent.values
    run.start.defaults, run.start.checked = sent.defaults | run.start.defaults, run.head.outline


def _record_of(run: StoredRun, caller: Caller) -> TaskRecord | None:
    """None once a later try has started, or the node has started over."""
    key = caller.task_id
    record = parts.follow(run, key) if run.is_part(key) else run.records[key] if key in run.node_ids else None
    return record if record and record.try_number == caller.try_number and record.node.attempts else None


def _is_under_way(record: TaskRecord | None) -> bool:
    return record is not None and record.node.attempts[-1].status is Status.RUNNING


def _update(run: StoredRun, caller: Caller, news: Update) -> Message | None:
    record = _record_of(run, caller)
    if record:  # Even after a stop: the nodes that a fused task had finished by then must not run again.
        run.packer.new |= news.values
        run.save_inner(caller.task_id, news.inner_rows)
        record.notes = record.notes if news.notes is None else news.notes
    if not (record and _is_under_way(record)):
        return messages.Refusal(reason=OVER)
    if news.items is not None:
        parts.store_items(run, run.node_of(caller.task_id), news.items)
    if news.asks:
        records.ask(record.node, time())
    if news.message is not None:
        record.node.progress, record.node.message = news.progress, news.message
    return None


def _end(run: StoredRun, caller: Caller, end: End) -> None:
    record = _record_of(run, caller)
    if record is None or (task := run.task(caller.task_id)) is None:
        return
    node = record.node
    attempt, order, appended = node.attempts[-1], run.order + 1, end.appended or None
    # A worker learns of a stop at its next heartbeat. What the job has done until then counts.
    after_stop = attempt.status is Status.STOPPED and not attempt.withdrawn and node.status is not Status.SUCCEED
    if attempt.status is not Status.RUNNING and not after_stop:
        return
    if appended:
        grown = context.final(run.graph, run.as_report()) | appended
        context.check_size(context.size_of(grown, values.length), appended, values.length)
    run.packer.new |= end.values
    if end.remote_job_ended:
        record.notes = {}
    run.release_work(record)
    if after_stop and end.status is not Status.SUCCEED:
        attempt.appended, attempt.order, node.order = appended, order, order
        return
    attempt.status, attempt.failure, record.notes, record.refused = Status.RUNNING, "", {}, end.refused
    node.message = end.message or (node.message if node.progress is not None else "")
    if end.status is Status.FAILED and not end.hopeless and task.try_number <= task.max_tries:
        records.fail_attempt(node, end.result, appended, time(), order)
    else:
        records.finish(node, end.status, end.result, time(), order, appended)
    record.unconfirmed = after_stop
    following.cancel_by_rule(run)
