"""Lets a job that a fused task has given a process of its own read Variables and connections, through that task."""

import asyncio
import os
from collections.abc import Callable
from typing import Any


class SupervisorRelay:
    """Implements core.engine.subprocess_job.Relay."""

    def answer(self, question: Any) -> Any:
        from airflow.sdk.execution_time import task_runner

        return task_runner.SUPERVISOR_COMMS.send(question)

    def install(self, ask: Callable[[Any], Any]) -> None:
        # Before Airflow is imported, which would otherwise set up the database that a task may not reach.
        os.environ["_AIRFLOW__REEXECUTED_PROCESS"] = "1"
        from airflow.sdk.execution_time import task_runner

        self._ask = ask
        vars(task_runner)["SUPERVISOR_COMMS"] = self

    def send(self, msg: Any) -> Any:
        return self._ask(msg)

    async def asend(self, msg: Any) -> Any:
        return await asyncio.to_thread(self._ask, msg)
