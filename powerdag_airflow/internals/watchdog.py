"""Looks after the runs that no task will speak for soon: those whose workflow was edited, or whose file is gone."""

import logging
import time
from typing import Any

from powerdag_airflow.runs.outline import TAG

log = logging.getLogger(__name__)

SECONDS = 2
FILE_GONE = "the workflow's file was deleted; put it back, and retry this run"


def watch(job: Any) -> None:
    """A thread's work. A job learns what kind it is only after it has told listeners that it starts."""
    checked: set[tuple[int, Any]] = set()
    while True:
        time.sleep(SECONDS)
        if job.job_type != "SchedulerJob":
            return
        try:
            checked = _check_edited(checked)
            _fail_orphans()
        except Exception as error:
            log.warning("Cannot look for runs whose workflow was edited or deleted: %s", error)


def _check_edited(checked: set[tuple[int, Any]]) -> set[tuple[int, Any]]:
    """Opens each run once for each version of its DAG that is newer than the run."""
    from airflow.models import DagRun, DagTag, TaskInstance
    from airflow.utils.session import create_session
    from sqlalchemy import select

    from powerdag_airflow.internals.database import DatabaseStore
    from powerdag_airflow.runs import ending

    moved = select(DagRun.id, TaskInstance.dag_version_id, DagRun.dag_id, DagRun.run_id).distinct()
    moved = moved.join(DagTag, DagTag.dag_id == DagRun.dag_id).join(DagRun.task_instances)
    moved = moved.where(
        DagTag.name == TAG, DagRun.state == "running", TaskInstance.dag_version_id != DagRun.created_dag_version_id
    )
    with create_session(scoped=False) as session:
        found = session.execute(moved).all()
        for number, version, dag_id, run_id in found:
            if (number, version) not in checked and (store := DatabaseStore.find(session, dag_id, run_id, lock=True)):
                with ending.changing(store):
                    pass  # Opening it takes the edit in.
                session.commit()
    return {(number, version) for number, version, _, _ in found}


def _fail_orphans() -> None:
    """Airflow's scheduler would leave them "running" for ever."""
    from airflow.models import DagModel, DagRun, DagTag
    from airflow.utils.session import create_session
    from airflow.utils.state import DagRunState
    from sqlalchemy import select

    from powerdag_airflow.internals.database import DatabaseStore
    from powerdag_airflow.internals.missing_files import NOTED_MISSING
    from powerdag_airflow.runs import ending

    # A DAG is also stale while its file is broken or unparsed. Its runs then go on when that has passed.
    gone = select(DagModel.dag_id).join(DagTag).where(DagTag.name == TAG, DagModel.is_stale, NOTED_MISSING)
    orphans = select(DagRun.dag_id, DagRun.run_id).where(
        DagRun.state.in_(["queued", "running"]), DagRun.dag_id.in_(gone)
    )
    with create_session(scoped=False) as session:
        for dag_id, run_id in session.execute(orphans).all():
            if store := DatabaseStore.find(session, dag_id, run_id, lock=True):
                with ending.changing(store) as run:
                    states = {task.state for task in run.tasks.values()}
                    if states <= {"success", "skipped"}:
                        store.dag_run().set_state(DagRunState.SUCCESS)
                    elif states.isdisjoint(("queued", "running", "deferred")):  # Those at work may finish first.
                        ending.stop(run, FILE_GONE, is_failure=True)
                        store.end_as_failed(at_once=True)
                session.commit()
