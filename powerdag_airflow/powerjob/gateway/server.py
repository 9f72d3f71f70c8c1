"""The gateway's routes: /server/* for workers, from the allowed networks, and /api/* for holders of the token."""

import base64
import hmac
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from powerdag_airflow.core.limits import MIB
from powerdag_airflow.powerjob.gateway import limits, messages
from powerdag_airflow.powerjob.gateway.api import JobRequest
from powerdag_airflow.powerjob.gateway.calls import WorkerCalls
from powerdag_airflow.powerjob.gateway.cluster import Cluster, id_of
from powerdag_airflow.powerjob.gateway.database import Unavailable
from powerdag_airflow.powerjob.gateway.dispatcher import Dispatcher
from powerdag_airflow.powerjob.gateway.networks import Networks, Refused, as_address
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.rows import StoredJob
from powerdag_airflow.powerjob.gateway.store import Full, Store

log = logging.getLogger("powerdag.gateway")

Model = TypeVar("Model", bound=BaseModel)
Handler = Callable[[Request], Awaitable[object]]
Table = list[tuple[str, str, Handler]]

NEEDS_HTTP = "the gateway speaks HTTP and not Akka; set powerjob.worker.protocol=http on the worker"
_OUTSIDE = "it calls from outside the allowed worker networks (--allow)"


def build(
    store: Store,
    networks: Networks,
    news: News,
    token: str,
    worker_timeout: float,
    client_routes: Sequence[BaseRoute] = (),
) -> Starlette:
    cluster = Cluster(worker_timeout)
    calls = WorkerCalls(networks)
    dispatcher = Dispatcher(store, cluster, calls, news, worker_timeout)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        dispatcher.open()
        yield
        await dispatcher.close()
        await calls.close()

    groups = (WorkerRoutes(networks, cluster, dispatcher, calls), JobRoutes(token, store, dispatcher))
    routes = [_route(*entry, group.guard, store) for group in groups for entry in group.table()]
    return Starlette(routes=[*routes, *client_routes], lifespan=lifespan)


class WorkerRoutes:
    """The server's side of PowerJob's protocol."""

    def __init__(self, networks: Networks, cluster: Cluster, dispatcher: Dispatcher, calls: WorkerCalls) -> None:
        self._networks = networks
        self._cluster = cluster
        self._dispatcher = dispatcher
        self._calls = calls

    def table(self) -> Table:
        table: Table = [
            ("GET", "assert", self._assert_app),
            ("GET", "acquire", self._acquire),
            ("GET", "checkConnectivity", self._check_connectivity),
            ("POST", "workerHeartbeat", self._heartbeat),
            ("POST", "reportInstanceStatus", self._status),
            ("POST", "reportLog", self._log),
            ("POST", "queryJobCluster", self._job_cluster),
        ]
        return [(method, f"/server/{name}", handler) for method, name, handler in table]

    def guard(self, request: Request) -> Response | None:
        # Any web page can make a browser call an address in the allowed networks.
        if "origin" in request.headers or "sec-fetch-site" in request.headers:
            raise HTTPException(403, "these routes are for workers, not browsers")
        if _peer(request) in self._networks:
            return None
        self._cluster.refuse(id_of(request.query_params.get("appName", "")), _peer(request), _OUTSIDE)
        # A starting worker shows the message only if it comes with status 200.
        status = 200 if request.url.path.endswith("/assert") else 403
        return JSONResponse(_failure(f"the gateway refuses {_peer(request)}: {_OUTSIDE}"), status)

    async def _assert_app(self, request: Request) -> object:
        name = request.query_params.get("appName")
        return _success(id_of(name)) if name else _failure("set powerjob.worker.app-name")

    async def _acquire(self, request: Request) -> object:
        if request.query_params.get("protocol", "AKKA").upper() == "HTTP":
            # The address that the worker has just used is one that it can reach, whatever lies between.
            return _success(f"{request.url.hostname}:{request.url.port or 80}")
        self._cluster.refuse(_number(request, "appId"), _peer(request), NEEDS_HTTP)
        # The Java worker drops a refusal's message but logs a port that it cannot parse, so send it as one.
        is_java = request.headers.get("user-agent", "").startswith("okhttp")
        return _success(f"powerdag:{NEEDS_HTTP}") if is_java else _failure(NEEDS_HTTP)

    async def _check_connectivity(self, request: Request) -> object:
        address = f"{request.query_params.get('targetIp')}:{_number(request, 'targetPort')}"
        return _success(await self._calls.answers_ping(address))

    async def _heartbeat(self, request: Request) -> object:
        beat = await _read(request, messages.Heartbeat, limits.SMALL_BODY_BYTES)
        try:
            host, _ = await self._networks.endpoint(beat.worker_address)
            if as_address(host).is_loopback and not as_address(_peer(request)).is_loopback:
                raise Refused("it listens on loopback, which the gateway cannot reach from here")
        except Refused as error:
            self._cluster.refuse(id_of(beat.app_name), beat.worker_address, str(error))
            raise HTTPException(403, f"the gateway refuses this worker: {error}") from None
        self._cluster.receive_heartbeat(beat)
        return _success()

    async def _status(self, request: Request) -> object:
        known = self._dispatcher.receive_status(await _read(request, messages.StatusReport))
        return _success() if known else _failure("the gateway gave this worker no such job")

    async def _log(self, request: Request) -> object:
        self._dispatcher.receive_log(await _read(request, messages.LogReport))
        return _success()

    async def _job_cluster(self, request: Request) -> object:
        addresses = self._dispatcher.workers_for_map_job(
            await _read(request, messages.ClusterQuery, limits.SMALL_BODY_BYTES)
        )
        return _success(base64.b64encode(json.dumps(addresses).encode()).decode())  # A Java byte[].


class JobRoutes:
    """What `remote` calls."""

    def __init__(self, token: str, store: Store, dispatcher: Dispatcher) -> None:
        self._authorization = f"Bearer {token}".encode()
        self._store = store
        self._dispatcher = dispatcher

    def table(self) -> Table:
        return [
            ("PUT", "/api/jobs/{key}", self._start),
            ("GET", "/api/jobs/{key}", self._job_status),
            ("POST", "/api/jobs/{key}/stop", self._stop),
            ("GET", "/api/workers", self._workers),
        ]

    def guard(self, request: Request) -> None:
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), self._authorization):
            raise HTTPException(401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"})

    async def _start(self, request: Request) -> object:
        order = await _read(request, JobRequest)
        try:
            return {"instance_id": self._dispatcher.start(_key(request), order)}
        except Full as error:
            raise HTTPException(429, str(error)) from None

    async def _job_status(self, request: Request) -> object:
        wait = min(_number(request, "wait_ms") / 1000, limits.WAIT_SECONDS)
        job, cursor, for_log = self._record(request).id, _number(request, "cursor"), "for_log" in request.query_params
        return (await self._dispatcher.status(job, cursor, wait, for_log=for_log)).model_dump()

    async def _stop(self, request: Request) -> object:
        self._dispatcher.stop(_key(request))
        return {}

    async def _workers(self, _: Request) -> object:
        return [worker.model_dump(mode="json") for worker in self._dispatcher.workers()]

    def _record(self, request: Request) -> StoredJob:
        record = self._store.by_key(_key(request))
        if record is None:
            causes = "its state was replaced, the job is old, or a later run has taken its beat over"
            raise HTTPException(404, f"it has no record of this job: {causes}")
        return record


def _route(
    method: str, path: str, handler: Handler, guard: Callable[[Request], Response | None], store: Store
) -> Route:
    async def endpoint(request: Request) -> Response:
        if refusal := guard(request):
            return refusal
        try:
            answer = await handler(request)
            await store.saved()
        except Unavailable:
            raise HTTPException(503, "the gateway has lost its state") from None
        return JSONResponse(answer, headers={"PowerDAG-Gateway": "1"})

    return Route(path, endpoint, methods=[method])


async def _read(request: Request, kind: type[Model], most: int = limits.BODY_BYTES) -> Model:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                log.warning("Refused a request of over %d bytes to %r", most, request.url.path)
                raise HTTPException(413, f"the request is over the limit of {most // MIB} MiB")
        # Pydantic's own parser refuses the half emoji that messages.Text mends.
        return kind.model_validate(json.loads(body))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise HTTPException(400, f"bad request: {ascii(first['loc'])[:200]}: {first['msg']}") from None
    except (ValueError, RecursionError, ClientDisconnect):
        raise HTTPException(400, "bad request: the body is not JSON") from None


def _key(request: Request) -> str:
    key: str = request.path_params["key"]
    if len(key) > limits.KEY_CHARS or not key.isprintable():
        raise HTTPException(400, f"a job's key is at most {limits.KEY_CHARS} printable characters")
    return key


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _peer(request: Request) -> str:
    return request.client.host if request.client else ""


def _success(data: object = None) -> dict[str, object]:
    return {"success": True, "data": data}


def _failure(message: str) -> dict[str, object]:
    return {"success": False, "message": message}
