"""The Java workers that are connected to a gateway. The server asks it, so its token stays here."""

from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic.alias_generators import to_camel

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.plugin.access import VisitorDep
from powerdag_airflow.powerjob.gateway import remote

router = APIRouter(prefix="/workers")


@router.get("")
def list_workers(visitor: VisitorDep, connection: str = remote.DEFAULT_CONN_ID) -> dict[str, Any]:
    # Or a reader could have the password of any connection sent over the network as a token.
    if not connection.startswith(remote.DEFAULT_CONN_ID):
        raise BadInput(f'the id of a gateway\'s connection must start with "{remote.DEFAULT_CONN_ID}" to be shown here')
    if not visitor.may_read_connection(connection):
        raise HTTPException(403, f"you may not read the connection {connection}")
    try:
        workers = remote.workers(connection)
    except JobFailed as error:
        raise HTTPException(502, masking.mask(str(error))) from None
    rows = (worker.model_dump(mode="json") for worker in workers)
    return {"workers": [{to_camel(name): value for name, value in row.items()} for row in rows]}
