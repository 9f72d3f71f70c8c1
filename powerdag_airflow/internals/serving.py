"""Checks who sends a task's request, and answers it in one transaction."""

from base64 import urlsafe_b64decode
from functools import cache
from typing import Any
from uuid import UUID

from airflow.models import TaskInstance
from airflow.utils.session import create_session
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope

from powerdag_airflow.core.errors import NotFound, PowerDagError
from powerdag_airflow.internals.database import DatabaseStore
from powerdag_airflow.runs import messages, service
from powerdag_airflow.runs.outline import item_key

_REQUEST: TypeAdapter[messages.Request] = TypeAdapter(messages.Request)


@cache
def _validator() -> Any:
    from airflow.api_fastapi.execution_api.app import _jwt_validator

    return _jwt_validator()


async def respond(scope: Scope, receive: Receive, instance_id: str, question: str) -> Response:
    """As Airflow's own state store does, it takes only the token of the task that the address names."""
    request = Request(scope, receive)
    try:
        claims = await _validator().avalidated_claims(request.headers["authorization"].removeprefix("Bearer "), {})
    except Exception:
        claims = {}
    if claims.get("sub") != instance_id or claims.get("scope", "execution") != "execution":
        return JSONResponse({"detail": "Invalid auth token"}, 403)
    text = urlsafe_b64decode(question) if question else (await request.json())["value"]
    refusal, answer = await run_in_threadpool(serve, UUID(instance_id), text)
    if refusal:
        return JSONResponse({"detail": refusal}, 422)
    return JSONResponse({"value": answer}) if question else Response(status_code=204)


def serve(instance_id: UUID, text: str | bytes) -> tuple[str, str | None]:
    """Why the request is refused, or else its answer."""
    try:
        request = _REQUEST.validate_json(text)
        with create_session(scoped=False) as session:
            who = select(TaskInstance.dag_id, TaskInstance.run_id, TaskInstance.task_id, TaskInstance.try_number)
            who = who.add_columns(TaskInstance.map_index.label("number"))
            # A try that was stopped and cleared still has a word to say, on how its job ended.
            found = session.execute(
                who.where(TaskInstance.id == instance_id).execution_options(include_all_attempts=True)
            ).first()
            if found is None:
                raise NotFound(service.OVER)

            def store(lock: bool) -> DatabaseStore:
                opened = DatabaseStore.find(session, found.dag_id, found.run_id, lock=lock)
                if opened is None:
                    raise NotFound("the run was deleted")
                return opened

            answer = service.answer(
                service.Caller(item_key(found.task_id, found.number), found.try_number, store), request
            )
    except PowerDagError as error:
        return str(error), None
    except ValidationError:
        return "the worker and the API server have different releases of powerdag-airflow", None
    if isinstance(answer, messages.Refusal):
        return answer.reason, None
    return "", answer.model_dump_json(exclude_defaults=True) if answer else None
