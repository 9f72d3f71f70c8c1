"""Request bodies. FastAPI would read and parse one before it asks who is sending it, and at any size."""

from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.validation import summary


async def _read(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.FILE_BYTES:
            raise HTTPException(413, f"the request is over the limit of {limits.FILE_BYTES // limits.MIB} MiB")
    return bytes(body)


Body = Annotated[bytes, Depends(_read)]


class Fields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


Kind = TypeVar("Kind", bound=Fields)


def parse(kind: type[Kind], body: bytes) -> Kind:
    try:
        return kind.model_validate_json(body or b"{}")
    except ValidationError as error:
        raise BadInput(summary(error)) from None
