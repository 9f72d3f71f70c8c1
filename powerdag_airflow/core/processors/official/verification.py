"""VerificationProcessor: succeeds, fails or sleeps as it is told, to try out a deployment."""

import random
import string
import threading
from typing import Annotated

from pydantic import Field

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.options import Options

_MODES = ("BASE", "ERROR", "EXCEPTION", "TIMEOUT", "RETRY")

# How often each running attempt has failed. The tries of one attempt share their JobContext.
_failures: dict[JobContext, int] = {}


class Trial(parameters.Parameters):
    mode: str = about("Mode", default="BASE", options=_MODES)
    sleep_ms: Annotated[int, Field(ge=0, le=10**11)] = about(
        "Sleep", "Milliseconds, in the mode TIMEOUT.", default=3_600_000
    )
    response_size: Annotated[int, Field(ge=0, le=limits.MIB)] = about("Length of the result", default=10)

    # Read only in mode MR.
    batch_size: int | None = about("Batch size", default=None, hidden=True)
    batch_num: int | None = about("Batches", default=None, hidden=True)
    sub_task_success_rate: float | None = about("Success rate", default=None, hidden=True)


def check(params: str, options: Options) -> list[str]:
    trial = _read(params, options)
    if trial.mode.upper() in _MODES:
        return trial.unused()
    return [*trial.unused(), f'the mode "{trial.mode}" counts as BASE; the modes are {", ".join(_MODES)}']


def run(ctx: JobContext, params: str, options: Options) -> str:
    trial = _read(params, options)
    match trial.mode.upper():
        case "ERROR":
            raise JobFailed("EXECUTE_FAILED_FOR_TEST")
        case "EXCEPTION":
            raise JobFailed("PowerJobException: exception for test")
        case "TIMEOUT":
            return _sleep(ctx, trial.sleep_ms)
        case "RETRY":
            return _fail_until_last_try(ctx, options.task_retries)
    letters = random.choices(string.ascii_letters + string.digits, k=trial.response_size)
    return "EXECUTE_SUCCESSFULLY_" + "".join(letters)


def _sleep(ctx: JobContext, milliseconds: int) -> str:
    stopped = threading.Event()
    ctx.on_cancel(stopped.set)
    if stopped.wait(milliseconds / 1000):
        raise JobFailed("the job was stopped")
    return f"AFTER_SLEEP_{milliseconds}"


def _fail_until_last_try(ctx: JobContext, retries: int) -> str:
    failures = _failures.pop(ctx, 0)
    if failures >= retries:
        return "RETRY_SUCCESSFULLY!"
    _failures[ctx] = failures + 1
    ctx.on_cancel(lambda: _failures.pop(ctx, None))
    raise JobFailed(f"FAILED_UNTIL_LAST_RETRY_{failures}")


def _read(params: str, options: Options) -> Trial:
    if options.interpolate:
        raise BadInput('"interpolate" is not for the verification processor')
    trial = Trial.of(parameters.read_object(params.strip() or "{}", '{"mode": "TIMEOUT", "sleepMs": 1000}'))
    if trial.mode.upper() == "MR":
        raise BadInput(
            'the mode MR tries out sub-tasks, which only Java workers have; set "runOn": "workers" or "server"'
        )
    if trial.mode.upper() == "RETRY" and options.process:
        raise BadInput('the mode RETRY counts its tries in one process; remove "process"')
    return trial
