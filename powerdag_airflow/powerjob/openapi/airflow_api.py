"""Airflow's REST API and ours, as one Airflow user. Each failure is put in words for the Java caller."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx

from powerdag_airflow.core.errors import BadInput, NotFound, PowerDagError

Json = dict[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

# A client waits two seconds by default, and should hear within them that Airflow is down.
_TIMEOUT = httpx.Timeout(30, connect=1.5)
# Airflow's server closes a connection that has been idle for five seconds.
_POOL = httpx.Limits(max_connections=32, keepalive_expiry=3)
_REQUESTS_AT_ONCE = 6
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Unavailable(PowerDagError):
    """Airflow did not get the request, or does not let the gateway in."""


class Unanswered(Unavailable):
    """Airflow may or may not have done what was asked."""


class _Line(NamedTuple):
    """What works in one event loop only."""

    loop: asyncio.AbstractEventLoop
    http: httpx.AsyncClient
    logging_in: asyncio.Lock


class AirflowApi:
    def __init__(self, url: str, user: str, password: str, transport: httpx.AsyncBaseTransport | None = None) -> None:
        address = _address(url)
        verify = ssl.create_default_context() if address.scheme == "https" else False
        self._new_client = partial(
            httpx.AsyncClient,
            base_url=address,
            timeout=_TIMEOUT,
            limits=_POOL,
            verify=verify,
            trust_env=False,
            transport=transport,
        )
        self._credential = {"username": user, "password": password}
        self._token = ""
        self._last_line: _Line | None = None

    async def get(self, path: str, **params: Any) -> Json:
        try:
            return await self.call("GET", path, params=params)
        except Unanswered:
            return await self.call("GET", path, params=params)

    async def get_all(self, path: str, key: str, **params: Any) -> list[Json]:
        """Every page of a list."""
        found: list[Json] = []
        while True:
            page = await self.get(path, limit=100, offset=len(found), **params)
            found += page[key]
            if not page[key] or len(found) >= page["total_entries"]:
                return found

    async def call(self, method: str, path: str, body: Json | None = None, params: Json | None = None) -> Json:
        token = await self.log_in()
        reply = await self._send(method, path, body, params, token)
        if reply.status_code in (401, 403):  # The token has expired, or Airflow signs with a new key.
            reply = await self._send(method, path, body, params, await self.log_in(refused=token))
        return _read(reply)

    async def log_in(self, refused: str = "") -> str:
        """The token, which is fetched if there is none or it is the one that was refused."""
        async with self._line().logging_in:
            if self._token == refused or not self._token:
                try:
                    reply = await self._send("POST", "/auth/token", self._credential, None, "")
                    if reply.is_client_error:  # Its words could quote the password.
                        raise Unavailable(f"Airflow refuses the gateway's user and password ({reply.status_code})")
                    self._token = _read(reply)["access_token"]
                except Unanswered as error:
                    raise Unavailable(str(error)) from None
            return self._token

    def _line(self) -> _Line:
        """A gateway that has stood by serves again in a new loop."""
        loop = asyncio.get_running_loop()
        if not (self._last_line and self._last_line.loop is loop):
            self._last_line = _Line(loop, self._new_client(), asyncio.Lock())
        return self._last_line

    async def _send(self, method: str, path: str, body: Json | None, params: Json | None, token: str) -> httpx.Response:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            return await self._line().http.request(method, path, json=body, params=params, headers=headers)
        except _NOT_SENT as error:
            raise Unavailable(f"the gateway cannot reach Airflow ({type(error).__name__})") from None
        except (httpx.RequestError, AttributeError) as error:  # On uvloop, httpx can raise that for a reset.
            raise Unanswered(f"Airflow did not answer the gateway ({type(error).__name__})") from None


def core(dag_id: str, *below: str) -> str:
    return _path("/api/v2/dags", dag_id, *below)


def ours(dag_id: str, *below: str) -> str:
    return _path("/powerdag/api/dags", dag_id, *below)


async def for_each(items: Iterable[Item], fetch: Callable[[Item], Awaitable[Result]]) -> list[Result]:
    """A few at a time, so that one long answer holds up no other caller."""
    waiting, results = list(items), []
    for at in range(0, len(waiting), _REQUESTS_AT_ONCE):
        results += await asyncio.gather(*map(fetch, waiting[at : at + _REQUESTS_AT_ONCE]))
    return results


def _path(prefix: str, *parts: str) -> str:
    return "/".join([prefix, *(quote(part, safe="") for part in parts)])


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise BadInput("Airflow's URL should look like http://host:8080, with no user or password in it")
    return address


def _read(reply: httpx.Response) -> Json:
    if reply.is_server_error:
        raise Unanswered(f"Airflow answered the gateway with status {reply.status_code}")
    try:
        body = reply.json() if reply.status_code != 204 else {}
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise Unavailable(f"what answers at the gateway's Airflow URL is not Airflow's API ({reply.status_code})")
    if reply.is_success:
        return body
    detail = str(body.get("detail"))[:2000]
    if reply.status_code in (401, 403):
        raise Unavailable(f"the gateway's Airflow user lacks a permission: {detail}")
    raise NotFound(detail) if reply.status_code == 404 else BadInput(detail)
