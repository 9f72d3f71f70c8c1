"""Looks after the runs that no task will speak for soon: those that are late, were edited, or whose file is gone."""

import logging
import time
from collections.abc import Callable
from typing import Any

from airflow.models import DagModel, DagRun, DagTag, TaskInstance
from airflow.models.deadline import Deadline
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState
from sqlalchemy import Executable, select

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model.settings import TAG
from powerdag_airflow.core.schedules import beats
from powerdag_airflow.internals import back_to_back
from powerdag_airflow.internals.database import DatabaseStore
from powerdag_airflow.internals.missing_files import KNOWN_MISSING
from powerdag_airflow.runs import announcing, ending
from powerdag_airflow.runs.stored_run import StoredRun

log = logging.getLogger(__name__)

SECONDS = 2
FILE_GONE = "the workflow's file was deleted; put it back, and retry this run"

_UNDER_WAY = (
    select(DagRun.dag_id, DagRun.run_id)
    .join(DagTag, DagTag.dag_id == DagRun.dag_id)
    .where(DagTag.name == TAG, DagRun.state.in_(["queued", "running"]))
)
# The last columns of these two tell a new edit, or a new deadline, from one that has been seen to.
_EDITED = (
    _UNDER_WAY.join(DagRun.task_instances)
    .where(TaskInstance.dag_version_id != DagRun.created_dag_version_id)
    .add_columns(DagRun.id, TaskInstance.dag_version_id)
    .distinct()
)
_LATE = _UNDER_WAY.join(Deadline, Deadline.dagrun_id == DagRun.id).where(Deadline.missed).add_columns(Deadline.id)
# A DAG is also stale while its file is broken or unparsed. Its runs then go on when that has passed.
_ORPHANED = _UNDER_WAY.join(DagModel, DagModel.dag_id == DagRun.dag_id).where(KNOWN_MISSING)


def watch() -> None:
    """A thread's work in the scheduler."""
    edited: set[Any] = set()
    late: set[Any] = set()
    while True:
        time.sleep(SECONDS)
        try:
            edited = _for_each(_EDITED, lambda run: None, skipping=edited)  # Opening a run takes an edit in.
            late = _for_each(_LATE, announcing.late, skipping=late)
            _for_each(_ORPHANED, _end_orphan, skipping=set())
            _for_each(back_to_back.BEATS_TO_STOP, lambda run: ending.stop(run, beats.STOPPED), skipping=set())
            back_to_back.schedule_next_runs()
        except Exception as error:
            log.warning("Cannot look after the runs under way: %s", error)


def _for_each(query: Executable, change: Callable[[StoredRun], None], skipping: set[Any]) -> set[Any]:
    with create_session(scoped=False) as session:
        found = {tuple(row) for row in session.execute(query)}
    for dag_id, run_id, *_ in found - skipping:
        try:
            with create_session(scoped=False) as session:
                if store := DatabaseStore.find(session, dag_id, run_id, lock=True):
                    with ending.changing(store) as run:
                        change(run)
        except BadInput:  # Somebody's own DAG has our tag.
            continue
    return found


def _end_orphan(run: StoredRun) -> None:
    """Airflow's scheduler would leave it "running" for ever. The tasks that are at work may finish first."""
    assert isinstance(run.store, DatabaseStore)
    states = {task.state for task in run.tasks.values()}
    if states <= {"success", "skipped"}:
        run.store.dag_run().set_state(DagRunState.SUCCESS)
        run.facts = run.facts._replace(state="success")
        announcing.ended(run)
    elif states.isdisjoint(("queued", "running", "deferred", "awaiting_input")):
        ending.stop(run, FILE_GONE, is_failure=True)
        run.store.end_as_failed(at_once=True)
