"""Decides where a job runs and what runs it. docs/jobs.md describes each kind of job."""

import difflib
from collections.abc import Callable
from functools import partial
from typing import Any

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import ExecuteType, Job, ProcessorType
from powerdag_airflow.core.processors import functions, interpolation, official, operators
from powerdag_airflow.core.processors.folders import Folders

__all__ = ["check", "has_own_process", "load", "only_native", "place", "uses_timezone"]

_ELSEWHERE = '"runOn": "workers" (Java workers, through `powerdag gateway`) or "runOn": "server" (a PowerJob server)'


def place(job: Job) -> str:
    """Where the job runs: "airflow", "workers" or "server". No job falls back on another place."""
    return job.run_on or "airflow"


def only_native(job: Job) -> bool:
    """Whether it is a Python function or an Airflow operator, which nothing but Airflow can run."""
    if job.processor_type is ProcessorType.BUILT_IN:
        return functions.is_reference(job.processor_info.strip())
    return job.processor_type is ProcessorType.OPERATOR


def has_own_process(job: Job) -> bool:
    """Never one that runs elsewhere: killing the process that waits for it would not stop it."""
    return job.process and place(job) == "airflow"


def uses_timezone(job: Job) -> bool:
    """Whether it is a script or SQL that we run, or an Airflow operator."""
    if job.processor_type is ProcessorType.OPERATOR:
        return True
    processor = official.find(job)
    return bool(processor and processor.code) and place(job) == "airflow"


def check(job: Job, params: str, folders: Folders) -> list[str]:
    """Warnings about a job with these parameters; raises BadInput if it cannot run. Imports no user code."""
    if job.powerjob.get("paramsOnServer") and place(job) != "server" and not params.strip():
        raise BadInput(
            'its "jobParams" held a secret and stayed on the PowerJob server, so it would run without them; '
            "write them in the file, or import it again with --with-secrets"
        )
    if place(job) != "airflow":
        _check_remote(job)
        ours = official.extensions_in(job, params)
        return [f'the parameter "{name}" has no effect unless the job has "runOn": "airflow"' for name in ours]
    warnings = _check_native(job)
    if job.processor_type is ProcessorType.OPERATOR:
        return warnings + operators.check(job, params, folders)
    if processor := official.find(job):
        return warnings + official.check(processor, job, params)
    functions.check(_function_of(job), folders)
    return warnings


def load(job: Job, folders: Folders) -> Callable[[JobContext], Any]:
    """The function, plain or async, that runs one attempt of a job."""
    if place(job) != "airflow":
        _check_remote(job)
        return partial(_run_remote, job)
    _check_native(job)
    if job.processor_type is ProcessorType.OPERATOR:
        raise JobFailed(f"the Airflow operator {job.processor_info} runs only in an Airflow task of its own")
    if processor := official.find(job):
        return official.load(processor, job)
    function = functions.load(_function_of(job), folders)
    return interpolation.with_filled_params(function) if job.interpolate else function


def _run_remote(job: Job, ctx: JobContext) -> str:
    from powerdag_airflow.core.processors.remote import run_blocking

    official.override(job, ctx)  # A Java worker would obey it, so it is refused before the job is sent.
    return run_blocking(job, ctx)


def _check_remote(job: Job) -> None:
    if only_native(job):
        raise BadInput(f'{job.processor_info} is Python, which Java workers cannot run; set "runOn": "airflow"')
    if job.interpolate:
        raise BadInput(
            f'"interpolate" works only for jobs that run on Airflow, and this one has "runOn": "{job.run_on}"'
        )
    if job.run_on == "workers":
        from powerdag_airflow.powerjob.gateway import remote

        if faults := remote.check(job):
            raise BadInput("; ".join(faults))


def _check_native(job: Job) -> list[str]:
    if job.execute_type is ExecuteType.BROADCAST:
        raise BadInput(f"a broadcast job runs on every worker of its app, which Airflow cannot do; set {_ELSEWHERE}")
    if job.designated_workers.strip():
        raise BadInput(
            f'"designatedWorkers" ties this job to {job.designated_workers.strip()}, so it must not run on '
            f"Airflow's worker; set {_ELSEWHERE}, or remove the field"
        )
    if job.execute_type is not ExecuteType.STANDALONE:
        return [f'"executeType" is {job.execute_type.name}, but on Airflow the job runs once, with no sub-tasks']
    return []


def _function_of(job: Job) -> str:
    name = job.processor_info.strip()
    if functions.is_reference(name):
        return name
    if mapped := functions.mapped_from(name):
        return mapped
    close = difflib.get_close_matches(name[:200], official.CLASSES, n=1, cutoff=0.95)
    close += [known for known in official.CLASSES if known.endswith(f".{name}")]
    raise BadInput(
        f'nothing here can run "{name[:200]}"{f" (did you mean {close[0]}?)" if close else ""}. '
        f'Set {_ELSEWHERE}; or name a Python function in "processorInfo", as module:function; '
        f'or install a package that maps this name to one, in the entry point group "{functions.ENTRY_POINTS}"'
    )
