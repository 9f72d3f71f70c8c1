"""Makes Airflow's own buttons and time limits do what PowerJob's would. These run in the scheduler and API server."""

import threading
from typing import TYPE_CHECKING, Any

from airflow.listeners import hookimpl

if TYPE_CHECKING:
    from powerdag_airflow.control.stored import StoredRun

OPERATORS = {"JobOperator", "DecisionBranchOperator", "SubWorkflowOperator", "FusedOperator", "JunctionOperator"}


def _stored(dag_run: Any) -> "StoredRun | None":
    """None for anybody else's DAG. What we change is committed with the caller's own changes."""
    from sqlalchemy.orm import object_session

    session = object_session(dag_run)
    if session is None:
        return None
    if dag_run.dag is None:  # Airflow 3.3's API server attaches none.
        kinds = (instance.operator for instance in dag_run.get_task_instances(session=session))
    else:
        kinds = (task.task_type for task in dag_run.dag.tasks)
    if OPERATORS.isdisjoint(kinds):
        return None
    from powerdag_airflow.control.stored import StoredRun

    return StoredRun(session, dag_run)


@hookimpl
def on_starting(component: Any) -> None:
    if hasattr(component, "job_type"):  # A task has none.
        from powerdag_airflow import preload  # noqa: F401
        from powerdag_airflow.watchdog import watch

        threading.Thread(target=watch, args=[component], name="powerdag-watchdog", daemon=True).start()


@hookimpl
def on_dag_run_running(dag_run: Any, msg: str) -> None:
    pooled = dag_run.dag is not None and any(task.pool != "default_pool" for task in dag_run.dag.tasks)
    if (pooled or dag_run.clear_number) and (stored := _stored(dag_run)):
        from powerdag_airflow.control import keeping, pools

        if dag_run.clear_number:
            keeping.restore(stored)
        pools.ensure(stored.session, stored.outline.data.get("pools", {}))


@hookimpl
def on_dag_run_failed(dag_run: Any, msg: str) -> None:
    if stored := _stored(dag_run):
        from powerdag_airflow.control.ending import after_failure
        from powerdag_airflow.core.rules.progress import STOPPED, TIMED_OUT

        by_hand = not msg or "manually" in msg  # Airflow 3.3 gives no message then.
        reason = TIMED_OUT if msg == "timed_out" else STOPPED if by_hand else ""
        after_failure(stored, reason, failed=reason == TIMED_OUT)
