import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from airflow.triggers.base import BaseTrigger, TriggerEvent
from anyio import CapacityLimiter, to_thread

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.processors.remote import LONGEST_WAIT, Handle, pause_before_next, remote_for

Answer = TypeVar("Answer")

PROGRESS_SECONDS = 30
"""Only a task can store its node's progress, so it is woken for that, but no more often than this."""


class RemoteJobTrigger(BaseTrigger):
    """Follows a job on Java workers or a PowerJob server, copying its log, and stops it if the task is killed.

    Airflow stores a trigger's arguments encrypted, which is why `secrets` may be among them.

    :param shown: the message of the progress that the node has stored.
    """

    def __init__(self, place: str, handle: Handle, deadline: float | None, secrets: list[str], shown: str = "") -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.place, self.handle, self.deadline, self.secrets = place, handle, deadline, secrets
        self.shown = shown

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = ("place", "handle", "deadline", "secrets", "shown")
        return f"{__name__}.{type(self).__name__}", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            yield TriggerEvent(await self._follow())
        except PowerDagError as error:
            yield TriggerEvent({"error": masking.mask(str(error), self.secrets)})

    async def _follow(self) -> dict[str, Any]:
        remote, began = await _on_own_thread(remote_for, self.place), time.monotonic()
        while True:
            asked = time.monotonic()
            poll = await _on_own_thread(remote.poll, self.handle, min(self._seconds_left(), LONGEST_WAIT))
            if poll.done:  # The task takes the result, and the log from here on.
                return {"handle": self.handle}
            self.handle = poll.handle
            for line in poll.log:
                self.log.info("%s", masking.mask(line, self.secrets))
            if not self._seconds_left():
                await self.on_kill()
                return {"error": "", "handle": self.handle}
            if poll.progress and poll.progress[1] != self.shown and time.monotonic() - began > PROGRESS_SECONDS:
                return {"handle": self.handle, "progress": poll.progress, "deadline": self.deadline}
            await asyncio.sleep(min(pause_before_next(poll, began, asked), self._seconds_left()))

    def _seconds_left(self) -> float:
        return float("inf") if self.deadline is None else max(self.deadline - time.time(), 0)

    async def on_kill(self) -> None:
        await _on_own_thread(remote_for(self.place).stop, self.handle)


async def _on_own_thread(call: Callable[..., Answer], *arguments: Any) -> Answer:
    """A server that hangs would fill any shared pool of threads, and so hold up triggers that do not need it."""
    return await to_thread.run_sync(call, *arguments, abandon_on_cancel=True, limiter=CapacityLimiter(1))
