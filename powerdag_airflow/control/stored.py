"""One run as the database has it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from airflow.models import DagRun, TaskInstance
from airflow.models.dag_version import DagVersion
from airflow.models.xcom import XComModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.report import Report
from powerdag_airflow.runs.marks import Marks, marks_of
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.record import RECORD_KEY, Record
from powerdag_airflow.runs.reports import Task, assemble
from powerdag_airflow.runs.snapshot import SNAPSHOT_KEY, Snapshot

CACHED_OUTLINES = 256
_outlines: dict[object, Outline | None] = {}


def outline_of(session: Session, dag_id: str, version_id: Any = None) -> Outline:
    """Of one version of a DAG, or of its latest. Raises NotFound, or BadInput if the DAG is not a workflow."""
    version = (
        session.get(DagVersion, version_id) if version_id else DagVersion.get_latest_version(dag_id, session=session)
    )
    if version is None:
        raise NotFound(f"there is no DAG {dag_id}")
    # Airflow rewrites a version in place until it has had a run.
    key = version.id, version.last_updated
    outline = _outlines.get(key) if version_id else None
    if outline is None:
        outline = Outline.of(version.serialized_dag.dag)
        if len(_outlines) >= CACHED_OUTLINES:
            _outlines.clear()
        if version_id:
            _outlines[key] = outline
    if outline is None:
        raise BadInput(f"DAG {dag_id} is not a workflow, and has no workflow node")
    return outline


class StoredRun:
    def __init__(self, session: Session, run: DagRun) -> None:
        self.session, self.run = session, run

    @staticmethod
    def find(session: Session, dag_id: str, run_id: str, *, lock: bool = False) -> StoredRun:
        query = select(DagRun).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id)
        run = session.scalar(
            query.with_for_update(of=DagRun).execution_options(populate_existing=True) if lock else query
        )
        if run is None:
            raise NotFound(f"DAG {dag_id} has no run {run_id}")
        return StoredRun(session, run)

    @cached_property
    def instances(self) -> dict[str, TaskInstance]:
        query = select(TaskInstance).where(
            TaskInstance.dag_id == self.run.dag_id, TaskInstance.run_id == self.run.run_id
        )
        return {instance.task_id: instance for instance in self.session.scalars(query)}

    @cached_property
    def outline(self) -> Outline:
        """A run whose file was edited meanwhile has tasks of several versions; the newest tells what it became."""
        versions = [instance.dag_version_id for instance in self.instances.values() if instance.dag_version_id]
        return outline_of(self.session, self.run.dag_id, max(versions, default=self.run.created_dag_version_id))

    @cached_property
    def records(self) -> dict[str, Record]:
        return {row.task_id: record for row in self._xcoms(RECORD_KEY) if (record := Record.load(row.value))}

    def _xcoms(self, key: str) -> Any:
        return self.session.scalars(XComModel.get_many(run_id=self.run.run_id, dag_ids=self.run.dag_id, key=key))

    @property
    def marks(self) -> Marks:
        return marks_of(self.run)

    @marks.setter
    def marks(self, marks: Marks) -> None:
        self.run.conf = marks.into(self.run.conf)

    @property
    def over(self) -> bool:
        """Whether it has ended, or was stopped and only waits for the scheduler to notice."""
        return self.run.state in ("success", "failed") or bool(self.marks.stopped_in(self.run.clear_number))

    def report(self) -> Report:
        tasks = {
            name: Task(each.state, self.records.get(name), each.start_date, each.end_date, each.try_number)
            for name, each in self.instances.items()
        }
        # Only the snapshot has what failed jobs appended, between a clear and their next start.
        snapshot = self.run.clear_number and not self.over and self._xcoms(SNAPSHOT_KEY).first()
        values = Snapshot.load(snapshot.value, self.run.clear_number).values if snapshot else {}
        return assemble(self.outline, self.run, tasks, values)

    def child(self, task_id: str, *, lock: bool = False) -> StoredRun | None:
        record = self.records.get(task_id)
        return self._related(record.child if record else None, lock)

    def children(self, *, lock: bool = False) -> Iterator[StoredRun]:
        return filter(None, (self.child(task_id, lock=lock) for task_id in self.records))

    def parent(self) -> tuple[StoredRun, str] | None:
        """The run and task that started this run, and still count it as their child."""
        pointer = self.marks.parent
        parent = self._related(pointer, lock=False)
        # A conf can be typed by anyone who may start a run, so the parent's own record has to agree.
        record = pointer and parent and parent.records.get(pointer[2])
        if pointer and parent and record and record.child == (self.run.dag_id, self.run.run_id):
            return parent, pointer[2]
        return None

    def _related(self, pointer: tuple[str, ...] | None, lock: bool) -> StoredRun | None:
        try:
            return StoredRun.find(self.session, pointer[0], pointer[1], lock=lock) if pointer else None
        except NotFound:
            return None
