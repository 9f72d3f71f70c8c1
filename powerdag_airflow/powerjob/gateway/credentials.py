"""`{{ conn.NAME.password }}` in a Java job's parameters, so that no password has to be in a file.

Only the parameters that a file gives are searched. Init params and the context reach the worker as they are.
"""

import json

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.processors import interpolation
from powerdag_airflow.powerjob.gateway import link

FIELDS = ("password", "login", "host", "port", "schema")
_PREFIX = "conn."


def connections_in(params: str) -> list[str]:
    """Raises JobFailed if a placeholder names no field of a connection."""
    return sorted({_parts(found)[0] for found in interpolation.PLACEHOLDER.findall(params) if _is_ours(found)})


def fill(params: str) -> str:
    """In JSON a value is escaped. Raises JobFailed."""
    if not connections_in(params):
        return params
    is_one_value = interpolation.PLACEHOLDER.fullmatch(params.strip())
    if params.lstrip().startswith(("{", "[")) and interpolation.is_json_template(params) and not is_one_value:
        return interpolation.replace_in_json(params, _as_text, _as_json)
    return interpolation.PLACEHOLDER.sub(lambda match: _as_text(match[0]), params)


def _as_text(placeholder: str) -> str:
    return str(_value_of(placeholder)) if _is_ours(placeholder) else placeholder


def _as_json(placeholder: str) -> str:
    return json.dumps(_value_of(placeholder)) if _is_ours(placeholder) else placeholder


def _value_of(placeholder: str) -> object:
    conn_id, name = _parts(placeholder)
    value = getattr(link.connection(conn_id), name)
    if value is None:
        raise JobFailed(f'the parameters use {placeholder}, but connection "{conn_id}" has no {name}')
    return value


def _is_ours(placeholder: str) -> bool:
    return placeholder.startswith("{{") and interpolation.key_of(placeholder).startswith(_PREFIX)


def _parts(placeholder: str) -> tuple[str, str]:
    conn_id, _, name = interpolation.key_of(placeholder).removeprefix(_PREFIX).rpartition(".")
    if not conn_id or name not in FIELDS:
        raise JobFailed(f"{placeholder} should be {{{{ conn.NAME.FIELD }}}}, with one of {', '.join(FIELDS)}")
    return conn_id, name
