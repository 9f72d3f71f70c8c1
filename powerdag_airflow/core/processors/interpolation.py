"""`${key}` and `{{ key }}` in the parameters of a job that sets "interpolate".

Each processor decides how a value is quoted where it stands. A value is never searched for placeholders itself.
"""

import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any, NoReturn

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.processors.parameters import text_of
from powerdag_airflow.core.values import map_text

Context = Mapping[str, str]

_KEY = r"[^\W\d][\w.-]{0,255}"
PATTERN = rf"(?:\$\{{{_KEY}\}}|\{{\{{ {{0,4}}{_KEY} {{0,4}}\}}\}})"
PLACEHOLDER = re.compile(PATTERN)
_IN_JSON = re.compile(rf'"[^"\\]*(?:\\.[^"\\]*)*"?|{PATTERN}', re.DOTALL)
_UNFILLED = 'is sent as typed; to fill it from the context, give the job "interpolate": true'


def key_of(placeholder: str) -> str:
    return placeholder.strip("${} ")


def value_of(placeholder: str, context: Context) -> str:
    """The text under a key. Where there is no such key, `order.items.0` reads into the JSON under `order`."""
    key = key_of(placeholder)
    if key in context:
        return context[key]
    first, *path = key.split(".")
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        value = json.loads(context[first], parse_float=Decimal)
        for step in path:
            value = value[int(step) if isinstance(value, list) else step]
        return text_of(value)
    raise JobFailed(f'the parameters use {placeholder}, but the context has no "{key}"')


def fill(template: str, context: Context, encode: Callable[[str], str] = str) -> str:
    return PLACEHOLDER.sub(lambda match: encode(value_of(match[0], context)), template)


def child_params(declared: Mapping[str, Any] | None, context: Context) -> dict[str, str]:
    """What a nested node's "params" add to its child's context. Raises JobFailed."""
    given = ((key, value) for key, value in (declared or {}).items() if value is not None)
    return {key: compact(map_text(value, lambda text: fill(text, context))) for key, value in given}


def unfilled_warnings(parameter: str, text: str) -> list[str]:
    """For a job without "interpolate": a warning for each context value that this parameter seems to expect."""
    return [f'{found} in "{parameter}" {_UNFILLED}' for found in dict.fromkeys(PLACEHOLDER.findall(text))]


def unfilled_key(warning: str) -> str | None:
    """The context key that one of those warnings is about."""
    return key_of(warning.partition(' in "')[0]).partition(".")[0] if warning.endswith(_UNFILLED) else None


def is_json(text: str) -> bool:
    try:
        json.loads(text, parse_constant=_refuse, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def is_json_template(template: str) -> bool:
    return is_json(PLACEHOLDER.sub("0", template))


def fill_json(template: str, context: Context) -> str:
    """Inside a string a value is escaped. Elsewhere it is one JSON value: itself if it is JSON, or else a string."""

    def alone(placeholder: str) -> str:
        value = value_of(placeholder, context)
        return value if is_json(value) else json.dumps(value, ensure_ascii=False)

    return replace_in_json(template, lambda placeholder: value_of(placeholder, context), alone)


def replace_in_json(template: str, in_string: Callable[[str], str], alone: Callable[[str], str]) -> str:
    """Both functions take a placeholder. The first gives text, which is escaped, and the second gives JSON."""

    def escaped(match: re.Match[str]) -> str:
        return json.dumps(in_string(match[0]), ensure_ascii=False)[1:-1]

    def replace(match: re.Match[str]) -> str:
        return PLACEHOLDER.sub(escaped, match[0]) if match[0].startswith('"') else alone(match[0])

    return _IN_JSON.sub(replace, template)


def with_filled_params(function: Callable[[JobContext], Any]) -> Callable[[JobContext], Any]:
    """Wrap a Python job so that it sees its parameters with the placeholders filled in."""

    def plain(ctx: JobContext) -> Any:
        with _filled(ctx):
            return function(ctx)

    async def awaiting(ctx: JobContext) -> Any:
        with _filled(ctx):
            return await function(ctx)

    return awaiting if inspect.iscoroutinefunction(function) else plain


@contextmanager
def _filled(ctx: JobContext) -> Iterator[None]:
    typed = ctx.job_params
    structured = is_json_template(typed) and not PLACEHOLDER.fullmatch(typed.strip())
    ctx.job_params = (fill_json if structured else fill)(typed, ctx.workflow_context)
    try:
        yield
    finally:
        ctx.job_params = typed  # Or a second try would look for placeholders in the values.


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
