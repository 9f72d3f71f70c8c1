"""Routes about DAGs: the list, one workflow, and its history."""

from datetime import datetime, timezone
from functools import lru_cache
from time import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.internals import control
from powerdag_airflow.plugin import history, views
from powerdag_airflow.plugin.access import EDIT, EVERY_DAG, OPERATE, START, VIEW, VisitorDep
from powerdag_airflow.powerjob.gateway.remote import DEFAULT_CONN_ID
from powerdag_airflow.runs.outline import edges_of

router = APIRouter(prefix="/dags")

Limit = Annotated[int, Query(ge=1, le=1000)]


def _runs(
    dag_id: str,
    visitor: VisitorDep,
    status: Status | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: Limit = 100,
) -> list[Report]:
    visitor.require(VIEW, dag_id)
    since, until = (each and each.replace(tzinfo=each.tzinfo or timezone.utc) for each in (since, until))
    return control.reports(dag_id, since=since, until=until, status=status, limit=limit)


Runs = Annotated[list[Report], Depends(_runs)]


def _measures(run: Report) -> history.Measures:
    if run.status not in history.ENDED:
        return history.Measures()
    return _measured(run.dag_id, run.run_id, run.end or time())  # One that was just stopped has no end yet.


@lru_cache(maxsize=20_000)
def _measured(dag_id: str, run_id: str, _end: float) -> history.Measures:
    """Kept, since it reads all of a run's children and items. A run that is retried gets another end."""
    return history.measure(control.report(dag_id, run_id), edges_of(control.outline(dag_id, run_id)))


def _summary(run: Report) -> dict[str, Any]:
    return history.summary(run, _measures(run))


def _latest_run(dag_id: str) -> dict[str, Any] | None:
    try:
        return next(map(_summary, control.reports(dag_id, limit=1)), None)
    except BadInput:  # An ordinary DAG that has our tag must not spoil the list.
        return None


@router.get("")
def list_dags(
    visitor: VisitorDep, search: str = "", offset: Annotated[int, Query(ge=0)] = 0, limit: Limit = 25
) -> dict[str, Any]:
    listed, wanted = visitor.listed_dags(), search.strip().casefold()
    rows = [row for row in control.listing() if row[0] in listed and wanted in f"{row[0]}\n{row[1]}".casefold()]
    dags = []
    for dag_id, name, paused, schedule in rows[offset : offset + limit]:
        run = _latest_run(dag_id) if visitor.may(VIEW, dag_id) else None
        dags.append({"dagId": dag_id, "name": name, "paused": paused, "schedule": schedule, "latestRun": run})
    rights = {"mayEdit": visitor.may(EDIT, EVERY_DAG), "maySeeWorkers": visitor.may_read_connection(DEFAULT_CONN_ID)}
    return {"dags": dags, "total": len(rows), **rights}


@router.get("/{dag_id}")
def get_dag(dag_id: str, visitor: VisitorDep) -> dict[str, Any]:
    visitor.require(VIEW, dag_id)
    outline = views.visible_outline(control.outline(dag_id), visitor)
    return {
        "outline": outline,
        "paused": control.is_paused(dag_id),
        "mayStart": visitor.may(START, dag_id),
        "mayOperate": visitor.may(OPERATE, dag_id),
        "mayEdit": visitor.may(EDIT, EVERY_DAG) and visitor.may(EDIT, dag_id),
    }


@router.get("/{dag_id}/runs")
def list_runs(runs: Runs) -> dict[str, Any]:
    return {"runs": [_summary(run) for run in runs]}


@router.get("/{dag_id}/history")
def get_history(runs: Runs) -> dict[str, Any]:
    return list_runs(runs) | history.figures([(run, _measures(run)) for run in runs])
