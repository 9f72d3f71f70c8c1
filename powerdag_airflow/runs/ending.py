"""Opening a run to change it, and ending one early.

A run that is cut short is left so that clearing its failed tasks is PowerJob's retry in place.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import time
from typing import Literal

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import blocks, records
from powerdag_airflow.core.rules.progress import STOPPED, TIMED_OUT
from powerdag_airflow.core.schedules import beats
from powerdag_airflow.runs import announcing, following, parts
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.store import BEGUN, ENDED, RunStore
from powerdag_airflow.runs.stored_run import StoredRun

EDITED = "the workflow was edited during a run, which cannot mix the two versions"
WAY_OUT = "Undo the edit and retry, or clear the whole run"


def reading(store: RunStore) -> StoredRun:
    """The run as it stands. Nothing is written."""
    run = StoredRun(store)
    following.take_in_clears(run)
    following.take_in_endings(run)
    return run


@contextmanager
def changing(store: RunStore, *, restarted: bool = False) -> Iterator[StoredRun]:
    """The caller holds the run's lock."""
    run = StoredRun(store)
    _take_in_clears(run, restarted)
    following.take_in_endings(run)
    if not run.over:
        take_in_new_version(run)
    yield run
    save(run)


def _take_in_clears(run: StoredRun, restarted: bool) -> None:
    following.take_in_clears(run, restarted=restarted)
    if run.tasks_to_reset:
        run.store.reset_tasks(run.tasks_to_reset)
        run.tasks, run.item_tasks = run.store.tasks(), {}


def save(run: StoredRun) -> None:
    run.save()
    while run.children_to_stop:
        child = run.store.other(*run.children_to_stop.pop(), lock=True)
        if child and child.facts.state in ("queued", "running"):
            with suppress(BadInput), changing(child) as stored:  # An ordinary DAG is left to itself.
                stop(stored)


def take_in_new_version(run: StoredRun) -> None:
    version = run.dag_version
    if version != run.head.dag_version and (outline := run.store.outline(version)):
        # A fused task that is at work has the old file in memory, and ends as that would have.
        unaffected = outline.fused and run.outline.fused and run.nodes[0].status is Status.RUNNING
        if unaffected or go_on_with(run, outline):
            run.head.dag_version = version


def go_on_with(run: StoredRun, outline: Outline) -> bool:
    """Follows an edited workflow, or fails the run if its records do not fit it."""
    if edit := following.conflict_with(run, outline):
        if run.facts.run_id.startswith(beats.RUN_PREFIX):  # It never ends by itself, so every edit meets it.
            stop(run, beats.STOPPED)
        else:
            stop(run, f"{EDITED}: {edit}. {WAY_OUT}", is_failure=True)
        return False
    if outline.digest != run.head.outline:
        run.follow(outline)
        following.take_in_endings(run)
    return True


def stop(run: StoredRun, reason: str = STOPPED, *, is_failure: bool = False) -> None:
    """Stops the nodes that are under way, and with `save` their children."""
    if not run.head.stopped:
        _interrupt(run, reason, is_failure, {name for name, task in run.tasks.items() if task.state not in ENDED})
        run.store.end_as_failed(at_once=False)
        announcing.ended(run)


def after_airflow_ended(store: RunStore, by: Literal["tasks", "hand", "time limit"]) -> StoredRun:
    run, failed = StoredRun(store), store.facts.state == "failed"
    _take_in_clears(run, False)
    if failed and by != "tasks":
        _undo_overwriting(run, STOPPED if by == "hand" else TIMED_OUT, is_failure=by != "hand")
    following.take_in_endings(run)
    if by == "tasks" and not run.head.stopped:
        take_in_new_version(run)
    # Airflow goes by the last tasks alone, and they may still stand from before a node above them was cleared.
    blocked = any(blocks(node, run.nodes[node_id].status) for node_id, node in run.graph.nodes.items())
    if by == "tasks" and not failed and (run.head.stopped or (blocked and not run.outline.hand_written)):
        store.end_as_failed(at_once=True)
        run.facts, failed = run.facts._replace(state="failed"), True
    run.head.failed = failed
    parts.follow_every_node(run)
    for record in (*run.records.values(), *run.items.values()):
        run.release_work(record)
    announcing.ended(run, marked_failed=failed and by == "hand")
    save(run)
    return run


def _undo_overwriting(run: StoredRun, reason: str, *, is_failure: bool) -> None:
    """To cut a run short, Airflow fails or skips every task that has not ended."""
    following.cancel_by_rule(run)
    overwritten = {
        task_id
        for task_id, task in run.tasks.items()
        if task.state not in ENDED
        or (task.state in ("skipped", "failed") and not (task_id in run.records and run.records[task_id].ended_as))
    }
    if run.head.stopped:
        reason, is_failure = run.head.stopped, run.head.stop_is_failure
    _interrupt(run, reason, is_failure, overwritten)


def _interrupt(run: StoredRun, reason: str, is_failure: bool, open_tasks: set[str]) -> None:
    """Fails the tasks that were at work. A skip would outlast a retry, so the rest become upstream_failed."""
    run.head.failed, run.head.stopped, run.head.stop_is_failure = True, reason, is_failure
    parts.interrupt(run, reason)
    order, now, states = run.order + 1, time(), {}
    for task_id in open_tasks:
        task, status = run.tasks[task_id], run.records[task_id].node.status if task_id in run.records else None
        at_work = task.state in (*BEGUN, "failed") or status in (Status.RUNNING, Status.FAILED)
        states[task_id] = "skipped" if status is Status.CANCELED else "failed" if at_work else "upstream_failed"
    run.set_task_states(states)
    for task_id, node_id, record in run.each():
        run.release_work(record)
        ordinary = run.outline.tasks.nodes[node_id].get("ordinary") and states.get(task_id) == "failed"
        if ordinary or (record.node.status is Status.RUNNING and (task_id in states or not _succeeded(run, task_id))):
            records.finish(record.node, Status.STOPPED, reason, now, order)
        if task_id in states:
            record.ended_as, record.max_tries = states[task_id], run.tasks[task_id].max_tries
            record.unconfirmed = following.is_unconfirmed(record, states[task_id])


def _succeeded(run: StoredRun, task_id: str) -> bool:
    return task_id in run.tasks and run.tasks[task_id].state == "success"
