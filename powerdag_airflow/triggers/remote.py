import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from airflow.triggers.base import BaseTrigger, TriggerEvent
from anyio import CapacityLimiter, to_thread

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.processors.remote import Handle, pause_after, remote_for

Answer = TypeVar("Answer")


class RemoteJobTrigger(BaseTrigger):
    """Follows a job on Java workers or a PowerJob server, copying its log, and stops it if the task is killed.

    Airflow stores a trigger's arguments encrypted, which is why `secrets` may be among them.
    """

    def __init__(self, place: str, handle: Handle, deadline: float | None, secrets: list[str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.place, self.handle, self.deadline, self.secrets = place, handle, deadline, secrets

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = ("place", "handle", "deadline", "secrets")
        return f"{__name__}.{type(self).__name__}", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            yield TriggerEvent(await self._follow())
        except PowerDagError as error:
            yield TriggerEvent({"error": masking.mask(str(error), self.secrets)})

    async def _follow(self) -> dict[str, Any]:
        remote, began = await _on_own_thread(remote_for, self.place), time.monotonic()
        while True:
            poll = await _on_own_thread(remote.poll, self.handle)
            self.handle = poll.handle
            for line in poll.log:
                self.log.info("%s", masking.mask(line, self.secrets))
            if poll.done:
                return {"handle": self.handle}
            left = float("inf") if self.deadline is None else self.deadline - time.time()
            if left <= 0:
                await self.on_kill()
                return {"error": ""}
            await asyncio.sleep(min(pause_after(time.monotonic() - began), left))

    async def on_kill(self) -> None:
        await _on_own_thread(remote_for(self.place).stop, self.handle)


async def _on_own_thread(call: Callable[..., Answer], *arguments: Any) -> Answer:
    """A server that hangs would fill any shared pool of threads, and so hold up triggers that do not need it."""
    return await to_thread.run_sync(call, *arguments, abandon_on_cancel=True, limiter=CapacityLimiter(1))
