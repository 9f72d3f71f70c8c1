"""Keeps a live scheduler away from the run of `airflow tasks test` or `airflow dags test`.

It would take up that run's tasks like any other's, and so run jobs that nobody asked for, or run them twice.
"""

import atexit
import sys
from datetime import datetime, timedelta, timezone
from typing import Any

from airflow import settings
from airflow.policies import hookimpl
from sqlalchemy import event, inspect, orm, select

UNDER_A_TEST_COMMAND = sys.argv[1:3] in (["tasks", "test"], ["dags", "test"]) and "--use-executor" not in sys.argv
TEMPORARY_RUN = "__airflow_temporary_run_"
NO_POOL = "held by an airflow test command"
"""There is no such pool, so the scheduler queues none of these tasks. The commands pay no heed to pools."""

_runs: set[tuple[str, str]] = set()


def _fail_unfinished() -> None:
    """After Ctrl-C nothing would end the run, and it would count against its DAG's cap."""
    from airflow.models import DagRun
    from airflow.utils.session import create_session
    from airflow.utils.state import DagRunState

    with create_session() as session:
        for dag_id, run_id in _runs:
            for run in DagRun.find(dag_id=dag_id, run_id=run_id, state=DagRunState.RUNNING, session=session):
                run.set_state(DagRunState.FAILED)


def _lock_runs_first(session: Any, *_: object) -> None:
    """The scheduler locks a run and then its tasks. The commands delete them the other way round: a deadlock."""
    from airflow.models import DagRun

    for run in session.deleted:
        if isinstance(run, DagRun):
            session.execute(select(DagRun.id).where(DagRun.id == run.id).with_for_update())


def _put_off_temporary_runs(session: Any, *_: object) -> None:
    """So that the scheduler never opens one. On SQLite it dies if a run is deleted while it has it open."""
    for run in session.new:
        if getattr(run, "__tablename__", None) == "dag_run" and run.run_id.startswith(TEMPORARY_RUN):
            run.run_after = datetime.now(timezone.utc) + timedelta(days=1)


def listen() -> None:
    event.listen(orm.Session, "before_flush", _lock_runs_first)
    event.listen(orm.Session, "before_flush", _put_off_temporary_runs)
    # Airflow sets this only where it finds an airflow_local_settings.py.
    settings.task_instance_mutation_hook.is_noop = False  # type: ignore[attr-defined]


@hookimpl
def task_instance_mutation_hook(task_instance: Any) -> None:
    from powerdag_airflow.runs.outline import kind_of

    task = getattr(task_instance, "task", None)
    if task_instance.run_id and task and kind_of(task) and inspect(task_instance).transient:
        if not _runs:
            atexit.register(_fail_unfinished)
        _runs.add((task_instance.dag_id, task_instance.run_id))
    if (task_instance.dag_id, task_instance.run_id) in _runs:
        task_instance.pool = NO_POOL
