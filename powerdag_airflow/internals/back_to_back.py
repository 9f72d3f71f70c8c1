"""What the scheduler must be told about the runs of timetables/back_to_back.py."""

from datetime import datetime, timedelta, timezone

from airflow.models import DagModel, DagRun, DagTag
from airflow.models.dag_version import DagVersion
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from sqlalchemy import exists, select
from sqlalchemy.orm import aliased

from powerdag_airflow.core.model.settings import TAG
from powerdag_airflow.core.schedules import beats
from powerdag_airflow.internals.missing_files import KNOWN_MISSING

_RECENT = timedelta(minutes=1)
_SCHEDULED = (DagRun.dag_id == DagModel.dag_id) & (DagRun.run_type == "scheduled")
_UNDER_WAY = DagRun.state.in_(["queued", "running"])
_own, _later = aliased(DagVersion), aliased(DagVersion)
_CHANGED = exists().where(
    _own.id == DagRun.created_dag_version_id, _later.dag_id == _own.dag_id, _later.version_number > _own.version_number
)
BEATS_TO_STOP = select(DagRun.dag_id, DagRun.run_id).where(
    _SCHEDULED,
    _UNDER_WAY,
    DagRun.run_id.startswith(beats.RUN_PREFIX, autoescape=True),
    exists().where(DagTag.dag_id == DagModel.dag_id, DagTag.name == TAG),
    DagModel.is_paused | KNOWN_MISSING | _CHANGED,
)
"""Nothing else would ever end these runs."""


def schedule_next_runs() -> None:
    """After a run that has just ended. Airflow itself asks a timetable only at a run's start, and at a parse."""
    recently = datetime.now(timezone.utc) - _RECENT
    waiting = select(DagModel).where(
        DagModel.next_dagrun_create_after.is_(None),
        DagModel.timetable_summary.contains("FIXED_", autoescape=True),
        exists().where(_SCHEDULED, DagRun.end_date > recently),
        ~exists().where(_SCHEDULED, _UNDER_WAY),
    )
    with create_session(scoped=False) as session:
        for row in session.scalars(waiting.with_for_update(of=DagModel, skip_locked=True)).all():
            runs = select(DagRun).where(DagRun.dag_id == row.dag_id, DagRun.run_type == "scheduled")
            last = session.scalar(runs.order_by(DagRun.logical_date.desc()).limit(1))
            if dag := SerializedDagModel.get_dag(row.dag_id, session=session):
                row.calculate_dagrun_date_fields(dag, reference_run=last)
