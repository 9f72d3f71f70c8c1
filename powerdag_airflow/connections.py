"""Airflow's connections, for jobs and alarms. Airflow is imported at the first look-up."""

from base64 import b64encode
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from powerdag_airflow import masking
from powerdag_airflow.errors import JobFailed

if TYPE_CHECKING:
    from airflow.sdk import Connection

_FIELDS = ("conn_id", "conn_type", "host", "schema", "login", "password", "port", "extra")


def get(conn_id: str) -> "Connection":
    """Look a connection up, and have `masking.mask` hide its secrets. Blocks; raises JobFailed if there is none."""
    from airflow.sdk import Connection
    from airflow.sdk.exceptions import AirflowNotFoundException

    try:
        found = cast("Connection | None", Connection.get(conn_id))
    except AirflowNotFoundException:
        found = _from_database(conn_id)
    if found is None:
        raise JobFailed(
            f'there is no Airflow connection "{conn_id}"; add it in Airflow, or set AIRFLOW_CONN_{conn_id.upper()}'
        )
    masking.remember(masking.secrets_in(f"{found.host or ''}\n{found.extra or ''}"))
    if found.password:
        basic = b64encode(f"{found.login or ''}:{found.password}".encode()).decode()
        masking.remember([found.password, basic])
    return found


def _from_database(conn_id: str) -> "Connection | None":
    """Outside Airflow's own processes, the Task SDK does not look in the metadata database."""
    from airflow.sdk import Connection

    # Airflow refuses this inside a task, and a machine that only runs `powerdag run` has no database.
    with suppress(Exception):
        from airflow.secrets.metastore import MetastoreBackend

        if row := MetastoreBackend().get_connection(conn_id):
            return Connection(**{name: getattr(row, name) for name in _FIELDS})
    return None
