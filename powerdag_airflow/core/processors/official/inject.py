"""InjectWorkflowContextProcessor: appends each field of its parameters to the context."""

from typing import Any

from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors import interpolation, parameters
from powerdag_airflow.core.processors.options import Options


def check(params: str, options: Options) -> list[str]:
    parameters.text_of(_read(params))
    return []


def run(ctx: JobContext, params: str, options: Options) -> None:
    for key, value in _read(params).items():
        text = parameters.text_of(value, keep_nulls=not options.from_powerjob)
        if options.interpolate:
            fill = interpolation.fill if isinstance(value, str) else interpolation.fill_json
            text = fill(text, ctx.workflow_context)
        ctx.append(key, text)


def _read(params: str) -> dict[str, Any]:
    return parameters.read_object(params, '{"region": "eu", "limit": 3}')
