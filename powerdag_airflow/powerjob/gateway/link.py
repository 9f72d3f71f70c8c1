"""Airflow's line to a gateway, or to whichever of a gateway and its standbys is serving."""

import os
import time
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import urllib3

from powerdag_airflow.core import connections
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import DEFAULT_PORT

if TYPE_CHECKING:
    from airflow.sdk import Connection

_CONNECTION_SECONDS = 30
_ANSWER_SECONDS = 20

_failed_at: dict[str, float] = {}
"""By URL. The address that has failed longest ago, or never, is tried first."""


class Outage(JobFailed):
    """The gateway did not answer, which may pass."""


class NoConnection(JobFailed):
    """The connection was not found. This may pass: Airflow reports a failed look-up in the same way."""


class UnknownJob(JobFailed):
    """The gateway has no record of it."""


class Link(NamedTuple):
    conn_id: str
    urls: tuple[str, ...]
    token: str

    def __repr__(self) -> str:
        return f'the gateway at {" or ".join(self.urls)} (connection "{self.conn_id}")'

    def call(self, method: str, path: str, body: str | None = None, wait: float = 0) -> bytes:
        """Any call may be repeated without harm. Raises JobFailed."""
        problem = ""
        for url in sorted(self.urls, key=lambda url: _failed_at.get(url, 0)):
            try:
                response = self._send(method, f"{url}/api/{path}", body, wait)
                if response.status < 500:
                    return self._content_of(response)
                problem = f"answers with status {response.status}"
            except urllib3.exceptions.HTTPError as error:
                problem = f"cannot be reached: {str(error) or type(error).__name__}"
            _failed_at[url] = time.monotonic()
        raise Outage(f"{self} {problem}")

    def _send(self, method: str, url: str, body: str | None, wait: float) -> urllib3.BaseHTTPResponse:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        timeout = urllib3.Timeout(connect=3, read=_ANSWER_SECONDS + wait)
        return _pool(os.getpid()).urlopen(
            method, url, redirect=False, body=body and body.encode(), headers=headers, timeout=timeout
        )

    def _content_of(self, response: urllib3.BaseHTTPResponse) -> bytes:
        if response.status != 200:
            raise (UnknownJob if response.status == 404 else JobFailed)(
                f"{self} refused with status {response.status}: {response.data[:300].decode(errors='replace')}"
            )
        # A PowerJob server has the same port, and wraps even its errors in a 200.
        if "powerdag-gateway" not in response.headers:
            raise JobFailed(f"{self} is some other server; start one with `powerdag gateway`")
        return response.data


def to(conn_id: str) -> Link:
    """Raises JobFailed."""
    return _link(conn_id, _period())


def connection(conn_id: str) -> "Connection":
    """Raises NoConnection."""
    return _connection(conn_id, _period())


def _period() -> int:
    """Connections are kept for a while, as each look-up may be a call to Airflow."""
    return int(time.monotonic() / _CONNECTION_SECONDS)


@lru_cache(maxsize=256)
def _connection(conn_id: str, _period: int) -> "Connection":
    try:
        return connections.get(conn_id)
    except JobFailed as error:
        raise NoConnection(str(error)) from None


@lru_cache(maxsize=64)
def _link(conn_id: str, period: int) -> Link:
    found = _connection(conn_id, period)
    token = (found.password or "").strip()
    hosts = [host for host in (found.host or "").split(",") if host.strip()]
    if not hosts or not token or not (token.isascii() and token.isprintable()):
        raise JobFailed(f'connection "{conn_id}" needs the gateway\'s host, and its token as the password')
    urls = (connections.url_of(found, host, port=DEFAULT_PORT).copy_with(userinfo=b"") for host in hosts)
    return Link(conn_id, tuple(str(url).rstrip("/") for url in urls), token)


@cache
def _pool(_process: int) -> urllib3.PoolManager:
    """It takes a third of httpx's time, and uses no proxy, which would see the token. A fork needs its own."""
    return urllib3.PoolManager(maxsize=limits.WAITING_POLLS, retries=False)
