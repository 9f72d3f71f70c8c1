"""Notes in the audit log when a workflow is unpaused, so that slots.py can skip a slot from the pause.

Airflow's own entries do not say which DAGs a pattern matched, nor whether a DAG had been paused at all.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import event, inspect, or_, orm, select

EVENT = "powerdag_unpaused"
_FLAGS = ("is_paused", "is_draining")  # Airflow 3.3 has only the first.


def listen() -> None:
    event.listen(orm.Session, "before_flush", _note_rows)
    event.listen(orm.Session, "do_orm_execute", _note_statement)


def _note_rows(session: orm.Session, *_: object) -> None:
    rows: list[Any] = [row for row in session.dirty if getattr(row, "__tablename__", None) == "dag"]
    for row in rows:
        was_held = any(True in inspect(row).attrs[flag].history.deleted for flag in _FLAGS if hasattr(row, flag))
        if was_held and any(tag.name == "powerdag" for tag in row.tags):
            _note(session, [row.dag_id])


def _note_statement(call: orm.ORMExecuteState) -> Any:
    statement: Any = call.statement
    if not (call.is_update and statement.table.name == "dag" and "is_paused=" in str(statement)):
        return None
    before = _held(call.session)
    result = call.invoke_statement()
    _note(call.session, before - _held(call.session))
    return result


def _held(session: orm.Session) -> set[str]:
    from airflow.models.dag import DagModel, DagTag

    held = or_(*(getattr(DagModel, flag) for flag in _FLAGS if hasattr(DagModel, flag)))
    return set(session.scalars(select(DagModel.dag_id).join(DagTag).where(DagTag.name == "powerdag", held)))


def _note(session: orm.Session, dag_ids: Iterable[str]) -> None:
    from airflow.models.log import Log

    session.add_all(Log(EVENT, owner="powerdag", dag_id=dag_id) for dag_id in dag_ids)
