"""Airflow's connections, for jobs and alarms. Airflow is imported at the first look-up."""

import re
from base64 import b64encode
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, cast

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed

if TYPE_CHECKING:
    from airflow.sdk import Connection
    from httpx import URL

_SCHEMES = ("http", "https")
_FIELDS = ("conn_id", "conn_type", "host", "schema", "login", "password", "port", "extra")
_NO_SQLITE_DATABASE = ("no such table", "unable to open database file")


def get(conn_id: str) -> "Connection":
    """Look a connection up, and have `masking.mask` hide its secrets. Blocks; raises JobFailed if there is none."""
    from airflow.sdk import Connection
    from airflow.sdk.exceptions import AirflowNotFoundException

    try:
        found = cast("Connection | None", Connection.get(conn_id))
    except AirflowNotFoundException:
        row = from_database("get_connection", conn_id)
        found = row and Connection(**{name: getattr(row, name) for name in _FIELDS})
    if found is None:
        raise JobFailed(
            f'there is no Airflow connection "{conn_id}"; add it in Airflow, or set AIRFLOW_CONN_{conn_id.upper()}'
        )
    masking.remember(masking.secrets_in(f"{found.host or ''}\n{found.extra or ''}"))
    if found.password:
        basic = b64encode(f"{found.login or ''}:{found.password}".encode()).decode()
        masking.remember([found.password, basic])
    return found


def url_of(connection: "Connection", host: str | None = None, scheme: str = "http", port: int | None = None) -> "URL":
    """Host, port and schema as one address. `scheme` is for a bare host, and `port` for such a one over HTTP."""
    import httpx

    host, schema = (host or connection.host or "").strip(), (connection.schema or "").strip()
    # From a URI, Airflow takes the scheme for the connection's type and the path for its schema.
    scheme = next((each for each in (schema.lower(), connection.conn_type) if each in _SCHEMES), scheme)
    with suppress(httpx.InvalidURL):
        url = httpx.URL(host if "://" in host else f"{scheme}://{host}").copy_with(fragment=None)
        if not re.match(r"(\w+://)?[^/]*:\d+(/|$)", host):  # httpx forgets a port that is the scheme's own.
            url = url.copy_with(port=connection.port or (None if "://" in host or scheme == "https" else port))
        if schema and schema.lower() not in _SCHEMES:
            url = url.copy_with(path=f"{url.path.rstrip('/')}/{schema.lstrip('/')}")
        if url.host and url.scheme in _SCHEMES:
            return url
    raise JobFailed(f'connection "{connection.conn_id}" needs a host such as example.com or https://example.com/path')


def from_database(method: Literal["get_connection", "get_variable"], name: str) -> Any:
    """Outside Airflow's own processes, the Task SDK does not look in the metadata database.

    None if there is no database, as inside a task or on a machine that only runs `powerdag run`. Raises JobFailed if
    there is one and it cannot be read, so that no default stands in for what it holds.
    """
    try:
        from airflow.secrets.metastore import MetastoreBackend

        return getattr(MetastoreBackend(), method)(name)
    except Exception as error:
        cause = str(getattr(error, "orig", error)).strip()
        if type(error).__name__ == "OperationalError" and not cause.startswith(_NO_SQLITE_DATABASE):
            raise JobFailed(f'Airflow\'s database cannot be asked for "{name}": {cause}') from None
        return None
