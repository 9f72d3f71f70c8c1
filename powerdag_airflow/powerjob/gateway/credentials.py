"""`{{ conn.NAME.password }}` in a Java job's parameters, so that no password has to be in a file.

Only the parameters that a file gives are searched. Init params and the context reach the worker as they are.
"""

import json
import re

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
    in_json = params.lstrip().startswith(("{", "[")) and interpolation.is_json_template(params)
    in_json = in_json and not interpolation.PLACEHOLDER.fullmatch(params.strip())

    def replace(match: re.Match[str]) -> str:
        if not _is_ours(match[0]):
            return match[0]
        conn_id, name = _parts(match[0])
        value = getattr(link.connection(conn_id), name)
        if value is None:
            raise JobFailed(f'the parameters use {match[0]}, but connection "{conn_id}" has no {name}')
        if not in_json:
            return str(value)
        inside_quotes = re.sub(r"\\.", "", params[: match.start()]).count('"') % 2
        return json.dumps(str(value), ensure_ascii=False)[1:-1] if inside_quotes else json.dumps(value)

    return interpolation.PLACEHOLDER.sub(replace, params)


def _is_ours(placeholder: str) -> bool:
    return placeholder.startswith("{{") and interpolation.key_of(placeholder).startswith(_PREFIX)


def _parts(placeholder: str) -> tuple[str, str]:
    conn_id, _, name = interpolation.key_of(placeholder).removeprefix(_PREFIX).rpartition(".")
    if not conn_id or name not in FIELDS:
        raise JobFailed(f"{placeholder} should be {{{{ conn.NAME.FIELD }}}}, with one of {', '.join(FIELDS)}")
    return conn_id, name
