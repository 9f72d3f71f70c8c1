"""Takes long or secret init params out of a conf before Airflow stores it; see runs/conf.py.

Runs are made by Airflow's API, its commands and its backfills, and nothing public is told before one is stored. Every
process imports this, so the rest comes late.
"""

import json
import sys
from typing import Any

from sqlalchemy import event, orm, select, update
from sqlalchemy.orm.attributes import set_committed_value

_TAKEN = "_powerdag_conf"


def listen() -> None:
    event.listen(orm.Session, "before_flush", _take_out)
    event.listen(orm.Session, "after_flush", _store)
    event.listen(orm.Session, "after_flush", _store_for_reprocessed_runs)
    event.listen(orm.Session, "before_flush", _keep_out_of_audit_log)


def _is_workflow(session: orm.Session, dag_id: str) -> bool:
    from airflow.models import DagTag

    return session.get(DagTag, {"name": "powerdag", "dag_id": dag_id}) is not None


def _new(session: orm.Session, table: str) -> list[Any]:
    return [each for each in session.new if getattr(each, "__tablename__", None) == table]


def _must_go(session: orm.Session, dag_id: str, given: dict[str, Any] | None) -> bool:
    if not (given and _is_workflow(session, dag_id)):
        return False
    from powerdag_airflow.internals import dags
    from powerdag_airflow.runs import conf

    outline = None if conf.fits(given) else dags.outline_of(session, dag_id)
    return outline is not None and not outline.hand_written  # Other people's tasks may read the conf.


def _pointing_at(run_id: str) -> dict[str, Any]:
    from powerdag_airflow.runs import conf

    return conf.pointing_at(run_id)


def _take_out(session: orm.Session, *_: object) -> None:
    for run in _new(session, "dag_run"):
        if _must_go(session, run.dag_id, run.conf):
            vars(run)[_TAKEN], run.conf = run.conf, _pointing_at(run.run_id)
    for backfill in _new(session, "backfill"):
        if _must_go(session, backfill.dag_id, backfill.dag_run_conf):
            # A run that is started with this fails, where a masked password would be sent as it stands.
            vars(backfill)[_TAKEN], backfill.dag_run_conf = backfill.dag_run_conf, _pointing_at("(of this backfill)")


def _store(session: orm.Session, *_: object) -> None:
    """Only now does a run have its number."""
    for run in _new(session, "dag_run"):
        if taken := vars(run).pop(_TAKEN, None):
            _store_with(session, run, taken)
    for backfill in _new(session, "backfill"):
        if taken := vars(backfill).pop(_TAKEN, None):  # Airflow goes on to make the runs from the object in memory.
            set_committed_value(backfill, "dag_run_conf", taken)


def _store_for_reprocessed_runs(session: orm.Session, *_: object) -> None:
    """A backfill writes its conf straight into the row of a run that it repeats, and then links the two."""
    for link in _new(session, "backfill_dag_run"):
        from airflow.models import DagRun

        runs: Any = DagRun.__table__
        run = session.execute(select(runs).where(runs.c.id == link.dag_run_id)).first()
        if run and _must_go(session, run.dag_id, run.conf):
            session.execute(update(runs).where(runs.c.id == run.id).values(conf=_pointing_at(run.run_id)))
            _store_with(session, run, run.conf)


def _store_with(session: orm.Session, run: Any, taken: dict[str, Any]) -> None:
    from powerdag_airflow.internals.database import DatabaseStore, facts_of
    from powerdag_airflow.runs.stored_run import store_start

    store_start(DatabaseStore(session, facts_of(run)), taken)
    if sys.argv[1:2] in (["dags"], ["backfill"]):
        _hide_this_command(session, run.dag_id)


def _hide_this_command(session: orm.Session, dag_id: str) -> None:
    """Airflow 3.3 has written the whole command to the audit log by now."""
    from airflow.models import Log

    entries: Any = Log.__table__
    this = entries.c.extra.endswith(json.dumps(str(sys.argv)) + "}", autoescape=True)
    hidden = json.dumps({"full_command": str([*sys.argv[:3], "***"])})
    session.execute(update(entries).where(entries.c.dag_id == dag_id, this).values(extra=hidden))


def _keep_out_of_audit_log(session: orm.Session, *_: object) -> None:
    """Airflow's routes copy a request's body there, for whoever may read the DAG. On MySQL it must fit 64 KB."""
    for entry in _new(session, "log"):
        extra = str(entry.extra)
        if entry.dag_id and extra.startswith('{"') and 'conf": {' in extra and _is_workflow(session, entry.dag_id):
            from powerdag_airflow.runs import conf

            body = json.loads(extra)
            confs = (name for name in ("conf", "dag_run_conf") if isinstance(body.get(name), dict))
            entry.extra = json.dumps(body | {name: "***" for name in confs if not conf.fits(body[name])})
