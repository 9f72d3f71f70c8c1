"""Lets a job that a fused task has given a process of its own read Variables and connections, through that task."""

import asyncio
from collections.abc import Callable
from typing import Any

from airflow.sdk.execution_time import task_runner


class SupervisorRelay:
    """Implements core.engine.subprocess_job.Relay."""

    def answer(self, question: Any) -> Any:
        return task_runner.SUPERVISOR_COMMS.send(question)

    def install(self, ask: Callable[[Any], Any]) -> None:
        self._ask = ask
        vars(task_runner)["SUPERVISOR_COMMS"] = self

    def send(self, msg: Any) -> Any:
        return self._ask(msg)

    async def asend(self, msg: Any) -> Any:
        return await asyncio.to_thread(self._ask, msg)
