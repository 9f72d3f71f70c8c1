"""Copies the lines that workers send after a job's result, while the run goes on. A process awaits them at exit."""

import atexit
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from os import getpid

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import JobStatus

Read = Callable[[int], JobStatus]
"""Waits for the lines after a cursor. Raises JobFailed."""


class _Copier:
    """One thread serves all jobs of a gateway, since their logs are complete in about the order in which they ended."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "powerdag-late-log")
        self._gave_up_at = -float("inf")
        atexit.register(self._thread.shutdown)  # Airflow ends a task's process without waiting for its threads.

    def add(self, read: Read, cursor: int, write: Callable[[str], None]) -> None:
        self._thread.submit(self._copy, read, cursor, write, time.monotonic())

    def _copy(self, read: Read, cursor: int, write: Callable[[str], None], ended_at: float) -> None:
        why = "the gateway does not answer"
        # Giving up holds for every job in the queue, or a gateway that hangs would cost a time-out for each.
        while self._gave_up_at < ended_at:
            try:
                status = read(cursor)
            except JobFailed as error:
                why = str(error)
                if time.monotonic() > ended_at + limits.LATE_LOG_SECONDS:
                    self._gave_up_at = time.monotonic()
                time.sleep(0.2)
                continue
            for line in status.log:
                write(line)
            if status.done:
                return
            cursor = status.cursor
        write(f"The job's last lines may be missing: {why}")


def copy(gateway: str, read: Read, cursor: int, write: Callable[[str], None]) -> None:
    _copier(gateway, getpid()).add(read, cursor, write)


@cache
def _copier(_gateway: str, _process: int) -> _Copier:
    """A forked process needs its own, since threads stay behind."""
    return _Copier()
