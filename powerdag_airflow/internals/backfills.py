"""Holds a workflow's backfill to its maxWfInstanceNum. Airflow goes by the backfill's own cap alone, 10 by default."""

from functools import cache

from airflow.models.backfill import Backfill
from airflow.models.dag import DagModel, DagTag
from sqlalchemy import Connection, event, select

from powerdag_airflow.core.model.settings import TAG


@cache
def keep_to_the_cap() -> None:
    """For the backfills that this process makes or changes from now on."""
    event.listen(Backfill, "before_insert", _lower_cap)
    event.listen(Backfill, "before_update", _lower_cap)


def _lower_cap(_mapper: object, connection: Connection, backfill: Backfill) -> None:
    query = select(DagModel.max_active_runs).join(DagTag).where(DagModel.dag_id == backfill.dag_id, DagTag.name == TAG)
    if cap := connection.scalar(query):
        backfill.max_active_runs = min(cap, backfill.max_active_runs or cap)
