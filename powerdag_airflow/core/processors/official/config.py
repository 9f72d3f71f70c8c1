"""ConfigProcessor: writes a configuration to a file.

In PowerJob it also keeps the configuration in the worker's memory for Java code, which has no meaning here.
"""

from pathlib import Path
from typing import Any

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import writing
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.options import Options

_EXAMPLE = '{"config": {"mode": "quick"}, "persistentFileName": "/etc/shop/config.json"}'


class Update(parameters.Parameters):
    config: dict[str, Any] | None = about("Configuration", default=None)
    persistent_file_name: str = about("File", "Where the configuration is written.", default="")


def check(params: str, options: Options) -> list[str]:
    update = _read(params, options)
    warnings = update.unused()
    if update.config is None:
        warnings.append(f'there is no "config", so the job fails; the parameters should look like {_EXAMPLE}')
    elif not update.persistent_file_name:
        warnings.append(
            'with no "persistentFileName" nothing keeps the configuration; '
            'for Java code to read it from memory, set "runOn": "workers" or "server"'
        )
    return warnings


def run(ctx: JobContext, params: str, options: Options) -> str:
    update = _read(params, options)
    if update.config is None:
        raise JobFailed("CONFIG_IS_NULL")
    if name := update.persistent_file_name:
        try:
            writing.replace(Path(name), parameters.text_of(update.config, keep_nulls=False).encode())
        except (OSError, ValueError) as error:
            raise JobFailed(f"{name} could not be written: {error}") from None
        ctx.log.info("Wrote %s", name)
    return "UPDATE_SUCCESS"


def _read(params: str, options: Options) -> Update:
    if options.interpolate:
        raise BadInput('"interpolate" is not for the config processor, which writes its parameters as typed')
    return Update.of(parameters.read_object(params, _EXAMPLE))
