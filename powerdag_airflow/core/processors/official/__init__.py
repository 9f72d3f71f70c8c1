"""PowerJob's official processors. Each is a module with the two functions of `Module`, imported when a job needs it."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import BadInput, JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, ProcessorType


class Module(Protocol):
    def check(self, params: str, interpolate: bool) -> list[str]:
        """Return warnings, or raise BadInput. Imports nothing heavy."""

    def run(self, ctx: JobContext, params: str, interpolate: bool) -> str | None:
        """Return PowerJob's result, or raise it as JobFailed."""


class Processor(NamedTuple):
    module: str
    switch: str = ""
    """The environment variable that enables a dangerous processor."""
    local: bool = False
    """Whether it acts on the machine that it runs on."""
    needs: tuple[str, ...] = ()
    """Slow imports, which `load` does so that they are no part of the job's time."""


_SHELL = Processor("shell", local=True)
_PYTHON = Processor("python", local=True)
_HOOKS = ("airflow.sdk", "airflow.providers.common.sql.hooks.sql")
_DYNAMIC_SQL = Processor("dynamic_sql", "POWERDAG_ENABLE_DYNAMIC_SQL", needs=_HOOKS)
_LEGACY = {ProcessorType.SHELL: _SHELL, ProcessorType.PYTHON: _PYTHON}
_PACKAGE = "tech.powerjob.official.processors.impl"
CLASSES = {
    f"{_PACKAGE}.script.ShellProcessor": _SHELL,
    f"{_PACKAGE}.script.PythonProcessor": _PYTHON,
    f"{_PACKAGE}.HttpProcessor": Processor("http", needs=("powerdag_airflow.core.processors.http_call",)),
    f"{_PACKAGE}.sql.SpringDatasourceSqlProcessor": Processor("sql", needs=_HOOKS),
    f"{_PACKAGE}.sql.DynamicDatasourceSqlProcessor": _DYNAMIC_SQL,
    f"{_PACKAGE}.FileCleanupProcessor": Processor("cleanup", "POWERDAG_ENABLE_FILE_CLEANUP", local=True),
    f"{_PACKAGE}.context.InjectWorkflowContextProcessor": Processor("inject"),
}


def find(job: Job) -> Processor | None:
    return _LEGACY.get(job.processor_type) or CLASSES.get(job.processor_info.strip())


def check(processor: Processor, job: Job, params: str) -> list[str]:
    warnings = list(_check(processor, _params_of(job, params), job.interpolate))
    if refusal := _refusal(processor):
        warnings.append(refusal)
    if processor.local and job.app_id is not None and job.run_on is None:
        warnings.append(
            "this job acted on a machine of its PowerJob app, and will now act on Airflow's worker; "
            'say which is meant with "runOn": "airflow", "workers" or "server"'
        )
    return warnings


def load(processor: Processor, job: Job) -> Callable[[JobContext], str | None]:
    for module in processor.needs:
        import_module(module)
    return partial(_run, processor, job)


def _run(processor: Processor, job: Job, ctx: JobContext) -> str | None:
    if refusal := _refusal(processor):
        raise JobFailed(refusal)
    params = _params_of(job, ctx.job_params)
    try:
        return _module(processor).run(ctx, params, job.interpolate)
    except PowerDagError as error:
        raise JobFailed(masking.mask(str(error), masking.secrets_in(params))) from None


@lru_cache(maxsize=4096)
def _check(processor: Processor, params: str, interpolate: bool) -> tuple[str, ...]:
    try:
        return tuple(_module(processor).check(params, interpolate))
    except BadInput as error:
        raise BadInput(masking.mask(str(error), masking.secrets_in(params))) from None


def _params_of(job: Job, params: str) -> str:
    # Version 3 kept the script itself in processorInfo.
    return job.processor_info if job.processor_type in _LEGACY else params


def _module(processor: Processor) -> Module:
    return cast(Module, import_module(f"{__name__}.{processor.module}"))


def _refusal(processor: Processor) -> str | None:
    if processor.switch and os.environ.get(processor.switch, "").strip().lower() not in ("true", "1"):
        return f"this processor is not enabled; set {processor.switch}=true in the environment of the worker"
    return None
