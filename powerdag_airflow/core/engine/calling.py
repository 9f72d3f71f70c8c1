"""Calling one job: its tries, its failure as text, and ending it by force. Both engines use these."""

import ctypes
import threading
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from pathlib import Path
from types import CoroutineType
from typing import Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.values import map_text, to_result

Function = Callable[[JobContext], Any]

MAX_FAILURE_CHARS = 4096


class Cancelled(SystemExit):
    """Raised inside a job that is stopped or out of time. It passes `except Exception`, and ends a thread quietly."""


def retries_of(job: Job) -> tuple[int, int]:
    """Further attempts, and further tries inside each. What runs elsewhere does part of that itself."""
    attempts = 0 if job.run_on == "server" else job.instance_retry_num
    tries = 0 if job.run_on in ("server", "workers") else job.task_retry_num
    return max(attempts, 0), max(tries, 0)


def retry_delay(job: Job, failures: int) -> float:
    """Seconds until the next attempt, at most a day."""
    return min(job.retry_delay / 1000 * job.retry_backoff ** min(failures - 1, 100), 86_400.0)


def time_limit(job: Job, node_limit: int) -> float | None:
    """Seconds for one attempt."""
    limit = node_limit if node_limit > 0 or job.run_on == "server" else job.instance_time_limit
    return limit / 1000 if limit > 0 else None


def call(function: Function, ctx: JobContext, retries: int) -> Any:
    """One attempt: the job's result as JSON values or, for an async job, a coroutine that gives it."""
    while True:
        try:
            result = function(ctx)
            if type(result) is CoroutineType:
                return _call_async(result, function, ctx, retries)
            return result if result is None else to_result(result)
        except Exception as error:
            retries = _once_more(error, ctx, retries)


async def _call_async(first: Coroutine[Any, Any, Any], function: Function, ctx: JobContext, retries: int) -> Any:
    pending = [first]
    while True:
        try:
            return to_result(await (pending.pop() if pending else function(ctx)))
        except SystemExit as error:  # It would end the event loop, and every other async job with it.
            raise PowerDagError(f"SystemExit: {error}") from error
        except Exception as error:
            retries = _once_more(error, ctx, retries)


def _once_more(error: Exception, ctx: JobContext, retries: int) -> int:
    if retries <= 0 or ctx.cancelled:
        raise error
    ctx.log.warning("Trying again after: %s", failure_text(error, masking.secrets_in(ctx.job_params)))
    return retries - 1


def failure_text(error: BaseException, secrets: Iterable[str] = ()) -> str:
    text = str(error) if isinstance(error, PowerDagError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    text = masking.mask(text, secrets).encode(errors="replace").decode()
    half = MAX_FAILURE_CHARS // 2
    return text if len(text) <= MAX_FAILURE_CHARS else f"{text[:half]} ... {text[-half:]}"


def shown(result: Any, secrets: set[str]) -> Any:
    """A result as reports hold it: without the passwords in the job's parameters and connections."""
    return map_text(result, lambda text: masking.mask(text, secrets)) if masking.hides_anything(secrets) else result


def interrupt(ctx: JobContext, thread: threading.Thread | None) -> None:
    """End an attempt: its own clean-up first, then its Python code and the processes that its thread started."""
    children = children_of(thread) if thread else []
    if thread and thread.ident:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(Cancelled))
    ctx.cancel()
    kill(children)


def children_of(thread: threading.Thread) -> list[Any]:
    """The processes that a thread started, with their descendants. Only Linux can tell."""
    import psutil

    found = []
    with suppress(OSError):
        for pid in Path(f"/proc/self/task/{thread.native_id}/children").read_text().split():
            with suppress(psutil.Error):
                child = psutil.Process(int(pid))
                found += [child, *child.children(recursive=True)]
    return found


def kill(processes: list[Any]) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def kill_children() -> None:
    """For a process that runs nothing but jobs."""
    import psutil

    kill(psutil.Process().children(recursive=True))
