"""The jobs that have ended, but of whose log more may come.

Workers send their logs every five seconds, 20 lines to a request, and never say that a job's log is complete.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from powerdag_airflow.powerjob.gateway import limits

_USUAL_SECONDS = 6.0
_BATCH = 20
_QUIET_SECONDS = 0.3
"""The batches of one sending can overtake each other."""
_IN_FLIGHT_SECONDS = 1.0
"""A batch that arrives this soon after a job's end may predate its last lines."""


@dataclass
class _OpenLog:
    ended_at: float
    workers: set[str]
    """Those that may still hold lines of it."""
    heard_at: float = 0

    @property
    def closes_at(self) -> float:
        due = self.ended_at + _USUAL_SECONDS if self.workers else 0
        return min(max(due, self.heard_at + _QUIET_SECONDS), self.ended_at + limits.LATE_LOG_SECONDS)


class OpenLogs:
    def __init__(self) -> None:
        self._logs: dict[int, _OpenLog] = {}

    def expect(self, job: int, workers: Iterable[str]) -> None:
        self._logs[job] = _OpenLog(time.monotonic(), set(workers))

    def seconds_left(self, job: int) -> float:
        """Zero once its log is complete."""
        return max(self._logs[job].closes_at - time.monotonic(), 0) if job in self._logs else 0

    def receive_batch(self, worker: str, jobs: list[int]) -> list[int]:
        """`jobs` has the job of each line. Returns the jobs whose logs will now be complete sooner."""
        self.forget_complete()
        now, logged, sooner = time.monotonic(), set(jobs), []
        for job, log in self._logs.items():
            if worker in log.workers or job in logged:
                log.heard_at = now
                # A batch that is not full means that the worker has no more lines.
                if len(jobs) < _BATCH and now - log.ended_at > _IN_FLIGHT_SECONDS:
                    log.workers.discard(worker)
                    sooner.append(job)
        return sooner

    def forget_complete(self) -> None:
        now = time.monotonic()
        self._logs = {job: log for job, log in self._logs.items() if log.closes_at > now}
