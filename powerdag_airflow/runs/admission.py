"""Settles what no trigger rule can say: whether a task that Airflow has started would have started in PowerJob."""

from time import time
from typing import Any

from powerdag_airflow.core.report import Attempt, Status
from powerdag_airflow.core.rules import context, records, tolerant
from powerdag_airflow.core.rules.readiness import Readiness, will_see
from powerdag_airflow.runs import children, ending, values
from powerdag_airflow.runs.following import NO_RESULT
from powerdag_airflow.runs.messages import Admission
from powerdag_airflow.runs.outline import END_TASK
from powerdag_airflow.runs.store import ENDED
from powerdag_airflow.runs.stored_run import StoredRun

VALUES_SENT_AT_ONCE = 32_000
"""Up to this many characters of values go with the answer, which spares the task a request."""


def admit(run: StoredRun, task_id: str, try_number: int, outline_digest: str) -> Admission:
    task = run.tasks[task_id]
    if (task.try_number, task.state) != (try_number, "running"):
        return _hold_back("this try of the task was stopped, cleared or marked")
    if run.start.problem:
        ending.stop(run, run.start.problem, is_failure=True)
    children.stop_if_abandoned(run)
    if run.head.stopped:
        return _hold_back(run.head.stopped)
    record = run.records.get(task_id)
    if record and record.node.attempts and record.node.attempts[-1].status is Status.RUNNING:
        if record.try_number == try_number:
            return _run(run, run.node_ids[task_id], record.node.attempts[-1])
        records.fail_attempt(record.node, NO_RESULT, None, time(), run.order + 1)
    if outline_digest and outline_digest != run.head.outline:
        return Admission(verdict="send outline")
    if task_id not in run.node_ids:
        return _admit_end(run) if task_id == END_TASK else _hold_back("the workflow has no such node")
    return _admit_node(run, task_id)


def _admit_node(run: StoredRun, task_id: str) -> Admission:
    node_id, record, task = run.node_ids[task_id], run.records[task_id], run.tasks[task_id]
    node, declared = record.node, run.outline.tasks.nodes[node_id]
    record.ended_as, record.max_tries, record.unconfirmed = None, task.max_tries, False
    if node.status is Status.CANCELED or (run.outline.hand_written and _has_no_live_edge(run, node_id)):
        return Admission(verdict="cancel")
    if node.status not in (Status.WAITING, Status.RUNNING):
        return Admission(verdict="replay", status=node.status, result=node.result, run_number=run.facts.number)
    due = run.order
    if not run.outline.hand_written:
        readiness = Readiness(run.graph, run.nodes, run.head.resumed)
        # However long Airflow has queued the task, it is judged as of its release, unless PowerJob would queue it too.
        due = due if declared.get("pooled") else readiness.released(node_id)
        if obstacle := _awaits(run, readiness.awaited(node_id)) or _halted(run, readiness, node_id, due):
            if obstacle.verdict == "hold back":
                node.message, record.try_number = f"not started: {obstacle.reason}", task.try_number
            return obstacle
    if not declared["enable"]:
        return Admission(verdict="replay", status=Status.SUCCEED)
    resumes = any(not attempt.withdrawn for attempt in node.attempts) or record.try_number is not None
    run.note_definition(node_id)
    records.begin(node, time(), run.order, will_see(node, due, run.order))
    node.message, record.try_number = "", task.try_number
    return _run(run, node_id, node.attempts[-1]).model_copy(update={"resumes": resumes})


def _admit_end(run: StoredRun) -> Admission:
    """The task after the leaves that may fail. It succeeds if they have all passed or were cancelled."""
    readiness, graph = Readiness(run.graph, run.nodes), run.graph
    leaves = (node_id for node_id, node in graph.nodes.items() if tolerant(node) and not graph.children[node_id])
    unpassed = [
        each for each in leaves if not readiness.has_passed(each) and run.nodes[each].status is not Status.CANCELED
    ]
    return _awaits(run, unpassed) or Admission(verdict="replay", status=Status.SUCCEED)


def _awaits(run: StoredRun, awaited: list[int]) -> Admission | None:
    """Airflow starts a task early when a node far above it was cleared, or when it has not seen an edit yet."""
    for node_id in awaited:
        task_id, status = run.task_of(node_id), run.nodes[node_id].status
        state = run.tasks[task_id].state if task_id in run.tasks else "removed"
        if status is Status.SUCCEED:
            return _hold_back(f"the decision {task_id} was marked as a success, which takes neither side; clear it")
        if status in (Status.FAILED, Status.STOPPED):
            return _hold_back(f"{task_id} failed")
        if state in ENDED and (state != "removed" or run.facts.pinned):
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
    return [task for task in map(run.task_of, cancelled) if task in run.tasks and run.tasks[task].state != "skipped"]


def for_trial(run: StoredRun, task_id: str) -> Admission:
    if task_id not in run.node_ids:
        return Admission(verdict="run")
    admission = _run(run, run.node_ids[task_id], Attempt(None, run.order, run.order))
    admission.values = run.true_values(values.references([*admission.context.values(), *admission.upstream.values()]))
    admission.notes = {}
    return admission


def _run(run: StoredRun, node_id: int, attempt: Attempt) -> Admission:
    seen = context.seen_by(run.graph, run.as_report(), node_id, attempt)
    upstream: dict[str, Any] = {}
    for parent in run.graph.parents[node_id]:
        declared, node = run.outline.tasks.nodes[parent], run.nodes[parent]
        ran = node.status is Status.SUCCEED or (node.status is Status.FAILED and not declared.get("ordinary"))
        if ran and declared["enable"]:
            upstream[declared["taskId"]] = node.result
    wanted = values.references([*seen.values(), *upstream.values()])
    small = sum(map(values.length, wanted)) <= VALUES_SENT_AT_ONCE
    return Admission(
        verdict="run",
        run_number=run.facts.number,
        began=attempt.start,
        context=seen,
        upstream=upstream,
        values=run.true_values(wanted) if wanted and small else {},
        notes=run.records[run.task_of(node_id)].notes,
    )
