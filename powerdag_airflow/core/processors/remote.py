"""Jobs that run somewhere else: on Java workers, or on a PowerJob server."""

import time
import uuid
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol, cast

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job

Handle = dict[str, Any]
"""JSON that finds a started job again from any process. It is stored, so it holds no secret and no context."""

_MODULES = {"workers": "powerdag_airflow.powerjob.gateway.remote", "server": "powerdag_airflow.powerjob.remote"}


@dataclass(frozen=True)
class Poll:
    """The state of a remote job at one poll."""

    handle: Handle
    """For the next poll; it may carry the position in the log."""
    done: bool = False
    succeeded: bool = False
    result: str = ""
    appended: dict[str, str] = field(default_factory=dict)
    log: tuple[str, ...] = ()


class Remote(Protocol):
    """What each module in `_MODULES` provides. All three calls block briefly, and raise JobFailed."""

    def start(self, job: Job, ctx: JobContext, key: str) -> Handle:
        """Start one attempt. `key` names the attempt: a second start with it must not run the job again."""

    def poll(self, handle: Handle) -> Poll:
        """An outage that may pass is a Poll that is not done. A finished job can be polled again."""

    def stop(self, handle: Handle) -> None:
        """Stop the job, if it still runs."""


def remote_for(place: str) -> Remote:
    return cast(Remote, import_module(_MODULES[place]))


def pause_after(waited: float) -> float:
    """Seconds until the next poll: short jobs are noticed quickly, and long ones cost little."""
    return min(5.0, 0.1 + waited / 20)


def settle(poll: Poll, ctx: JobContext) -> str:
    """Take over a finished job's appends, and return its result or raise its failure."""
    for key, value in poll.appended.items():
        ctx.append(key, value)
    if not poll.succeeded:
        raise JobFailed(poll.result)
    return poll.result


def run_blocking(job: Job, ctx: JobContext) -> str:
    """Run a remote job to its end in this thread."""
    remote = remote_for(job.run_on or "")
    poll = Poll(remote.start(job, ctx, uuid.uuid4().hex))
    ctx.on_cancel(lambda: remote.stop(poll.handle))
    started = time.monotonic()
    while not poll.done:
        time.sleep(pause_after(time.monotonic() - started))
        if ctx.cancelled:
            raise JobFailed("the job was stopped")
        poll = remote.poll(poll.handle)
        for line in poll.log:
            ctx.log.info("%s", line)
    return settle(poll, ctx)
