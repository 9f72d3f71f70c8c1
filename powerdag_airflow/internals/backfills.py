"""Holds a workflow's backfill to its maxWfInstanceNum.

Airflow goes by the backfill's own cap alone, 10 by default, and counts its runs apart from the DAG's others.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import cache
from typing import Any

from airflow.models.backfill import Backfill
from airflow.models.dag import DagModel, DagTag
from airflow.models.dagrun import DagRun
from sqlalchemy import Connection, event, select
from sqlalchemy.orm import Session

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


@cache
def count_with_other_runs() -> None:
    """For the scheduler. It has no hook between choosing the queued runs and starting them."""
    model: Any = DagRun
    chosen = model.get_queued_dag_runs_to_set_running
    model.get_queued_dag_runs_to_set_running = staticmethod(lambda session: _with_room(chosen(session), session))


def _with_room(chosen: Iterable[DagRun], session: Session) -> Iterator[DagRun]:
    queued = list(chosen)
    if not queued:
        return
    workflows = select(DagModel.dag_id, DagModel.max_active_runs).join(DagTag).where(DagTag.name == TAG)
    rows = session.execute(workflows.where(DagModel.dag_id.in_({run.dag_id for run in queued})))
    caps = {row.dag_id: row.max_active_runs for row in rows}
    running = Counter(session.scalars(select(DagRun.dag_id).where(DagRun.dag_id.in_(caps), DagRun.state == "running")))
    for run in queued:
        if (cap := caps.get(run.dag_id)) and running[run.dag_id] >= cap:
            run.last_scheduling_decision = datetime.now(timezone.utc)  # Puts it behind other DAGs' queued runs.
        else:
            running[run.dag_id] += 1
            yield run
