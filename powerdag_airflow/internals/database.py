"""A run in Airflow's database.

Its rows are in the table of the task state store, under task ids that no task can have. So no clear reaches them, they
are deleted with the run, and being text and not JSON, MySQL never has to sort them.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timezone
from typing import Any

from airflow.models import DagModel, DagRun, Log, TaskInstance
from airflow.models.crypto import get_fernet
from airflow.models.task_state_store import TaskStateStoreModel
from airflow.models.taskinstance import clear_task_instances
from airflow.utils.state import DagRunState
from cryptography.fernet import InvalidToken
from sqlalchemy import ColumnElement, and_, bindparam, delete, func, insert, select, update
from sqlalchemy.orm import Session

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.internals import dags, old_rows
from powerdag_airflow.runs.formats import ERRANDS
from powerdag_airflow.runs.outline import Outline, item_key, split_key
from powerdag_airflow.runs.store import ENDED, Format1, RunFacts, RunStore, TaskFacts

PIECE_CHARS = 4_000_000
"""A longer row is stored in pieces, since MySQL's column holds 16 MB. A full piece is followed by another."""
KEYS_AT_ONCE = 500
UNTIL_DELIVERED = datetime(2037, 12, 31, tzinfo=timezone.utc)
"""When errands expire. The table's index on that column finds them among all runs; MySQL holds no later year."""

ROWS: Any = TaskStateStoreModel.__table__
_RUNS: Any = DagRun.__table__
_FACTS = select(
    *(_RUNS.c[name] for name in ("id", "dag_id", "run_id", "state", "clear_number", "conf", "bundle_version")),
    *(_RUNS.c[name] for name in ("run_after", "start_date", "end_date", "logical_date")),
)
_ENDINGS = {"removed": 0, "skipped": 1, "success": 2, "upstream_failed": 3, "failed": 4, "running": 6}
"""Which state speaks for a mapped task. Any other that has not ended counts as 5."""
_CLEARS = ("clear_dag_run", "clear_dag_runs", "post_clear_task_instances")


class DatabaseStore:
    """Implements runs.store.RunStore. It never commits: that is up to whoever owns the session."""

    def __init__(self, session: Session, facts: RunFacts) -> None:
        self.session, self.facts = session, facts

    @staticmethod
    def find(session: Session, dag_id: str, run_id: str, *, lock: bool = False) -> DatabaseStore | None:
        """The lock is that of the run's own row, which the scheduler takes too."""
        this_run = (_RUNS.c.dag_id == dag_id) & (_RUNS.c.run_id == run_id)
        if lock and session.get_bind().dialect.name == "sqlite":  # It has no row locks, but any write locks it whole.
            session.execute(update(_RUNS).where(this_run).values(updated_at=_RUNS.c.updated_at))
        query = _FACTS.where(this_run)
        row = session.execute(query.with_for_update(key_share=True) if lock else query).first()
        return DatabaseStore(session, facts_of(row)) if row else None

    def other(self, dag_id: str, run_id: str, *, lock: bool = False) -> DatabaseStore | None:
        return DatabaseStore.find(self.session, dag_id, run_id, lock=lock)

    # Our rows.

    def read(
        self, section: str, keys: Collection[str] | None = None, *, run_number: int | None = None
    ) -> dict[str, str]:
        rows = select(ROWS.c.key, ROWS.c.value).where(self._in(section, run_number))
        queries = [rows] if keys is None else [rows.where(ROWS.c.key.in_(some)) for some in _batches(keys)]
        found = {key: text for query in queries for key, text in self.session.execute(query) if "#" not in key}
        for key in [key for key, text in found.items() if len(text) == PIECE_CHARS]:
            pieces = [found[key]]
            while len(pieces[-1]) == PIECE_CHARS:
                pieces.append(self.session.execute(rows.where(ROWS.c.key == f"{key}#{len(pieces)}")).one().value)
            found[key] = "".join(pieces)
        return {key: json.loads(text) for key, text in found.items()}

    def write(self, section: str, rows: Mapping[str, str]) -> None:
        # As JSON text in ASCII, like Airflow's own rows. On MySQL the column takes no emoji.
        escaped = {key: json.dumps(text) for key, text in rows.items()}
        pieces = {
            f"{key}#{start // PIECE_CHARS}" if start else key: text[start : start + PIECE_CHARS]
            for key, text in escaped.items()
            for start in range(0, len(text) + 1, PIECE_CHARS)
        }
        run, execute = self.facts, self.session.connection().execute
        owner: dict[str, Any] = {
            "dag_run_id": run.number,
            "dag_id": run.dag_id,
            "run_id": run.run_id,
            "task_id": task_id_of(section),
        }
        owner |= {"expires_at": UNTIL_DELIVERED} if section in ERRANDS else {}
        for keys in _batches(pieces):
            existing = select(ROWS.c.key, ROWS.c.id).where(self._in(section), ROWS.c.key.in_(keys))
            ids: dict[str, int] = dict(execute(existing).tuples().all())
            if changed := [{"row_id": row_id, "value": pieces[key]} for key, row_id in ids.items()]:
                execute(update(ROWS).where(ROWS.c.id == bindparam("row_id")), changed)
            new = [owner | {"key": key, "value": pieces[key]} for key in keys if key not in ids]
            # One statement for all would pass MySQL's max_allowed_packet.
            for some in [new] if sum(len(pieces[key]) for key in keys) < PIECE_CHARS else ([row] for row in new):
                if some:
                    execute(insert(ROWS), some)

    def delete(self, section: str) -> None:
        self.session.execute(delete(ROWS).where(self._in(section)))

    def _in(self, section: str, run_number: int | None = None) -> ColumnElement[bool]:
        return and_(ROWS.c.dag_run_id == (run_number or self.facts.number), ROWS.c.task_id == task_id_of(section))

    def encrypt(self, text: str) -> str:
        return get_fernet().encrypt(text.encode()).decode()

    def decrypt(self, text: str) -> str:
        try:
            return get_fernet().decrypt(text.encode()).decode()
        except InvalidToken:
            raise JobFailed(
                "a password in this run was encrypted with a key that is no longer in [core] fernet_key; "
                "add that key again, or start a new run"
            ) from None

    def format_1(self) -> Format1:
        return old_rows.read(self.session, self.facts, self.tasks())

    # Airflow's side of the run.

    def tasks(self) -> dict[str, TaskFacts]:
        found = sorted(self._task_facts(TaskInstance.task_id), key=lambda each: _ENDINGS.get(each[1].state or "", 5))
        return dict(found)

    def mapped_tasks(self, task_id: str, index: int | None = None) -> dict[int, TaskFacts]:
        which = TaskInstance.map_index >= 0 if index is None else TaskInstance.map_index == index
        return dict(self._task_facts(TaskInstance.map_index, TaskInstance.task_id == task_id, which))

    def _task_facts(self, key: Any, *conditions: ColumnElement[bool]) -> Iterator[tuple[Any, TaskFacts]]:
        """Grouped, so that a thousand instances of a mapped task make a few rows."""
        alike = (key, TaskInstance.state, TaskInstance.try_number, TaskInstance.max_tries, TaskInstance.dag_version_id)
        query = select(*alike, func.min(TaskInstance.start_date), func.max(TaskInstance.end_date))
        rows = self.session.execute(query.where(self._of_this_run(), *conditions).group_by(*alike))
        for name, state, tries, most, version, start, end in rows:
            yield name, TaskFacts(state, tries, most, _seconds(start), _seconds(end), str(version or ""))

    def outline(self, dag_version: str = "") -> Outline | None:
        return dags.outline_of(self.session, self.facts.dag_id, dag_version)

    def was_cleared_whole(self, since: float) -> bool:
        """Only Airflow's audit log tells."""
        run = self.facts
        clears = select(Log.event, Log.run_id, Log.extra).where(
            Log.dag_id.in_([run.dag_id, "~"]),
            Log.event.in_(_CLEARS),
            Log.dttm > datetime.fromtimestamp(max(since, run.expected_start or 0), timezone.utc),
        )
        for event, run_id, extra in self.session.execute(clears.order_by(Log.id.desc())):
            asked = json.loads(extra or "{}")
            named = [each.get("dag_run_id") for each in asked.get("dag_runs") or () if isinstance(each, dict)]
            if run.run_id in (run_id, *named) and not asked.get("dry_run", True):
                return event != "post_clear_task_instances" and not (asked.get("only_failed") or asked.get("only_new"))
        return False

    def set_task_states(self, states: Mapping[str, str]) -> None:
        now = datetime.now(timezone.utc)
        for instance in self._instances({split_key(key)[0] for key in states}):
            state = states.get(item_key(instance.task_id, instance.map_index))
            if state := state or (states.get(instance.task_id) if instance.state not in ENDED else None):
                instance.state, instance.trigger_id = state, None
                instance.end_date = instance.end_date or (instance.start_date and now)
        self.session.flush()

    def reset_tasks(self, task_ids: Collection[str]) -> None:
        if instances := [each for each in self._instances(task_ids) if each.state not in (None, "removed")]:
            clear_task_instances(instances, self.session, dag_run_state=False)
            self.session.flush()

    def end_as_failed(self, *, at_once: bool) -> None:
        run, dag = self.dag_run(), self.session.get(DagModel, self.facts.dag_id)
        # Only a run that the scheduler ends has its callbacks called, but it looks at no other runs than these.
        if at_once or run.state != "running" or dag is None or dag.is_paused or dag.is_stale:
            run.set_state(DagRunState.FAILED)
            self.session.flush()

    def clear_tasks(self, task_ids: Collection[str], parent: RunStore | None) -> None:
        run = self.dag_run()
        instances = [each for each in self._instances(task_ids) if each.state in ("failed", "upstream_failed")]
        if instances:
            clear_task_instances(instances, self.session, run_on_latest_version=True)
        else:  # Its one failure was marked as a success.
            run.clear_number += 1
            run.set_state(DagRunState.QUEUED)
        if isinstance(parent, DatabaseStore):
            dags.pin_like(self.session, run, parent.dag_run())
        self.session.flush()

    def replace_note(self, old: str, new: str) -> None:
        run = self.dag_run()
        if (run.note or "") == old:
            run.note = new

    def has_dag(self, dag_id: str) -> bool:
        return self.session.get(DagModel, dag_id) is not None

    def require_runnable(self, dag_id: str, called: str) -> None:
        dags.require_runnable(self.session, dag_id, called)

    def start_child(self, dag_id: str, run_id: str) -> DatabaseStore:
        parent = self.dag_run()
        if dags.team_of(self.session, dag_id) not in (None, dags.team_of(self.session, parent.dag_id)):
            raise BadInput(f"the child {dag_id} belongs to another team")
        child = dags.start_run(self.session, dag_id, {}, parent.triggering_user_name, child_run_id=run_id)
        dags.pin_like(self.session, child, parent)
        self.session.flush()
        return DatabaseStore(self.session, facts_of(child))

    def set_conf(self, conf: dict[str, Any]) -> None:
        self.dag_run().conf = conf
        self.session.flush()

    def dag_run(self) -> DagRun:
        self.session.flush()
        return self.session.get_one(DagRun, self.facts.number)

    def _of_this_run(self) -> ColumnElement[bool]:
        return (TaskInstance.dag_id == self.facts.dag_id) & (TaskInstance.run_id == self.facts.run_id)

    def _instances(self, task_ids: Collection[str]) -> list[TaskInstance]:
        self.session.flush()
        query = select(TaskInstance).where(self._of_this_run()).execution_options(populate_existing=True)
        wanted = set(task_ids)
        return [each for each in self.session.scalars(query) if each.task_id in wanted]


def facts_of(run: Any) -> RunFacts:
    """Of a DagRun, or a row of its table."""
    state = str(getattr(run.state, "value", run.state))
    times = map(_seconds, (run.run_after, run.start_date, run.end_date, run.logical_date))
    return RunFacts(
        run.id, run.dag_id, run.run_id, state, run.clear_number or 0, run.conf or {}, bool(run.bundle_version), *times
    )


def task_id_of(section: str) -> str:
    return f"powerdag {section}"[:250]  # A task's own id has no space in it.


def _batches(keys: Collection[str]) -> Iterator[list[str]]:
    keys = list(keys)
    return (keys[start : start + KEYS_AT_ONCE] for start in range(0, len(keys), KEYS_AT_ONCE))


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
