"""A cap on how many jobs of one kind run at once."""

from collections import deque
from collections.abc import Callable


class Pool:
    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self._free = size
        self._queue: deque[Callable[[], bool]] = deque()

    def admit(self, start: Callable[[], bool]) -> bool:
        """Take a slot, or else have `start` called with one later. It returns False if it no longer wants it."""
        if self._free > 0:
            self._free -= 1
            return True
        self._queue.append(start)
        return False

    def release(self) -> None:
        while self._queue:
            if self._queue.popleft()():
                return
        self._free += 1
