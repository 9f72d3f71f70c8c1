"""Fails the runs of a workflow whose file is gone. Airflow's scheduler would leave them "running" for ever."""

import logging
import time
from typing import Any

from powerdag_airflow.runs.outline import TAG

log = logging.getLogger(__name__)

FILE_GONE = "the workflow's file was deleted or has faults; put it right, and retry this run"


def watch(job: Any) -> None:
    """A thread's work. A job learns what kind it is only after it has told listeners that it starts."""
    from airflow.configuration import conf

    while True:
        time.sleep(max(conf.getint("scheduler", "parsing_cleanup_interval"), 1))
        if job.job_type != "SchedulerJob":
            return
        try:
            _fail_orphans()
        except Exception as error:
            log.warning("Cannot look for runs whose workflow file is gone: %s", error)


def _fail_orphans() -> None:
    from airflow.models import DagModel, DagRun, DagTag
    from airflow.utils.session import create_session
    from sqlalchemy import select

    # An import error is the loader's own, such as a slow parse: it shows in the UI, and runs go on once it passes.
    gone = select(DagModel.dag_id).join(DagTag).where(DagTag.name == TAG, DagModel.is_stale)
    gone = gone.where(~DagModel.has_import_errors)
    query = select(DagRun).where(DagRun.state.in_(["queued", "running"]), DagRun.dag_id.in_(gone))
    with create_session(scoped=False) as session:
        for run in session.scalars(query.with_for_update(of=DagRun, skip_locked=True)).all():
            from powerdag_airflow.control.ending import abandon
            from powerdag_airflow.control.stored import StoredRun

            abandon(StoredRun(session, run), FILE_GONE)
