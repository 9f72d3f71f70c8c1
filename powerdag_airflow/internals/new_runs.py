"""Takes long or secret init params out of a new run's conf before Airflow stores it; see runs/conf.py.

Runs are made by Airflow's API, its commands and its backfills, and nothing public is told before one is stored.
"""

import json
from typing import Any

from sqlalchemy import event, orm

_TAKEN = "_powerdag_conf"


def listen() -> None:
    event.listen(orm.Session, "before_flush", _take_out)
    event.listen(orm.Session, "after_flush", _store)
    event.listen(orm.Session, "before_flush", _keep_out_of_audit_log)


def _is_workflow(session: orm.Session, dag_id: str) -> bool:
    from airflow.models import DagTag

    return session.get(DagTag, {"name": "powerdag", "dag_id": dag_id}) is not None


def _new_runs(session: orm.Session) -> list[Any]:
    return [each for each in session.new if getattr(each, "__tablename__", None) == "dag_run" and each.conf]


def _take_out(session: orm.Session, *_: object) -> None:
    for run in _new_runs(session):
        if _is_workflow(session, run.dag_id):
            from powerdag_airflow.internals import dags
            from powerdag_airflow.runs import conf

            outline = None if conf.fits(run.conf) else dags.outline_of(session, run.dag_id)
            if outline and not outline.hand_written:  # Other people's tasks may read the conf.
                vars(run)[_TAKEN], run.conf = run.conf, conf.pointing_at(run.run_id)


def _store(session: orm.Session, *_: object) -> None:
    """Only now does the run have its number."""
    for run in _new_runs(session):
        if taken := vars(run).pop(_TAKEN, None):
            from powerdag_airflow.internals.database import DatabaseStore, facts_of
            from powerdag_airflow.runs.stored_run import store_start

            store_start(DatabaseStore(session, facts_of(run)), taken)


def _keep_out_of_audit_log(session: orm.Session, *_: object) -> None:
    """Airflow's routes copy a request's body there, for whoever may read the DAG. On MySQL it must fit 64 KB."""
    entries: list[Any] = [each for each in session.new if getattr(each, "__tablename__", None) == "log"]
    for entry in entries:
        extra = str(entry.extra)
        if entry.dag_id and extra.startswith('{"') and 'conf": {' in extra and _is_workflow(session, entry.dag_id):
            from powerdag_airflow.runs import conf

            body = json.loads(extra)
            confs = (name for name in ("conf", "dag_run_conf") if isinstance(body.get(name), dict))
            entry.extra = json.dumps(body | {name: "***" for name in confs if not conf.fits(body[name])})
