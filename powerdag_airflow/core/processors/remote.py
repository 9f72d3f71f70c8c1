"""Jobs that run somewhere else: on Java workers, or on a PowerJob server."""

import math
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol, cast

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job

Handle = dict[str, Any]
"""JSON that finds a started job again from any process. It is stored, so it holds no secret and no context."""

LONGEST_WAIT = 15.0
"""Seconds for which one poll may wait for news: less than proxies leave a silent connection open."""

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
    copy_late_log: Callable[[Callable[[str], None]], None] | None = None
    """Set if the job is done and its log is not. It returns at once, and hands the rest over from another thread."""
    progress: tuple[float, str] | None = None
    """As `ctx.progress` takes it."""


class Remote(Protocol):
    """What each module in `_MODULES` provides. Its calls block, and raise JobFailed."""

    def handle_ahead(self, job: Job, key: str) -> Handle | None:
        """One that stops the job of this key, even before its start. None if only the start can tell."""

    def has_failed(self, job: Job, key: str) -> bool:
        """Whether it is known that a job was started with this key, and has failed or was stopped."""

    def start(self, job: Job, ctx: JobContext, key: str, *, attached: bool = False) -> Handle:
        """Start one attempt. `key` names the attempt: a second start with it must not run the job again.

        No run can owe an `attached` job a stop. Where it can be, it is stopped when nobody polls it any more.
        """

    def poll(self, handle: Handle, wait: float = 0) -> Poll:
        """Where it can, it waits up to `wait` seconds for the job to end or to log.

        An outage that may pass is a Poll that is not done. A finished job can be polled again.
        """

    def stop(self, handle: Handle) -> None:
        """Stop the job, if it still runs."""


def remote_for(place: str) -> Remote:
    return cast(Remote, import_module(_MODULES[place]))


def pause_after(waited: float) -> float:
    """Seconds until the next poll: short jobs are noticed quickly, and long ones cost little."""
    return min(5.0, 0.1 + waited / 20)


def pause_before_next(poll: Poll, began: float, asked: float) -> float:
    """None is needed after a poll that brought news, or that has waited for some. The times are monotonic."""
    return 0 if poll.done or poll.log else max(asked + pause_after(asked - began) - time.monotonic(), 0)


def follow(remote: Remote, handle: Handle, ctx: JobContext, seconds: float = math.inf) -> Poll:
    """Copy a job's log until it ends, `ctx` is cancelled or the time is up. Returns the last poll."""
    began, poll = time.monotonic(), Poll(handle)
    while not poll.done and not ctx.cancelled and (left := began + seconds - time.monotonic()) > 0:
        asked = time.monotonic()
        before, poll = poll, remote.poll(poll.handle, min(left, LONGEST_WAIT))
        copy_log(poll, ctx)
        if poll.progress and poll.progress != before.progress:
            ctx.progress(*poll.progress)
        time.sleep(min(pause_before_next(poll, began, asked), left))
    return poll


def copy_log(poll: Poll, ctx: JobContext) -> None:
    """The lines of this poll now, and those that come after the job's end when they come."""
    log = ctx.log

    def write(line: str) -> None:
        # Past the adapter, which drops what a cancelled attempt logs: these lines tell why a job ran out of time.
        log.logger.info("%s", log.process(line, {})[0])

    for line in poll.log:
        write(line)
    if poll.copy_late_log:
        poll.copy_late_log(write)


def copy_log_of_stopped(remote: Remote, handle: Handle, ctx: JobContext) -> None:
    with suppress(JobFailed):  # The node fails for the reason that it was stopped.
        copy_log(remote.poll(handle), ctx)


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
    key, inherited = ctx.job_key or (uuid.uuid4().hex, False)
    while inherited and remote.has_failed(job, key):
        key += " again"
    handle = remote.start(job, ctx, key, attached=True)
    ctx.on_cancel(lambda: remote.stop(handle))
    poll = follow(remote, handle, ctx)
    if not poll.done:
        copy_log_of_stopped(remote, poll.handle, ctx)
        raise JobFailed("the job was stopped")
    return settle(poll, ctx)
