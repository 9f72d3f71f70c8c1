"""All the time limits and retry delays of one execution, on one thread."""

import heapq
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

Change = Callable[[], object]


@dataclass(order=True, slots=True)
class Timer:
    due: float
    change: Change | None = field(compare=False)

    def cancel(self) -> None:
        self.change = None


class Timers:
    """Hands each change to `post` when it is due. The thread starts with the first timer."""

    def __init__(self, post: Callable[[Change], None]) -> None:
        self._post = post
        self._heap: list[Timer] = []
        self._changed = threading.Condition()
        self._started = self._closed = False

    def later(self, seconds: float, change: Change) -> Timer:
        timer = Timer(monotonic() + seconds, change)
        with self._changed:
            heapq.heappush(self._heap, timer)
            if not self._started:
                self._started = True
                threading.Thread(target=self._work, name="powerdag", daemon=True).start()
            elif self._heap[0] is timer:
                self._changed.notify()
        return timer

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _work(self) -> None:
        with self._changed:
            while not self._closed:
                left = self._heap[0].due - monotonic() if self._heap else threading.TIMEOUT_MAX
                if left > 0:
                    self._changed.wait(min(left, threading.TIMEOUT_MAX))
                elif change := heapq.heappop(self._heap).change:
                    self._post(change)
