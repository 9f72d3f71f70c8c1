"""The route /openApi/*: who is calling, and the envelope around each answer.

Every answer has status 200, since a client throws the message of any other away.
"""

import json
import logging
from contextlib import suppress
from urllib.parse import parse_qsl

from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from powerdag_airflow.core.errors import BadInput, NotFound, PowerDagError
from powerdag_airflow.core.limits import MIB
from powerdag_airflow.powerjob import instance_ids
from powerdag_airflow.powerjob.gateway.cluster import id_of
from powerdag_airflow.powerjob.openapi import calls, directory, forms
from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi, Json, Unavailable
from powerdag_airflow.powerjob.openapi.instances import Instances
from powerdag_airflow.powerjob.openapi.logins import Caller, Guesses, Logins, NotLoggedIn, md5

log = logging.getLogger("powerdag.gateway")

PATH = "/openApi/{call}"
BODY_BYTES = 2 * MIB
UNKNOWN_IDS_A_MINUTE = 600

_LOGINS = ("assert", "authApp")
_SENT_WITH_NO_APP = ("fetchInstanceStatus", "fetchInstanceInfo")


class _ExactName(bytes):
    """A header's name whose case uvicorn cannot lower.

    Clients 5.1.0 and 5.1.1 look for the header below in upper case only. Without it they log in and send the call
    again, which would start every job twice.
    """

    def lower(self) -> bytes:
        return self


_AUTH_PASSED = _ExactName(b"X-POWERJOB-AUTH-PASSED")


class Endpoint:
    def __init__(self, logins: Logins, airflow: AirflowApi) -> None:
        self._logins, self._airflow = logins, airflow
        self._instances = Instances(airflow)
        self._guesses = Guesses(UNKNOWN_IDS_A_MINUTE, "unknown instance ids")

    def route(self) -> Route:
        return Route(PATH, self._respond, methods=["POST"])

    async def _respond(self, request: Request) -> Response:
        name = request.path_params["call"]
        try:
            data = await self._answer(name, request, await _fields(request))
        except PowerDagError as error:
            if isinstance(error, Unavailable):
                log.warning("Cannot answer a client's %s: %s", name, error)
            return _reply({"success": False, "message": str(error)}, logged_in=not isinstance(error, NotLoggedIn))
        reply = _reply({"success": True, "data": data})
        if name in _LOGINS:
            reply.background = BackgroundTask(self._get_ready)
        return reply

    async def _get_ready(self) -> None:
        """A login to Airflow can be slow, and the client's first call should not have to wait for it."""
        with suppress(PowerDagError):
            await self._airflow.log_in()

    async def _answer(self, name: str, request: Request, fields: Json) -> object:
        address = request.client.host if request.client else ""
        if name == "assert":
            old = calls.parse(forms.OldLogin, fields)
            self._logins.check(old.app_name, md5(old.password), address)
            return self._logins.secret_id(old.app_name)
        if name == "authApp":
            login = calls.parse(forms.Login, fields)
            sent = login.encrypted_password
            self._logins.check(login.app_name, sent if login.encrypt_type.lower() == "md5" else md5(sent), address)
            return {"appId": id_of(login.app_name), "token": self._logins.token(login.app_name)}
        if name not in calls.ANSWERED:
            raise BadInput(calls.REFUSED.get(name, "the gateway does not know this call"))
        if token := request.headers.get("x-powerjob-access-token"):
            caller = self._logins.by_token(request.headers.get("x-powerjob-app-id", ""), token)
        elif name in _SENT_WITH_NO_APP and "appId" not in fields:
            caller = await self._starter_of(calls.parse(forms.OfInstance, fields).instance_id, address)
        else:
            caller = self._logins.by_secret_id(str(fields.get("appId") or fields.get("appIdEq")))
        call = calls.Call(self._airflow, self._instances, caller, fields, request.is_disconnected)
        return await calls.ANSWERED[name](call)

    async def _starter_of(self, instance_id: int, address: str) -> Caller:
        """A client before 5.1 sends only the id. That is proof enough for an id that such a client was given."""
        self._guesses.allow(address)
        for run in await self._instances.runs_named(instance_id):
            if instance_ids.is_by_old_client(run["dag_run_id"]) and (
                app := await directory.owner(self._airflow, run["dag_id"], self._logins.apps)
            ):
                return Caller(app, is_old=True)
        self._guesses.count(address)
        raise NotFound(
            f"no client older than 5.1 started an instance {instance_id} in Airflow. Such a client does not say which "
            "app is asking, so it can read no other; powerjob-client 5.1 can"
        )


def switched_off(reason: str) -> Route:
    async def refuse(_: Request) -> Response:
        return _reply({"success": False, "message": reason})

    return Route(PATH, refuse, methods=["POST"])


async def _fields(request: Request) -> Json:
    """Those of the body and the query string. A null counts as absent."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > BODY_BYTES:
                raise BadInput(f"the call is over the gateway's limit of {BODY_BYTES // MIB} MiB")
        is_json = "json" in request.headers.get("content-type", "")
        sent = json.loads(body) if is_json else dict(parse_qsl(body.decode(), errors="strict", max_num_fields=100))
    except (ValueError, RecursionError, ClientDisconnect):
        raise BadInput("the call is neither a form nor JSON in UTF-8") from None
    fields = {**request.query_params, **(sent if isinstance(sent, dict) else {})}
    return {key: value for key, value in fields.items() if value is not None}


def _reply(envelope: Json, *, logged_in: bool = True) -> Response:
    reply = Response(json.dumps(envelope), media_type="application/json")
    reply.raw_headers.append((_AUTH_PASSED, b"true" if logged_in else b"false"))
    return reply
