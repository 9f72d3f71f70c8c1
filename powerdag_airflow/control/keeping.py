"""Keeps what failed tasks had stored through a clear, which since Airflow 3.4 may empty their state stores.

Without it, clearing a failed nested or fused task would run its finished jobs again.
"""

import json

from airflow.state import TaskScope, get_state_backend

from powerdag_airflow.control.stored import StoredRun
from powerdag_airflow.runs.journal import RECENT_KEY, WHOLE_KEY
from powerdag_airflow.runs.record import RECORD_KEY

_KEEPER = "powerdag kept"  # No task can have this id, so no clear reaches it.


def keep(stored: StoredRun) -> None:
    """As a run fails or is stopped."""
    store, session = get_state_backend(), stored.session
    kept = [
        (task_id, key, value)
        for task_id, instance in stored.instances.items()
        if instance.state == "failed"
        for key in (RECORD_KEY, WHOLE_KEY, RECENT_KEY)
        if (value := store.get(_scope(stored, task_id), key, session=session))
    ]
    store.set(_scope(stored, _KEEPER), RECORD_KEY, json.dumps(kept), session=session)


def restore(stored: StoredRun) -> None:
    """As a cleared run starts again, before any of its tasks does."""
    store, session = get_state_backend(), stored.session
    for task_id, key, value in json.loads(store.get(_scope(stored, _KEEPER), RECORD_KEY, session=session) or "[]"):
        if store.get(_scope(stored, task_id), key, session=session) is None:
            store.set(_scope(stored, task_id), key, value, session=session)
    store.delete(_scope(stored, _KEEPER), RECORD_KEY, session=session)


def _scope(stored: StoredRun, task_id: str) -> TaskScope:
    return TaskScope(stored.run.dag_id, stored.run.run_id, task_id)
