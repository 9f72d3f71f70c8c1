"""The parts of a for-each node on Airflow: a task that lists the items, and a mapped task that runs each.

The node's own task comes after them and gathers the results. A part has a record like a node's, but no place in the
graph. An item goes by a key such as `node_4_item[2]`, and its record is read only when it is needed.
"""

from time import time

from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules import items, records
from powerdag_airflow.runs import following
from powerdag_airflow.runs.formats import Listing, TaskRecord
from powerdag_airflow.runs.messages import Admission
from powerdag_airflow.runs.outline import item_key, item_task, list_task
from powerdag_airflow.runs.store import BEGUN, ENDED, TaskFacts
from powerdag_airflow.runs.stored_run import StoredRun


def follow(run: StoredRun, key: str) -> TaskRecord:
    """Takes in how a part's task was cleared or has ended, as following.py does for nodes."""
    record, task = run.record(key), run.task(key)
    if task is None:
        return record
    node = record.node
    if following.was_cleared(record, task):
        if key in run.records or (node.status in (Status.SUCCEED, Status.CANCELED) and not record.unconfirmed):
            run.drop_work(key)
            records.start_over(node, run.order + 1)
        elif not record.unconfirmed:
            records.reopen(node)
        record.ended_as, record.max_tries = None, task.max_tries
    if task.state in ENDED and task.state != record.ended_as:
        if _was_skipped_by_airflow(record, task):
            record.ended_as, record.max_tries = task.state, task.max_tries
        else:
            following.take_in_ending(run, run.node_of(key), record, task)
    return record


def follow_all(run: StoredRun, node_id: int) -> list[str]:
    """Returns the keys of the node's items, in their order."""
    listing = follow(run, list_task(node_id)).listing
    run.open_items(item_task(node_id))
    keys = [item_key(item_task(node_id), index) for index in range(listing.count if listing else 0)]
    for key in keys:
        follow(run, key)
    return keys


def follow_every_node(run: StoredRun) -> None:
    for node_id in run.outline.tasks.for_each_nodes:
        follow_all(run, node_id)


def store_items(run: StoredRun, node_id: int, texts: list[str]) -> None:
    record, task_id = run.records[list_task(node_id)], item_task(node_id)
    run.drop_work(list_task(node_id))
    record.try_number = run.tasks[list_task(node_id)].try_number
    record.listing = Listing(expression=run.outline.nodes[node_id]["forEach"]["items"], count=len(texts))
    run.items |= {item_key(task_id, index): TaskRecord(item=text) for index, text in enumerate(texts)}
    run.store.reset_tasks([task_id])  # Whatever an instance did for an earlier list says nothing of this one.
    records.finish(record.node, Status.SUCCEED, None, time(), run.order + 1)


def gather(run: StoredRun, node_id: int) -> Admission:
    """For the node's own task: the items' results, or as the `reason` why the node fails."""
    keys, listed = follow_all(run, node_id), run.records[list_task(node_id)]
    for key in (list_task(node_id), *keys):
        if (task := run.task(key)) and task.state not in ENDED:
            return Admission(verdict="wait", reason=f"{key} has yet to finish")
    nodes = {index: run.items[key].node for index, key in enumerate(keys)}
    failure = items.failure(nodes) if listed.listing else listed.node.result or "its items were not listed"
    results = None if failure else [node.result for node in nodes.values()]
    return Admission(verdict="run", run_number=run.facts.number, reason=failure or "", result=results)


def interrupt(run: StoredRun, reason: str) -> None:
    """Ends the parts of a run that is cut short, so that a retry takes up just those that had not finished."""
    states = {}
    for node_id in run.outline.tasks.for_each_nodes:
        run.open_items(item_task(node_id))
        for record in (run.records[list_task(node_id)], *run.items.values()):
            run.release_work(record)
            if record.node.status is Status.RUNNING:
                records.finish(record.node, Status.STOPPED, reason, time(), run.order + 1)
        keys = [list_task(node_id), *follow_all(run, node_id)]
        for key in keys if run.nodes[node_id].status is not Status.CANCELED else ():
            record, task = run.record(key), run.task(key)
            if task and (task.state not in ENDED or _was_skipped_by_airflow(record, task)):
                states[key] = "failed" if task.state in BEGUN and record.node.attempts else "upstream_failed"
                record.ended_as, record.max_tries = states[key], task.max_tries
                record.unconfirmed = following.is_unconfirmed(record, states[key])
    run.set_task_states(states)


def _was_skipped_by_airflow(record: TaskRecord, task: TaskFacts) -> bool:
    """As it does to cut a run short. Such an item has not run, and its node must not go on without it."""
    return task.state == "skipped" and not records.skipped_itself(record.node)
