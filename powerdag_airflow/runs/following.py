"""Takes into a run's records what has happened in Airflow without them: clears, marks, deaths and edits.

Airflow tells nobody of a clear. So whoever opens a run first compares each task with how it was last seen.
"""

from time import time

from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import clearing, edits, handlers, outcome, records
from powerdag_airflow.core.rules.progress import DISABLED, STOPPED
from powerdag_airflow.runs.formats import TaskRecord
from powerdag_airflow.runs.outline import Outline, list_task
from powerdag_airflow.runs.store import ENDED, TaskFacts
from powerdag_airflow.runs.stored_run import StoredRun

NO_RESULT = "the task ended with no result: its worker died, it could not start, or it was failed by hand; see its log"
FAILED_BY_HAND = "its task was marked as failed"


def take_in_clears(run: StoredRun, *, restarted: bool = False) -> None:
    """`restarted` says that Airflow has just started the run, perhaps again and with no task cleared."""
    head = run.head
    # A task that was just starting can overwrite the state that a stop gave it. That is no clear, which Airflow counts.
    if head.stopped and head.clear_number == run.facts.clear_number and not restarted:
        return
    cleared = {node_id for task_id, node_id, record in run.each() if was_cleared(record, run.tasks.get(task_id))}
    if not (cleared or head.clear_number != run.facts.clear_number or (restarted and head.failed)):
        return
    spared = {node_id for node_id in cleared if run.records[run.task_of(node_id)].unconfirmed}
    if _is_whole(run, cleared, cleared - spared):
        run.start_afresh()
    else:
        order = run.order + 1
        # What a decision had cancelled is worked out anew, unless Airflow holds its task as skipped.
        unsettled = {
            node_id
            for task_id, node_id, record in run.each()
            if _is_cancelled_by_rule_alone(record, run.tasks.get(task_id))
        }
        started_over, resumed = clearing.clear(
            run.graph, run.nodes, cleared | unsettled, order, had_failed=head.failed, spared=spared
        )
        head.resumed = order if resumed else head.resumed
        for node_id in cleared:
            task_id = run.task_of(node_id)
            run.records[task_id].ended_as, run.records[task_id].max_tries = None, run.tasks[task_id].max_tries
            if node_id in started_over:
                run.drop_work(task_id)
        if resumed:
            _reopen_handlers(run, {each for each in cleared if run.nodes[each].status is Status.WAITING}, order)
    head.clear_number, head.cleared_at = run.facts.clear_number, time()
    head.failed, head.stopped, head.stop_is_failure = False, "", False
    head.announced = [event for event in head.announced if event == Status.RUNNING]


def _reopen_handlers(run: StoredRun, retried: set[int], order: int) -> None:
    """Airflow's retry leaves the tasks that had succeeded, but a clean-up has to follow the new attempt too."""
    for node_id in handlers.outdated(run.graph, run.nodes, retried):
        node, record = run.nodes[node_id], run.records[run.task_of(node_id)]
        tasks = [each for each in run.tasks_of(node_id) if each in run.tasks and run.tasks[each].state != "removed"]
        if node.status is Status.RUNNING:
            node.attempts[-1].withdrawn = order
        records.reopen(node)
        run.drop_work(run.task_of(node_id))
        record.ended_as = None
        for task_id in tasks:
            run.tasks_to_reset.add(task_id)
            run.tasks[task_id] = run.tasks[task_id]._replace(state=None)


def was_cleared(record: TaskRecord, task: TaskFacts | None) -> bool:
    if task is None or task.state == "removed":
        return False
    # A task that an edit had removed comes back by itself, when the edit is undone.
    if record.ended_as not in (None, "removed") and task.state not in ENDED:
        return True
    has_run = record.node.status is not Status.WAITING and bool(record.node.attempts)
    return has_run and (task.state == "restarting" or task.max_tries != record.max_tries)


def _is_cancelled_by_rule_alone(record: TaskRecord, task: TaskFacts | None) -> bool:
    cancelled = record.node.status is Status.CANCELED and not records.skipped_itself(record.node)
    return cancelled and (task is None or task.state != "skipped")


def _is_whole(run: StoredRun, cleared: set[int], asked: set[int]) -> bool:
    """Whether every node that had begun was cleared. If none had succeeded, a retry looks the same but to Airflow."""
    present = {task_id for task_id, task in run.tasks.items() if task.state != "removed"}
    begun = {node_id for task_id, node_id, record in run.each() if record.node.attempts and task_id in present}
    # Clearing an item clears the node's own task after it, and still means only that item.
    for node_id in begun.intersection(run.outline.tasks.for_each_nodes):
        listed, task = run.records[list_task(node_id)], run.tasks.get(list_task(node_id))
        if listed.listing and task and task.state in ENDED:
            return False
    if begun <= cleared and any(run.nodes[node_id].status is Status.SUCCEED for node_id in asked & begun):
        return True
    all_open = all(run.tasks[run.task_of(node_id)].state not in ENDED for node_id in begun - cleared)
    return all_open and run.store.was_cleared_whole(run.head.cleared_at)


def take_in_endings(run: StoredRun) -> None:
    """Tasks that have ended otherwise than their records say: they died, did nothing, or were marked by a person."""
    ended = [
        (node_id, record, task)
        for task_id, node_id, record in run.each()
        if (task := run.tasks.get(task_id)) and task.state in ENDED and task.state != record.ended_as
    ]
    for node_id, record, task in sorted(ended, key=lambda each: each[2].end or 0):
        take_in_ending(run, node_id, record, task)
    cancel_by_rule(run)


def take_in_ending(run: StoredRun, node_id: int, record: TaskRecord, task: TaskFacts) -> None:
    if ending := _ending(run, node_id, record, task):
        _end(run, node_id, record, task, *ending)
    record.unconfirmed = is_unconfirmed(record, task.state)
    record.ended_as, record.max_tries = task.state, task.max_tries


def is_unconfirmed(record: TaskRecord, state: str | None) -> bool:
    """Whether a task has ended in this state although its job had finished well."""
    if records.skipped_itself(record.node):
        return state != "skipped"
    return record.node.status is Status.SUCCEED and state != "success"


def _ending(run: StoredRun, node_id: int, record: TaskRecord, task: TaskFacts) -> tuple[Status, str | None] | None:
    """The status and result that the task's state gives its node, if the record does not have them yet."""
    status, declared = record.node.status, run.outline.tasks.nodes[node_id]
    if task.state == "skipped":
        return None if status is Status.CANCELED else (Status.CANCELED, None)
    if not declared["enable"]:
        return (Status.SUCCEED, DISABLED) if task.state == "success" and status is Status.WAITING else None
    if task.state == "success":
        return None if status is Status.SUCCEED else (Status.SUCCEED, None)
    if task.state == "failed":
        if status is Status.SUCCEED and record.ended_as == "success":
            return Status.FAILED, FAILED_BY_HAND
        held_back = record.try_number == task.try_number
        if status is Status.RUNNING or (status is Status.WAITING and not held_back):
            return Status.FAILED, NO_RESULT
    return None


def _end(run: StoredRun, node_id: int, record: TaskRecord, task: TaskFacts, status: Status, result: str | None) -> None:
    node, order = record.node, run.order + 1
    ordinary = run.outline.tasks.nodes[node_id].get("ordinary")
    marked = status is Status.SUCCEED and result is None and not ordinary
    if node is run.nodes[node_id]:
        run.note_definition(node_id)
    run.release_work(record)
    if status is Status.CANCELED:
        records.start_over(node, order)
        records.finish(node, status, None, None, order)
    elif result == DISABLED:
        records.finish(node, status, result, None, node.order)
    elif not marked or node.status in (Status.RUNNING, Status.WAITING):
        if node.status is Status.WAITING and task.start and not marked:  # It ran, and never reached us.
            records.begin(node, task.start, order - 1, order - 1)
        records.finish(node, status, result, task.end or time(), order)
    if marked:
        records.mark(node)


def cancel_by_rule(run: StoredRun) -> None:
    """Records the nodes that have no live edge left. In a hand-written DAG the author's trigger rules govern."""
    could_cancel = run.graph.sides or run.graph.handlers
    if (
        could_cancel or any(node.status is Status.CANCELED for node in run.nodes.values())
    ) and not run.outline.hand_written:
        for node_id in run.readiness().cancelled:
            node = run.nodes[node_id]
            if node.status is Status.WAITING or node.result == DISABLED:
                run.note_definition(node_id)
                records.finish(node, Status.CANCELED, None, None, node.order)


def conflict_with(run: StoredRun, outline: Outline) -> str | None:
    """Names the edit that keeps the run from going on with this outline."""
    if outline.digest == run.head.outline or outline.hand_written:
        return None
    if outline.fused != run.outline.fused:
        has_run = any(not attempt.withdrawn for node in run.nodes.values() for attempt in node.attempts)
        return f'its "execution" has changed to "{outline.data["execution"]}"' if has_run else None
    nodes = {}
    for node_id, node in run.nodes.items():
        # A task that is at work has its child's file in memory, and ends as that file would have.
        at_work = node.attempts and node.attempts[-1].status is Status.RUNNING
        nodes[node_id] = copy = (
            node if at_work or node.status is Status.SUCCEED else run.with_inner(run.task_of(node_id))
        )
        if copy.child:
            outcome.cut_short(copy.child, Status.STOPPED, STOPPED, None)
    if outline.fused:
        inside = nodes[0].child
        return edits.conflict(outline, inside.nodes) if inside else None
    return edits.conflict(outline, nodes)
