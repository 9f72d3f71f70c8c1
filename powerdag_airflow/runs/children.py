"""A nested node's child as a run of its own DAG: starting it, resuming it, and taking over how it ended."""

import json
import uuid
from datetime import datetime, timezone

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.core.rules import context
from powerdag_airflow.runs import conf, ending, operating, reports, values
from powerdag_airflow.runs.formats import HEAD, RUN, START, RunHead, RunStart
from powerdag_airflow.runs.messages import Child
from powerdag_airflow.runs.store import ENDED, RunStore
from powerdag_airflow.runs.stored_run import StoredRun


def start(run: StoredRun, task_id: str, dag_id: str) -> Child:
    """The child and the parent's note of it are one transaction, so no attempt can ever start a second one."""
    record = run.record(task_id)
    if record.child_run and record.child_run[0] != dag_id:  # The node has been edited since it failed.
        run.release_work(record)
        record.child_run = None
    child = operating.child_of(run, task_id, lock=True)
    if child is None and not run.outline.hand_written and not run.store.has_dag(dag_id):
        return Child(dag_id=dag_id, run_id="", state="unparsed")
    if child is None or child.facts.state != "success":
        run.store.require_runnable(dag_id, f"the child {dag_id}")
    if child is None:
        child = _create(run, task_id, dag_id)
    elif child.facts.state != "success":
        _resume(child, run.store)
    record.child_run, record.waits_for_child = (dag_id, child.facts.run_id), True
    return Child(dag_id=dag_id, run_id=child.facts.run_id, state="queued")


def _create(run: StoredRun, task_id: str, dag_id: str) -> RunStore:
    seen = run.seen_by(task_id) | run.record(task_id).notes.get("params", {})
    run_id = f"nested__{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S}__{uuid.uuid4().hex[:10]}"
    child = run.store.start_child(dag_id, run_id)
    ordinary = child.outline() is None
    # The conf is for people, for a run that is started again from it, and for an ordinary DAG.
    small = context.size_of(seen, values.length) <= conf.MAX_BYTES
    shown = reports.shown(run, Report(context=seen)) if small else None
    text = compact(shown.context) if shown and (ordinary or not shown.sealed) else None
    if text and len(json.dumps(text)) <= conf.MAX_BYTES * (4 if ordinary else 1):
        child.set_conf({"initParams": text} if seen else {})
    elif ordinary:
        raise JobFailed(f"the context is too large for the conf of {dag_id}, which is not a workflow")
    else:
        child.set_conf(conf.pointing_at(run_id))
        text = None
    head = RunHead(parent=(run.facts.dag_id, run.facts.run_id, task_id))
    start = RunStart(init_params=text if seen else None, context=seen)
    start.fire_time, start.timezone = run.fire_time
    child.write(RUN, {HEAD: head.dump(), START: start.dump()})
    return child


def _resume(child: RunStore, parent: RunStore) -> None:
    if child.outline() is None:
        if child.facts.state == "failed":
            failed = [name for name, task in child.tasks().items() if task.state in ("failed", "upstream_failed")]
            child.clear_tasks(failed, parent)
        return
    with ending.changing(child) as stored:
        if stored.over:
            operating.resume(stored, parent)


def read(run: StoredRun, task_id: str) -> Child:
    child_run = run.record(task_id).child_run
    if child_run is None:
        raise JobFailed("the node was cleared while it waited for its child")
    child = run.store.other(*child_run)
    found = Child(dag_id=child_run[0], run_id=child_run[1], state=child.facts.state if child else None)
    if child is None or found.state not in ENDED:
        return found
    try:
        stored = ending.reading(child)
    except BadInput:  # An ordinary DAG has no result and appends nothing.
        return found
    report = reports.report_of(stored)
    appended = context.appended_by(stored.outline.graph, report) if report.status is Status.SUCCEED else {}
    found.result, *copies = run.values.copy([report.result, *appended.values()])
    found.appended = dict(zip(appended, copies, strict=True))
    run.values.save()
    return found


def stop_if_abandoned(run: StoredRun) -> None:
    """A parent stops its child when it takes in that its node has ended, which may be much later than that."""
    if run.head.parent is None:
        return
    dag_id, run_id, task_id = run.head.parent
    store = run.store.other(dag_id, run_id)
    if store is None:
        abandoned = not run.facts.clear_number
    else:
        parent = StoredRun(store)
        record, task = parent.record(task_id), parent.task(task_id)
        awaited = record.waits_for_child and record.child_run == (run.facts.dag_id, run.facts.run_id)
        abandoned = bool(awaited and (task is None or task.state in ENDED))
    if abandoned:
        ending.stop(run, f"{task_id} of {dag_id}, which started this run, has ended")
