"""What we do as Airflow starts or ends a run. It is committed with the caller's own changes."""

from airflow.listeners.listener import get_listener_manager
from airflow.models import DagRun
from sqlalchemy.orm import object_session

from powerdag_airflow.internals import pools
from powerdag_airflow.internals.database import DatabaseStore
from powerdag_airflow.internals.trial_runs import TEMPORARY_RUN
from powerdag_airflow.runs import announcing, ending
from powerdag_airflow.runs.outline import has_nodes


def started(dag_run: DagRun) -> None:
    if store := _store_of(dag_run):
        with ending.changing(store, restarted=True) as run:
            pools.ensure(store.session, run.outline.data.get("pools", {}))
            announcing.started(run)


def ended(dag_run: DagRun, message: str) -> None:
    if store := _store_of(dag_run):
        by_hand = not message or "manually" in message  # Airflow 3.3 gives no message then.
        ending.after_airflow_ended(store, "hand" if by_hand else "time limit" if message == "timed_out" else "tasks")


def _store_of(dag_run: DagRun) -> DatabaseStore | None:
    """None for anybody else's DAG."""
    session = object_session(dag_run)
    if (
        session is None
        or dag_run.run_id.startswith(TEMPORARY_RUN)
        or (dag_run.dag is not None and not has_nodes(dag_run.dag))
    ):
        return None
    session.flush()
    store = DatabaseStore.find(session, dag_run.dag_id, dag_run.run_id, lock=True)
    return store if store and (dag_run.dag or store.outline()) else None  # Airflow 3.3's API server attaches no DAG.


def stop_listening(listener: object) -> None:
    listeners = get_listener_manager().pm
    if listeners.is_registered(listener):
        listeners.unregister(listener)
