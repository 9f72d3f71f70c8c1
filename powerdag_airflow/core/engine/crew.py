"""The threads of one execution.

Jobs run in parallel, but a run's state changes in one thread at a time: changes are queued, and whichever thread finds
nobody making them makes them. A thread that finishes a job thus goes straight on to its successor, and another thread
is woken only while a second job waits. Nobody ever blocks on the lock, which under the GIL would make threads convoy.
"""

import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

MAX_THREADS = 4096


class Crew:
    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        self.changes: deque[Callable[[], object]] = deque()
        self.jobs: deque[Callable[[], bool]] = deque()
        """Filled by changes. A job returns False if its thread was interrupted and must not be used again."""
        self._on_crash = on_crash
        self._changing = threading.Lock()
        self._calling = threading.Lock()
        self._bell: SimpleQueue[bool] = SimpleQueue()
        self._idle: list[None] = []
        self._busy: list[None] = []
        self._closed = False

    def post(self, change: Callable[[], object]) -> None:
        """Have a change made, from any thread."""
        self.changes.append(change)
        self._call()

    def later(self, seconds: float, change: Callable[[], object]) -> threading.Timer:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self.post, [change])
        timer.daemon = True
        timer.start()
        return timer

    def close(self) -> None:
        self._closed = True
        self._bell.put(False)

    def _call(self) -> None:
        """Make sure that one more thread is on its way."""
        if self._closed or not self._calling.acquire(False):
            return
        if self._idle:
            self._idle.pop()
            self._bell.put(True)
            return
        try:
            threading.Thread(target=self._work, name="powerdag", daemon=True).start()
        except RuntimeError:  # The system gives no more threads; those that we have will get to it.
            self._calling.release()

    def _work(self) -> None:
        while True:
            self._calling.release()
            if not self._drain():
                return
            self._idle.append(None)
            if not self._bell.get():
                self._bell.put(False)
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
            if len(busy) >= MAX_THREADS:
                return True
            try:
                job = jobs.popleft()
            except IndexError:
                return True
            if jobs and not self._calling.locked():
                self._call()
            busy.append(None)
            try:
                if not job():
                    return False
            except SystemExit:  # An interrupt that landed just after the job had returned.
                return False
            finally:
                busy.pop()
