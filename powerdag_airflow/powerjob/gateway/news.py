"""Lets a request wait until a job has ended or has logged, so that nobody has to ask again and again."""

import asyncio
import contextlib
from weakref import WeakValueDictionary


class News:
    def __init__(self) -> None:
        self._awaited: WeakValueDictionary[int, asyncio.Event] = WeakValueDictionary()
        self._closed = False

    async def wait(self, job: int, seconds: float) -> None:
        if seconds > 0 and not self._closed:
            event = self._awaited.setdefault(job, asyncio.Event())
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(event.wait(), seconds)

    def announce(self, job: int) -> None:
        if event := self._awaited.pop(job, None):
            event.set()

    def close(self) -> None:
        """Let every request go, now and from now on."""
        self._closed = True
        for job in list(self._awaited):
            self.announce(job)
