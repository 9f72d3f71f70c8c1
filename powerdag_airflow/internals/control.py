"""Reading and operating runs for the commands and the REST API. Each call is one transaction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from airflow.models import DagModel, DagRun, DagTag
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.orm import Session

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model.settings import TAG
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.core.rules import initial_context
from powerdag_airflow.internals import dags
from powerdag_airflow.internals.database import DatabaseStore
from powerdag_airflow.runs import ending, operating
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.reports import report_of
from powerdag_airflow.runs.whole_report import whole_report

_STATES = {
    Status.WAITING: ["queued"],
    Status.RUNNING: ["queued", "running"],
    Status.SUCCEED: ["success"],
    Status.FAILED: ["failed"],
    Status.STOPPED: ["failed"],
}


@contextmanager
def _opened(dag_id: str, run_id: str) -> Iterator[DatabaseStore]:
    with create_session(scoped=False) as session:
        store = DatabaseStore.find(session, dag_id, run_id)
        if store is None:
            raise NotFound(f"DAG {dag_id} has no run {run_id}")
        yield store


def start(
    dag_id: str,
    init_params: object = None,
    user: str | None = None,
    params: Mapping[str, Any] | None = None,
    **about: Any,
) -> str:
    """Returns the new run's id. `params` are values of declared parameters, which Airflow checks at once.

    `about` may give the run its `run_id`, `run_after` and `note`.
    """
    initial_context(init_params)
    run_conf = {**(params or {}), **({} if init_params is None else {"initParams": init_params})}
    with create_session(scoped=False) as session:
        _latest_outline(session, dag_id)
        dags.require_runnable(session, dag_id, f"DAG {dag_id}")
        return dags.start_run(session, dag_id, run_conf, user, **about).run_id


def stop(dag_id: str, run_id: str) -> None:
    with _opened(dag_id, run_id) as store:
        operating.stop(store)


def retry(dag_id: str, run_id: str) -> None:
    with _opened(dag_id, run_id) as store:
        operating.retry(store)


def mark_success(dag_id: str, run_id: str, path: list[int]) -> None:
    with _opened(dag_id, run_id) as store:
        operating.mark_success(store, path)


def related_dags(dag_id: str, run_id: str) -> set[str]:
    with _opened(dag_id, run_id) as store:
        return operating.related_dags(store)


def dag_ids() -> list[str]:
    with create_session(scoped=False) as session:
        query = select(DagModel.dag_id).join(DagTag).where(DagTag.name == TAG, ~DagModel.is_stale)
        return sorted(session.scalars(query))


def listing() -> list[tuple[str, str, bool, str | None]]:
    """The id, name, paused flag and schedule of each workflow."""
    name: Any = DagModel.dag_display_name  # A hybrid property, which Airflow types as a function.
    query = select(DagModel.dag_id, name, DagModel.is_paused, DagModel.timetable_summary).join(DagTag)
    with create_session(scoped=False) as session:
        return list(
            session.execute(query.where(DagTag.name == TAG, ~DagModel.is_stale).order_by(DagModel.dag_id)).tuples()
        )


def is_paused(dag_id: str) -> bool | None:
    with create_session(scoped=False) as session:
        return session.scalar(select(DagModel.is_paused).where(DagModel.dag_id == dag_id))


def outline(dag_id: str, run_id: str | None = None) -> dict[str, Any]:
    """The latest, or the one that a run follows."""
    if run_id:
        with _opened(dag_id, run_id) as store:
            return ending.reading(store).outline.data
    with create_session(scoped=False) as session:
        return _latest_outline(session, dag_id).data


def _latest_outline(session: Session, dag_id: str) -> Outline:
    if found := dags.outline_of(session, dag_id):
        return found
    if session.get(DagModel, dag_id):
        raise BadInput(f"DAG {dag_id} is not a workflow, and has no workflow node")
    raise NotFound(f"there is no DAG {dag_id}")


def report(dag_id: str, run_id: str) -> Report:
    """With the reports of its children, at any depth."""
    with _opened(dag_id, run_id) as store:
        return whole_report(store)


def reports(
    dag_id: str,
    since: datetime | None = None,
    until: datetime | None = None,
    status: Status | None = None,
    limit: int = 100,
) -> list[Report]:
    """Newest first, for their statuses and times: values are left as references, and children only named."""
    query = select(DagRun.run_id).where(DagRun.dag_id == dag_id).order_by(DagRun.run_after.desc(), DagRun.id.desc())
    query = query.where(DagRun.run_after >= since) if since else query
    query = query.where(DagRun.run_after <= until) if until else query
    query = query.where(DagRun.state.in_(_STATES.get(status, []))) if status else query
    found: list[Report] = []
    with create_session(scoped=False) as session:
        offset = 0
        while len(found) < limit and (page := session.scalars(query.offset(offset).limit(limit)).all()):
            offset += limit
            stores = filter(None, (DatabaseStore.find(session, dag_id, run_id) for run_id in page))
            # Airflow's states are coarser than ours, so the last word is the report's.
            found += [
                each for store in stores if (each := report_of(ending.reading(store))).status == (status or each.status)
            ]
    return found[:limit]
