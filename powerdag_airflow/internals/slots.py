"""Tells a slot that is late from one that was missed, by what Airflow's database knows.

Airflow stores each DAG's next slot, and works it out anew at every parse. A slot that is merely late, because the
scheduler is busy or the DAG is at its cap of runs, must outlast that. One that passed while nothing could have
started it must not run. No length of delay separates the two, so this goes by the cause.
"""

import logging
from datetime import datetime

import psutil
from airflow.models.dag import DagModel
from airflow.models.log import Log
from airflow.models.serialized_dag import SerializedDagModel
from airflow.timetables.base import DagRunInfo
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import object_session

log = logging.getLogger(__name__)

_UNPAUSE_EVENTS = ("patch_dag", "cli_dag_unpause")


def announced(dag_id: str) -> datetime | None:
    """The slot that is stored for a DAG which the scheduler may start."""
    query = select(DagModel.next_dagrun_create_after).where(
        DagModel.dag_id == dag_id, ~DagModel.is_paused, ~DagModel.is_stale, ~DagModel.has_import_errors
    )
    try:
        # A session of its own reads the row as it was before the parse that is being saved.
        with create_session(scoped=False) as session:
            return session.scalar(query)
    except (SQLAlchemyError, RuntimeError) as error:  # A task has no database, and nor does a DAG's unit test.
        log.warning("Cannot read the stored slot of %s: %s", dag_id, error)
        return None


def why_missed(row: DagModel) -> str | None:
    """Why the slot that this scheduler is about to start counts as missed; None if it should run."""
    session, slot = object_session(row), row.next_dagrun_create_after
    if session is None or slot is None:
        return None  # `airflow dags next-execution` is only looking.
    unpaused = select(Log.id).where(Log.dag_id == row.dag_id, Log.dttm > slot, Log.event.in_(_UNPAUSE_EVENTS))
    if slot.timestamp() < psutil.Process().create_time():
        cause = "the scheduler was not running then"
    elif session.scalar(unpaused.limit(1)) is not None:
        cause = "the DAG was paused"
    else:
        return None
    dag = SerializedDagModel.get_dag(row.dag_id, session=session)
    return None if dag and dag.catchup else cause


def replace(row: DagModel, info: DagRunInfo | None) -> None:
    """Stores another slot, in the scheduler's own transaction."""
    row.next_dagrun = row.next_dagrun_create_after = info.run_after if info else None
    row.next_dagrun_data_interval = info.data_interval if info else None
