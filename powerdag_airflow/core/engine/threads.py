"""The threads of one execution.

Jobs run in parallel, but a run's state changes in one thread at a time: changes are queued, and whichever thread finds
nobody making them makes them. A thread that finishes a job thus goes straight on to its successor, and another thread
is woken only while a second job waits. Nobody ever blocks on the lock, which under the GIL would make threads convoy.
"""

import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue


class Threads:
    """At most `most_jobs` jobs run at once. Threads start as they are needed, and never keep the program alive."""

    def __init__(self, most_jobs: int, on_crash: Callable[[BaseException], None]) -> None:
        self.changes: deque[Callable[[], object]] = deque()
        self.jobs: deque[Callable[[], bool]] = deque()
        """A change may add to these. A job returns False if its thread must not be used again."""
        self._most_jobs, self._on_crash = most_jobs, on_crash
        self._changing = threading.Lock()
        self._waking = threading.Lock()
        """Held from the moment that a thread is called for until it starts to work."""
        self._wake_up: SimpleQueue[bool] = SimpleQueue()
        # Lists of None are counters that need no lock.
        self._idle: list[None] = []
        self._busy: list[None] = []
        self._closed = False

    def post(self, change: Callable[[], object]) -> None:
        """Have a change made, from any thread."""
        self.changes.append(change)
        self.wake_one()

    def close(self) -> None:
        self._closed = True
        self._wake_up.put(False)

    def wake_one(self) -> None:
        """Make sure that one more thread is on its way."""
        if self._closed or not self._waking.acquire(False):
            return
        if self._idle:
            self._idle.pop()
            self._wake_up.put(True)
            return
        try:
            threading.Thread(target=self._work, name="powerdag", daemon=True).start()
        except RuntimeError:  # The system gives no more threads; those that we have will get to it.
            self._waking.release()

    def _work(self) -> None:
        while True:
            self._waking.release()
            if not self._drain():
                return self.wake_one()  # In its place, for the jobs that still wait.
            self._idle.append(None)
            if not self._wake_up.get():
                self._wake_up.put(False)
                return

    def _drain(self) -> bool:
        changes, jobs, changing, busy = self.changes, self.jobs, self._changing, self._busy
        while True:
            if changes and changing.acquire(False):
                try:
                    while changes:
                        changes.popleft()()
                except BaseException as error:
                    self._on_crash(error)
                finally:
                    changing.release()
                if changes:
                    continue
            busy.append(None)
            try:
                if len(busy) > self._most_jobs:
                    return True
                try:
                    job = jobs.popleft()
                except IndexError:
                    return True
                if jobs and not self._waking.locked():
                    self.wake_one()
                if not job():
                    return False
            finally:
                busy.pop()
