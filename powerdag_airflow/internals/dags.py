"""DAGs and their versions in Airflow's database, and new runs of them."""

from __future__ import annotations

from datetime import datetime
from typing import Any
from uuid import UUID

from airflow.api.common.trigger_dag import trigger_dag
from airflow.configuration import conf
from airflow.models import DagModel, DagRun
from airflow.models.dag_version import DagVersion
from airflow.models.serialized_dag import SerializedDagModel
from airflow.sdk.exceptions import AirflowException
from airflow.utils.types import DagRunTriggeredByType, DagRunType
from sqlalchemy import select
from sqlalchemy.orm import Session

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.store import ENDED

CACHED_OUTLINES = 256
_outlines: dict[tuple[UUID, str], Outline | None] = {}
"""By the serialized DAG's id and hash, since Airflow rewrites a version in place for as long as it has no run."""


def outline_of(session: Session, dag_id: str, dag_version: str = "") -> Outline | None:
    """Of one version of a DAG, or of its latest. None if there is none, or it has no workflow node."""
    query = select(SerializedDagModel.id, SerializedDagModel.dag_hash).join(
        DagVersion, DagVersion.id == SerializedDagModel.dag_version_id
    )
    query = query.where(DagVersion.id == UUID(dag_version) if dag_version else DagVersion.dag_id == dag_id)
    found = session.execute(query.order_by(DagVersion.version_number.desc()).limit(1)).first()
    if found is None:
        return None
    key = found.id, found.dag_hash
    if key not in _outlines:
        serialized = session.scalars(
            select(SerializedDagModel)
            .where(SerializedDagModel.id == found.id)
            .execution_options(populate_existing=True)
        ).one()
        outline = Outline.of(serialized.dag)
        if len(_outlines) >= CACHED_OUTLINES:
            _outlines.clear()
        _outlines[key] = outline
        return outline
    return _outlines.get(key)


def require_runnable(session: Session, dag_id: str, called: str) -> None:
    dag = session.get(DagModel, dag_id)
    if dag is None or dag.is_stale or dag.has_import_errors:
        raise BadInput(f"the file of {called} is gone or has faults; put it right first")
    if dag.is_paused:
        raise BadInput(f"{called} is paused, so the run would never start; unpause it first")


def team_of(session: Session, dag_id: str) -> str | None:
    return DagModel.get_team_name(dag_id, session=session) if conf.getboolean("core", "multi_team") else None


def start_run(
    session: Session,
    dag_id: str,
    run_conf: dict[str, Any],
    user: str | None,
    child_run_id: str | None = None,
    run_id: str | None = None,
    run_after: datetime | None = None,
    note: str | None = None,
) -> DagRun:
    by = (
        DagRunTriggeredByType.OPERATOR
        if child_run_id
        else DagRunTriggeredByType.REST_API
        if user
        else DagRunTriggeredByType.CLI
    )
    try:
        run = trigger_dag(
            dag_id,
            run_id=child_run_id or run_id,
            run_after=run_after,
            note=note,
            run_type=DagRunType.OPERATOR_TRIGGERED if child_run_id else DagRunType.MANUAL,
            triggered_by=by,
            triggering_user_name=user,
            conf=run_conf,
            replace_microseconds=False,
            session=session,
        )
    except (AirflowException, ValueError) as error:
        raise BadInput(f"Airflow will not start {dag_id}: {error}") from None
    assert run
    return run


def pin_like(session: Session, child: DagRun, parent: DagRun) -> None:
    """Moves a child, which is on its latest version, to the version of their bundle that its parent is on."""
    same_bundle = child.dag_model.bundle_name == parent.dag_model.bundle_name
    if not (same_bundle and parent.bundle_version and child.bundle_version):
        return
    if version := _version_at(session, child.dag_id, parent):
        child.bundle_version, child.created_dag_version, child.dag = (
            parent.bundle_version,
            version,
            version.serialized_dag.dag,
        )
        for instance in child.get_task_instances(session=session):
            if instance.state not in ENDED:
                instance.dag_version_id = version.id
                if not child.dag.has_task(instance.task_id):
                    instance.state = "removed"
        session.flush()
        child.verify_integrity(dag_version_id=version.id, session=session)


def _version_at(session: Session, dag_id: str, parent: DagRun) -> DagVersion | None:
    """A version names only the last bundle version in which it was unchanged, so others are found by their time."""
    versions = select(DagVersion).where(DagVersion.dag_id == dag_id).order_by(DagVersion.version_number.desc())
    own = parent.created_dag_version
    moment = own.last_updated if own and own.bundle_version == parent.bundle_version else parent.queued_at
    return (
        session.scalar(versions.where(DagVersion.bundle_version == parent.bundle_version).limit(1))
        or session.scalar(versions.where(DagVersion.created_at <= (moment or parent.run_after)).limit(1))
        or session.scalar(versions.order_by(None).order_by(DagVersion.version_number).limit(1))
    )
