"""Tells a workflow that is gone from one that is broken or merely unparsed. Airflow calls them all stale.

Only the DAG processor is sure to see the files. It notes what it finds in the audit log, for the scheduler to read.
A note holds until the DAG is next parsed.
"""

from pathlib import Path
from typing import NamedTuple

from airflow.models.dag import DagModel, DagTag
from airflow.models.log import Log
from airflow.utils.session import create_session
from sqlalchemy import exists, select

from powerdag_airflow.core.model.settings import TAG

EVENT = "powerdag_file_missing"
NOTED_MISSING = exists().where(Log.dag_id == DagModel.dag_id, Log.event == EVENT, Log.dttm >= DagModel.last_parsed_time)
KNOWN_MISSING = DagModel.is_stale & NOTED_MISSING
"""Of a DagModel: it is stale because the DAG processor has found its workflow in no file."""


class StaleDag(NamedTuple):
    dag_id: str
    bundle: str
    file: Path
    """The one that Airflow had it from: its own, or the loader."""


def unnoted() -> list[StaleDag]:
    """The workflows that are stale, and not known to be missing."""
    query = select(DagModel.dag_id, DagModel.bundle_name, DagModel.fileloc).join(DagTag)
    query = query.where(DagTag.name == TAG, DagModel.is_stale, ~NOTED_MISSING)
    with create_session(scoped=False) as session:
        return [StaleDag(dag_id, bundle, Path(file)) for dag_id, bundle, file in session.execute(query) if file]


def note(dag_ids: list[str]) -> None:
    with create_session(scoped=False) as session:
        session.add_all(Log(EVENT, owner="powerdag", dag_id=dag_id) for dag_id in dag_ids)
