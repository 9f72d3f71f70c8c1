"""Reports of runs, and outlines of DAGs."""

from datetime import datetime
from typing import Any

from airflow.models import DagModel, DagRun, DagTag
from airflow.utils.session import create_session
from sqlalchemy import select

from powerdag_airflow.control.stored import StoredRun, outline_of
from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.runs.outline import TAG

_STATES = {
    Status.WAITING: ["queued"],
    Status.RUNNING: ["queued", "running"],
    Status.SUCCEED: ["success"],
    Status.FAILED: ["failed"],
    Status.STOPPED: ["failed"],
}


def dag_ids() -> list[str]:
    with create_session(scoped=False) as session:
        query = select(DagModel.dag_id).join(DagTag).where(DagTag.name == TAG, ~DagModel.is_stale)
        return sorted(session.scalars(query))


def outline(dag_id: str, run_id: str | None = None) -> dict[str, Any]:
    with create_session(scoped=False) as session:
        return (StoredRun.find(session, dag_id, run_id).outline if run_id else outline_of(session, dag_id)).data


def report(dag_id: str, run_id: str) -> Report:
    """With the reports of its children, at any depth."""
    with create_session(scoped=False) as session:
        return _with_children(StoredRun.find(session, dag_id, run_id), 0)


def _with_children(stored: StoredRun, depth: int) -> Report:
    found = stored.report()
    for node_id, node in found.nodes.items():
        if node.child and node.child.run_id and depth < limits.WORKFLOW_NESTING:
            child = stored.child(stored.outline.nodes[node_id]["taskId"])
            try:
                node.child = _with_children(child, depth + 1) if child else None
            except BadInput:  # An ordinary DAG, called from a hand-written one.
                node.child = None
    return found


def reports(
    dag_id: str,
    since: datetime | None = None,
    until: datetime | None = None,
    status: Status | None = None,
    limit: int = 100,
) -> list[Report]:
    """Newest first. A child that has a run of its own is only named."""
    query = select(DagRun).where(DagRun.dag_id == dag_id).order_by(DagRun.run_after.desc(), DagRun.id.desc())
    query = query.where(DagRun.run_after >= since) if since else query
    query = query.where(DagRun.run_after <= until) if until else query
    query = query.where(DagRun.state.in_(_STATES.get(status, []))) if status else query
    found: list[Report] = []
    with create_session(scoped=False) as session:
        offset = 0
        while len(found) < limit and (page := session.scalars(query.offset(offset).limit(limit)).all()):
            offset += limit
            # Airflow's states are coarser than ours, so the last word is the report's.
            found += [
                each for run in page if (each := StoredRun(session, run).report()).status == (status or each.status)
            ]
    return found[:limit]
