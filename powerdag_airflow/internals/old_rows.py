"""Fetches what the first release stored of a run. runs/format_1.py makes sense of it."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from airflow.models.xcom import XComModel
from airflow.state import TaskScope, get_state_backend
from sqlalchemy.orm import Session

from powerdag_airflow.runs.format_1 import KEEPER, RECENT_JOURNAL, RECORD, WHOLE_JOURNAL
from powerdag_airflow.runs.store import Format1, RunFacts, TaskFacts


def read(session: Session, run: RunFacts, tasks: Mapping[str, TaskFacts]) -> Format1:
    tried = [task_id for task_id, task in tasks.items() if task.try_number]
    if not tried:
        return Format1({}, {})
    this_run: dict[str, Any] = {"run_id": run.run_id, "dag_ids": run.dag_id}
    queries = [XComModel.get_many(**this_run)]
    if "try_number" in inspect.signature(XComModel.get_many).parameters:  # Since Airflow 3.4 a clear archives them.
        cleared = (
            task_id for task_id in tried if tasks[task_id].state in (None, "scheduled", "queued", "upstream_failed")
        )
        queries[:0] = [
            XComModel.get_many(**this_run, task_ids=each, try_number=tasks[each].try_number - 1) for each in cleared
        ]
    # Unsorted, since MySQL cannot sort large ones.
    rows = (row for query in queries for row in session.scalars(query.order_by(None)))
    xcoms = {(row.task_id, row.key): row.value for row in rows if row.key.startswith(RECORD)}
    # The record of a task that succeeded is in its XCom.
    unfinished = [task_id for task_id in tried if tasks[task_id].state != "success"]
    backend, states = get_state_backend(), {}
    for task_id in (*unfinished, KEEPER):
        for key in (RECORD, WHOLE_JOURNAL, RECENT_JOURNAL):
            if text := backend.get(TaskScope(run.dag_id, run.run_id, task_id), key, session=session):
                states[task_id, key] = json.loads(text)
    return Format1(xcoms, states)
