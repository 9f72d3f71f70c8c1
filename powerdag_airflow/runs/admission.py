"""Settles what no trigger rule can say: whether a task that Airflow has started would have started in PowerJob."""

from time import time
from typing import Any

from powerdag_airflow.core.report import Attempt, Status
from powerdag_airflow.core.rules import edits, records, tolerant
from powerdag_airflow.core.rules.readiness import Readiness, will_see
from powerdag_airflow.runs import children, ending, parts, values
from powerdag_airflow.runs.following import NO_RESULT
from powerdag_airflow.runs.formats import TaskRecord
from powerdag_airflow.runs.messages import Admission
from powerdag_airflow.runs.outline import END_TASK, item_task
from powerdag_airflow.runs.store import TaskFacts
from powerdag_airflow.runs.stored_run import StoredRun

VALUES_SENT_AT_ONCE = 32_000
"""Up to this many characters of values go with the answer, which spares the task a request."""


def admit(run: StoredRun, key: str, try_number: int, outline_digest: str) -> Admission:
    """`key` is a task_id, or an item's."""
    task = run.task(key)
    if not task or (task.try_number, task.state) != (try_number, "running"):
        return _hold_back("this try of the task was stopped, cleared or marked")
    if run.start.problem:
        ending.stop(run, run.start.problem, is_failure=True)
    children.stop_if_abandoned(run)
    if run.head.stopped:
        return _hold_back(run.head.stopped)
    record = parts.follow(run, key) if run.is_part(key) else run.record(key)
    if record.node.attempts and record.node.attempts[-1].status is Status.RUNNING:
        if _gathers(run, key):  # One of its parts began the attempt.
            record.try_number = try_number
        if record.try_number == try_number:
            records.go_on(record.node, time())
            return _run(run, key)
        records.fail_attempt(record.node, NO_RESULT, None, time(), run.order + 1)
    if outline_digest and outline_digest != run.head.outline:
        return Admission(verdict="send outline")
    if "params" in run.outline.data and run.start.checked != run.head.outline:
        return _with_values(run, Admission(verdict="send params", context=run.initial_context))
    if run.is_part(key):
        return _admit_part(run, key, record, task)
    if key not in run.node_ids:
        return _admit_end(run) if key == END_TASK else _hold_back("the workflow has no such node")
    resumes = any(not attempt.withdrawn for attempt in record.node.attempts) or record.try_number is not None
    return _begin_node(run, key) or _run(run, key).model_copy(update={"resumes": resumes})


def _gathers(run: StoredRun, key: str) -> bool:
    return key in run.node_ids and "forEach" in run.outline.tasks.nodes[run.node_ids[key]]


def _begin_node(run: StoredRun, task_id: str) -> Admission | None:
    """Begins an attempt, or else returns why not."""
    node_id, record, task = run.node_ids[task_id], run.records[task_id], run.tasks[task_id]
    node, declared = record.node, run.outline.tasks.nodes[node_id]
    record.ended_as, record.max_tries, record.unconfirmed = None, task.max_tries, False
    if node.status is Status.CANCELED or (run.outline.hand_written and _has_no_live_edge(run, node_id)):
        return Admission(verdict="cancel")
    if node.status not in (Status.WAITING, Status.RUNNING):
        return Admission(verdict="replay", status=node.status, result=node.result, run_number=run.facts.number)
    due = run.order
    if not run.outline.hand_written:
        readiness = run.readiness()
        # However long Airflow has queued the task, it is judged as of its release, unless PowerJob would queue it too.
        due = due if declared.get("pooled") else readiness.released(node_id)
        if obstacle := _awaits(run, readiness.awaited(node_id)) or _halted(run, readiness, node_id, due):
            if obstacle.verdict == "hold back":
                node.message, record.try_number = f"not started: {obstacle.reason}", task.try_number
            return obstacle
    if not declared["enable"]:
        return Admission(verdict="replay", status=Status.SUCCEED)
    if declared["type"] == "NESTED_WORKFLOW" and not edits.same_work(node.definition, declared.get("definition", "")):
        run.drop_work(task_id)  # It was mended, and its old child was given other values.
    run.note_definition(node_id)
    records.begin(node, time(), run.order, will_see(node, due, run.order))
    node.message, record.try_number = "", task.try_number
    return None


def _admit_part(run: StoredRun, key: str, record: TaskRecord, task: TaskFacts) -> Admission:
    """The first part to start begins the node's attempt."""
    node_id, is_item = run.node_of(key), key in run.items
    node, own_task = run.nodes[node_id], run.task_of(node_id)
    record.try_number, record.max_tries, record.ended_as, record.unconfirmed = (
        task.try_number,
        task.max_tries,
        None,
        False,
    )
    if Status.CANCELED in (node.status, record.node.status):
        return Admission(verdict="cancel")
    if record.node.status is Status.SUCCEED:
        return Admission(verdict="replay", status=Status.SUCCEED, result=record.node.result)
    if not (is_item or key in run.records) or own_task not in run.tasks:
        return _hold_back("the node has no such item")
    if node.status is Status.WAITING and (obstacle := _begin_node(run, own_task)):
        return obstacle
    # An item of a node that has succeeded may run again alone, as any task may.
    again_alone = is_item and node.status is Status.SUCCEED and node.attempts[-1].status is Status.SUCCEED
    if node.status is not Status.RUNNING and not again_alone:
        return _hold_back(f"the node has ended; to run this again, clear {own_task} with it")
    resumes = any(not attempt.withdrawn for attempt in record.node.attempts)
    records.begin(record.node, time(), run.order, run.order)
    return _run(run, key).model_copy(update={"resumes": resumes})


def _admit_end(run: StoredRun) -> Admission:
    """The task after the leaves whose state does not tell the run's. It succeeds if all passed or were cancelled."""
    readiness, graph = run.readiness(), run.graph
    leaves = (node_id for node_id, node in graph.nodes.items() if tolerant(node) and not graph.children[node_id])
    unpassed = [
        each
        for each in (graph.order if graph.handlers else leaves)
        if not readiness.has_passed(each) and run.nodes[each].status is not Status.CANCELED
    ]
    return _awaits(run, unpassed) or Admission(verdict="replay", status=Status.SUCCEED)


def _awaits(run: StoredRun, awaited: list[int]) -> Admission | None:
    """Airflow starts a task early when a node far above it was cleared, or when it has not seen an edit yet."""
    for node_id in awaited:
        task_id, status = run.task_of(node_id), run.nodes[node_id].status
        if status is Status.SUCCEED:
            return _hold_back(f"the decision {task_id} was marked as a success, which takes neither side; clear it")
        if status in (Status.FAILED, Status.STOPPED):
            return _hold_back(f"{task_id} failed")
        if run.has_ended(task_id):
            return _hold_back(f"{task_id} did not run")
    return Admission(verdict="wait", reason=f"{run.task_of(awaited[0])} has yet to finish") if awaited else None


def _halted(run: StoredRun, readiness: Readiness, node_id: int, due: int) -> Admission | None:
    failed = None if run.outline.data.get("continueOnFailure") else readiness.halted_by(node_id, due)
    return None if failed is None else _hold_back(f"{run.task_of(failed)} failed the workflow first")


def _hold_back(reason: str) -> Admission:
    return Admission(verdict="hold back", reason=reason)


def _has_no_live_edge(run: StoredRun, node_id: int) -> bool:
    """In a hand-written DAG, where a side of a decision may lead to any number of tasks."""
    parents = [run.records[run.task_of(parent)] for parent in run.graph.parents[node_id]]
    return bool(parents) and all(
        parent.node.status is Status.CANCELED
        or (parent.node.status is Status.SUCCEED and run.task_of(node_id) in parent.refused)
        for parent in parents
    )


def to_skip(run: StoredRun, decision_task: str) -> list[str]:
    """In a hand-written DAG, only its direct successors: further down, the author's trigger rules govern."""
    decision = run.node_ids[decision_task]
    if run.outline.hand_written:
        return [run.task_of(each) for each in run.graph.children[decision] if _has_no_live_edge(run, each)]
    cancelled = (each for each in run.graph.below(decision) if run.nodes[each].status is Status.CANCELED)
    tasks = (task for each in cancelled for task in run.tasks_of(each) if task != item_task(each))
    return [task for task in tasks if task in run.tasks and run.tasks[task].state != "skipped"]


def for_trial(run: StoredRun, key: str) -> Admission:
    if key not in run.node_ids and not run.is_part(key):
        return Admission(verdict="run", fire_time=run.fire_time)
    admission = _run(run, key, Attempt(None, run.order, run.order))
    admission.values = run.values.decrypted(
        values.references([*admission.context.values(), *admission.upstream.values()])
    )
    admission.notes = {}
    return admission


def _run(run: StoredRun, key: str, trial: Attempt | None = None) -> Admission:
    node_id, record = run.node_of(key), run.record(key)
    if _gathers(run, key):
        return parts.gather(run, node_id)
    upstream: dict[str, Any] = {}
    statuses: dict[str, Status] = {}
    for parent in run.graph.parents[node_id]:
        declared, node = run.outline.tasks.nodes[parent], run.nodes[parent]
        ran = node.status is Status.SUCCEED or (node.status is Status.FAILED and not declared.get("ordinary"))
        if ran and declared["enable"]:
            upstream[declared["taskId"]] = node.result
        if node.status is not Status.SUCCEED:
            statuses[declared["taskId"]] = node.status
    admission = Admission(verdict="run", context=run.seen_by(key, trial), upstream=upstream, statuses=statuses)
    admission.began, admission.notes = (trial or record.node.attempts[-1]).start, record.notes
    return _with_values(run, admission)


def _with_values(run: StoredRun, admission: Admission) -> Admission:
    wanted = values.references([*admission.context.values(), *admission.upstream.values()])
    if wanted and sum(map(values.length, wanted)) <= VALUES_SENT_AT_ONCE:
        admission.values = run.values.decrypted(wanted)
    admission.run_number, admission.fire_time = run.facts.number, run.fire_time
    admission.init_params = run.start.init_params
    return admission
