"""Tells a slot that is late from one that is to be skipped, by what Airflow's database knows.

Airflow stores each DAG's next slot, and works it out anew at every parse. A slot that is late, because the scheduler
was down or busy, the DAG was at its cap or its file was broken, must outlast that. One that passed while the DAG was
paused or its file was gone must not run. No length of delay separates the two, so this goes by the cause.
"""

import logging
from datetime import datetime
from typing import cast

from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.models.log import Log
from airflow.models.serialized_dag import SerializedDagModel
from airflow.timetables.base import DagRunInfo
from airflow.utils.session import create_session
from sqlalchemy import Executable, func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import object_session

from powerdag_airflow.internals import unpausing
from powerdag_airflow.internals.missing_files import NOTED_MISSING

log = logging.getLogger(__name__)


def announced(dag_id: str) -> datetime | None:
    """The slot that is stored for a DAG, unless it is paused or its file has been missing."""
    query = select(DagModel.next_dagrun_create_after).where(
        DagModel.dag_id == dag_id, ~DagModel.is_paused, ~NOTED_MISSING
    )
    return _stored_time(query, dag_id)


def end_of_run(dag_id: str, logical_date: datetime) -> datetime | None:
    """None while that run is under way, or is only just being made."""
    query = select(func.coalesce(DagRun.end_date, DagRun.run_after)).where(
        DagRun.dag_id == dag_id, DagRun.logical_date == logical_date, DagRun.state.in_(["success", "failed"])
    )
    return _stored_time(query, dag_id)


def _stored_time(query: Executable, dag_id: str) -> datetime | None:
    try:
        # A session of its own reads the rows as they were before the parse that is being saved.
        with create_session(scoped=False) as session:
            return cast("datetime | None", session.scalar(query))
    except (SQLAlchemyError, RuntimeError) as error:  # A task has no database, and nor does a DAG's unit test.
        log.warning("Cannot read the stored times of %s: %s", dag_id, error)
        return None


def unpaused_since_slot(row: DagModel) -> datetime | None:
    """When the DAG was unpaused, if that makes it skip the slot that the scheduler is about to start."""
    session, slot = object_session(row), row.next_dagrun_create_after
    if session is None or slot is None:
        return None  # `airflow dags next-execution` is only looking.
    query = select(func.max(Log.dttm)).where(Log.dag_id == row.dag_id, Log.event == unpausing.EVENT, Log.dttm > slot)
    unpaused: datetime | None = session.scalar(query)
    if unpaused is None:
        return None
    dag = SerializedDagModel.get_dag(row.dag_id, session=session)
    return None if dag and dag.catchup else unpaused


def replace(row: DagModel, info: DagRunInfo | None) -> None:
    """Stores another slot, in the scheduler's own transaction."""
    row.next_dagrun = row.next_dagrun_create_after = info.run_after if info else None
    row.next_dagrun_data_interval = info.data_interval if info else None
