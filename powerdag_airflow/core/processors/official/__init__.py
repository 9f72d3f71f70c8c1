"""PowerJob's official processors. Each is a module with the two functions of `Module`, imported when a job needs it."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from typing import Literal, NamedTuple, Protocol, cast

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import BadInput, JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, ProcessorType
from powerdag_airflow.core.processors import parameters, standalone
from powerdag_airflow.core.processors.options import Options


class Module(Protocol):
    def check(self, params: str, options: Options) -> list[str]:
        """Return warnings, or raise BadInput. Imports nothing heavy."""

    def run(self, ctx: JobContext, params: str, options: Options) -> str | None:
        """Return PowerJob's result, or raise it as JobFailed."""


class Processor(NamedTuple):
    module: str
    switch: str = ""
    """The environment variable that enables a dangerous processor."""
    local: bool = False
    """Whether it acts on the machine that it runs on."""
    needs: tuple[str, ...] = ()
    """Slow imports, which `load` does so that they are no part of the job's time."""
    code: Literal["script", "sql"] | None = None
    """The kind of code that it runs. Code can be kept in a file, and sees the workflow's time zone."""
    extensions: tuple[str, ...] = ()
    """The parameters that we add to PowerJob's, and that its workers would ignore."""
    takes_instance_params: bool = True
    """Whether the text that a standalone job is started with takes the place of its parameters."""


_SHELL = Processor("shell", local=True, code="script")
_PYTHON = Processor("python", local=True, code="script")
_HOOKS = ("airflow.sdk", "airflow.providers.common.sql.hooks.sql")
_DYNAMIC_SQL = Processor("dynamic_sql", "POWERDAG_ENABLE_DYNAMIC_SQL", needs=_HOOKS, code="sql", extensions=("append",))
_HTTP = Processor(
    "http", needs=("powerdag_airflow.core.processors.http_call",), extensions=("connId", "append", "okCodes")
)
_LEGACY = {ProcessorType.SHELL: _SHELL, ProcessorType.PYTHON: _PYTHON}
_PACKAGE = "tech.powerjob.official.processors.impl"
CLASSES = {
    f"{_PACKAGE}.script.ShellProcessor": _SHELL,
    f"{_PACKAGE}.script.PythonProcessor": _PYTHON,
    f"{_PACKAGE}.HttpProcessor": _HTTP,
    f"{_PACKAGE}.sql.SpringDatasourceSqlProcessor": Processor("sql", needs=_HOOKS, code="sql", extensions=("append",)),
    f"{_PACKAGE}.sql.DynamicDatasourceSqlProcessor": _DYNAMIC_SQL,
    f"{_PACKAGE}.FileCleanupProcessor": Processor(
        "cleanup", "POWERDAG_ENABLE_FILE_CLEANUP", local=True, takes_instance_params=False
    ),
    f"{_PACKAGE}.context.InjectWorkflowContextProcessor": Processor("inject", takes_instance_params=False),
    f"{_PACKAGE}.VerificationProcessor": Processor("verification"),
    f"{_PACKAGE}.ConfigProcessor": Processor("config", local=True),
}


def find(job: Job) -> Processor | None:
    return _LEGACY.get(job.processor_type) or CLASSES.get(job.processor_info.strip())


def check(processor: Processor, job: Job, params: str) -> list[str]:
    warnings = list(_check(processor, _params_of(job, params), Options.of(job)))
    if processor.code and job.timezone:
        from powerdag_airflow.core.schedules import zone_named

        zone_named(job.timezone)  # A shell would take an unknown zone for UTC.
    if refusal := _refusal(processor):
        warnings.append(refusal)
    if processor.local and job.app_id is not None and job.run_on is None:
        warnings.append(
            "this job acted on a machine of its PowerJob app, and will now act on Airflow's worker; "
            'say which is meant with "runOn": "airflow", "workers" or "server"'
        )
    return warnings


def extensions_in(job: Job, params: str) -> list[str]:
    """The parameters that this job sets, and that PowerJob's own processor does not have."""
    processor = find(job)
    if not processor or not processor.extensions:
        return []
    try:
        fields = parameters.read_object(params, "")
    except BadInput:
        return []
    return [name for name in processor.extensions if parameters.find(fields, name)]


def can_be_overridden(job: Job) -> bool:
    """Whether the text that the job is started with would take the place of its parameters."""
    processor = find(job)
    if job.processor_type in _LEGACY and job.run_on in (None, "airflow"):
        return False  # We run its processorInfo, whatever its parameters are.
    return bool(job.standalone and processor and processor.takes_instance_params)


def override(job: Job, ctx: JobContext) -> str | None:
    """That text. Raises JobFailed unless the job allows it, since it lets whoever starts a run choose what runs."""
    given = standalone.instance_params(ctx) if can_be_overridden(job) else None
    allowed = job.app_id is not None if job.allow_override is None else job.allow_override
    if given and not allowed:
        raise JobFailed(
            "the init params would replace the parameters of this standalone job, which its file does not allow. "
            'To have the job read them from the context, remove "standalone". To let whoever starts the workflow '
            'choose what the job runs, give the job "allowOverride": true'
        )
    return given


def load(processor: Processor, job: Job) -> Callable[[JobContext], str | None]:
    for module in processor.needs:
        import_module(module)
    return partial(_run, processor, job)


def _run(processor: Processor, job: Job, ctx: JobContext) -> str | None:
    if refusal := _refusal(processor):
        raise JobFailed(refusal)
    given = override(job, ctx)
    if given and (ours := extensions_in(job, given)):  # Whoever starts a run must not choose a connection.
        raise JobFailed(f'the init params of a standalone job cannot set "{ours[0]}"; only its file can')
    params = _params_of(job, given or ctx.job_params)
    try:
        return _module(processor).run(ctx, params, Options.of(job))
    except PowerDagError as error:
        raise JobFailed(masking.mask(str(error), masking.secrets_in(params))) from None


@lru_cache(maxsize=4096)
def _check(processor: Processor, params: str, options: Options) -> tuple[str, ...]:
    try:
        return tuple(_module(processor).check(params, options))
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
