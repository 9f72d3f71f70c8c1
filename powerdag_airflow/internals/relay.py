"""Lets a job that a fused task has given a process of its own read Variables and connections, through that task."""

import asyncio
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from powerdag_airflow.core.errors import JobFailed


class SupervisorRelay:
    """Implements core.engine.subprocess_job.Relay."""

    def answer(self, question: Any) -> Any:
        from airflow.sdk.execution_time import task_runner

        return task_runner.SUPERVISOR_COMMS.send(question)

    def install(self, ask: Callable[[Any], Any]) -> None:
        """Importing Airflow takes a second, and most jobs never do. So this waits for the job to import it."""
        os.environ["_AIRFLOW__REEXECUTED_PROCESS"] = "1"  # Or Airflow sets up the database that a task may not reach.
        self._ask = ask
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> Any:
        """Python asks this before each import."""
        if name != "airflow":
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs))
        load = spec.loader.exec_module

        def load_and_connect(module: ModuleType) -> None:
            load(module)
            from airflow.sdk.execution_time import task_runner

            vars(task_runner)["SUPERVISOR_COMMS"] = self

        spec.loader.exec_module = load_and_connect
        return spec

    def send(self, msg: Any) -> Any:
        from powerdag_airflow.internals import lookups

        try:
            return self._ask(msg)
        except JobFailed as error:
            if isinstance(msg, lookups.QUESTIONS):
                raise lookups.Unanswered(str(error)) from None
            raise

    async def asend(self, msg: Any) -> Any:
        return await asyncio.to_thread(self.send, msg)
