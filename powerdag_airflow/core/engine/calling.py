"""Calling one job: its tries, its time limit, and its failure as text. Both engines use these."""

from collections.abc import Callable, Coroutine, Iterable
from types import CoroutineType
from typing import Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobSkipped, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.core.values import to_python_result, to_result

Function = Callable[[JobContext], Any]
Convert = Callable[[object], Any]

IN_CODE = "code"
"""The `processorInfo` of a function that was given as it is."""
MAX_FAILURE_CHARS = 4096
GRACE_SECONDS = 0.2
"""How long a cancelled job gets to return before the run goes on without it."""
CALLBACK_SECONDS = 30.0
"""How long the run waits for a job's `on_cancel` callbacks, which may have a remote job to stop."""


def retries_of(job: Job) -> tuple[int, int]:
    """Further attempts, and further tries inside each. What runs elsewhere does part of that itself."""
    attempts = 0 if job.run_on == "server" else job.instance_retry_num
    tries = 0 if job.run_on in ("server", "workers") else job.task_retry_num
    return max(attempts, 0), max(tries, 0)


def converter_of(job: Job) -> Convert:
    """A file's job gives JSON, as it must on Airflow."""
    return to_python_result if job.processor_info == IN_CODE else to_result


def retry_delay(job: Job, failures: int) -> float:
    """Seconds until the next attempt, at most a day."""
    return min(job.retry_delay / 1000 * job.retry_backoff ** min(failures - 1, 100), 86_400.0)


def time_limit(job: Job, node_limit: int) -> float | None:
    """Seconds for one attempt."""
    return shortest(node_limit if node_limit > 0 or job.run_on == "server" else job.instance_time_limit)


def shortest(*limits: float) -> float | None:
    """In seconds, of limits in milliseconds. Zero or less is no limit."""
    return min((limit / 1000 for limit in limits if limit > 0), default=None)


def timed_out(seconds: float) -> str:
    return f"{TIMED_OUT} after {seconds:g} s"


def call(function: Function, ctx: JobContext, retries: int, convert: Convert = to_result) -> Any:
    """One attempt: the job's result as JSON values or, for an async job, a coroutine that gives it."""
    while True:
        try:
            result = function(ctx)
            if type(result) is CoroutineType:
                return _call_async(result, function, ctx, retries, convert)
            return result if result is None else convert(result)
        except Exception as error:
            retries = _once_more(error, ctx, retries)


def call_to_the_end(function: Function, ctx: JobContext, retries: int, convert: Convert = to_result) -> Any:
    """As `call`, for a job that has a process to itself: an async one gets an event loop of its own."""
    result = call(function, ctx, retries, convert)
    if type(result) is not CoroutineType:
        return result
    import asyncio

    async def until_cancelled() -> Any:
        job, loop = asyncio.ensure_future(result), asyncio.get_running_loop()
        ctx.on_cancel(lambda: job.done() or loop.call_soon_threadsafe(job.cancel))
        return await job

    return asyncio.run(until_cancelled())


async def _call_async(
    first: Coroutine[Any, Any, Any], function: Function, ctx: JobContext, retries: int, convert: Convert
) -> Any:
    pending = [first]
    while True:
        try:
            return convert(await (pending.pop() if pending else function(ctx)))
        except SystemExit as error:  # It would end the event loop, and every other async job with it.
            raise PowerDagError(f"SystemExit: {error}") from error
        except Exception as error:
            retries = _once_more(error, ctx, retries)


def _once_more(error: Exception, ctx: JobContext, retries: int) -> int:
    # By name, since a run in process does not load Airflow.
    if any(kind.__name__ == "AirflowSkipException" for kind in type(error).__mro__):
        raise JobSkipped(str(error)) from None
    if retries <= 0 or ctx.cancelled or isinstance(error, JobSkipped):
        raise error
    ctx.log.warning("Trying again after: %s", failure_text(error, masking.secrets_in(ctx.job_params)))
    return retries - 1


def failure_text(error: BaseException, secrets: Iterable[str] = ()) -> str:
    text = str(error) if isinstance(error, PowerDagError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    text = masking.mask(text, secrets).encode(errors="replace").decode()
    half = MAX_FAILURE_CHARS // 2
    return text if len(text) <= MAX_FAILURE_CHARS else f"{text[:half]} ... {text[-half:]}"
