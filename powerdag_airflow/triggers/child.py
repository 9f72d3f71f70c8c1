import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from powerdag_airflow.core.processors.remote import pause_after
from powerdag_airflow.internals import worker
from powerdag_airflow.runs.store import ENDED


class ChildRunTrigger(BaseTrigger):
    """Fires when a run ends, at the deadline, or once it has done nothing for `patience` seconds."""

    def __init__(self, child_dag_id: str, child_run_id: str, patience: float, deadline: float | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.child_dag_id, self.child_run_id = child_dag_id, child_run_id
        self.patience, self.deadline = patience, deadline

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = ("child_dag_id", "child_run_id", "patience", "deadline")
        return f"{__name__}.{type(self).__name__}", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        run = self.child_dag_id, self.child_run_id
        began = active = checked = time.monotonic()
        while self.deadline is None or time.time() < self.deadline:
            now = time.monotonic()
            try:
                state = await asyncio.to_thread(worker.run_state, *run)
                if state == "running" and now - checked > self.patience / 3:
                    checked, tasks = now, await asyncio.to_thread(worker.task_states, *run)
                    active = active if all(each in (None, *ENDED) for each in tasks) else time.monotonic()
            except Exception as error:  # The API server or the database is away; the child is none the worse.
                self.log.warning("Cannot ask after the child, and will try again: %s", error)
                await asyncio.sleep(2)
                continue
            if state == "over" or now - active > self.patience:
                break
            # All triggers share one connection to the API server, so back off when it answers slowly.
            await asyncio.sleep(max(min(pause_after(now - began), 2), (time.monotonic() - now) * 4))
        yield TriggerEvent({"patience": self.patience})
