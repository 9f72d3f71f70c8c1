"""A job that a worker repeats by itself. It outlives the Airflow runs that watch it, one after another.

Each run has a shift. When that is over the run is told that the job has ended, and the next run takes the job up.
"""

import time

from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import Beat, Outcome, Progress


class WatchedBeat:
    def __init__(self, beat: Beat) -> None:
        self._beat = beat
        self._quiet_until = 0.0
        self.begin_shift()

    def begin_shift(self) -> None:
        self._shift_began = time.monotonic()
        self._alert: str | None = None

    def alert(self, why: str) -> None:
        """Fails the shift, so that the workflow's alarms are sent."""
        self._alert = self._alert or why

    def alert_now_and_then(self, why: str) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + limits.BEAT_QUIET_SECONDS
            self.alert(why)

    def shift_outcome(self, progress: Progress) -> Outcome | None:
        """None while the shift goes on."""
        if self._alert:
            return Outcome(result=self._alert)
        over = time.monotonic() - self._shift_began > limits.BEAT_SHIFT_SECONDS
        return Outcome(succeeded=True, result=summary(progress)) if over else None

    def final_outcome(self, progress: Progress) -> Outcome | None:
        """None unless the beat itself is to stop."""
        if self._beat.until is not None and time.time() > self._beat.until:
            return Outcome(succeeded=True, result=summary(progress))
        return None


def summary(progress: Progress) -> str:
    return f"{progress.total:,} beats on this worker, of which {progress.failed:,} failed"
