"""Sends the request of an HTTP job, under one deadline for the whole call and with a bounded reply."""

import asyncio
import logging
import ssl
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

import httpx

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext

REPLY_BYTES = 16 * limits.MIB
_REDIRECTS = 20
_FOR_ANY_HOST = ("host", "accept", "accept-encoding", "user-agent", "content-type", "content-length")

# httpx logs each full address, and ours may hold a token.
_sending = ContextVar("sending", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _sending.get())


class Call(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    auth: tuple[str, str] | None
    timeout: float
    label: str
    """What errors call it."""


class Reply(NamedTuple):
    code: int
    headers: dict[str, str]
    text: str
    whole: bool


def send(call: Call, ctx: JobContext) -> Reply:
    try:
        return asyncio.run(_bounded(call, ctx))
    except asyncio.CancelledError:
        raise JobFailed(f"{call.label} was stopped") from None
    except asyncio.TimeoutError:
        raise JobFailed(f"{call.label} timed out after {call.timeout:g} seconds") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise JobFailed(f"{call.label} failed: {type(error).__name__}: {error}") from None


async def _bounded(call: Call, ctx: JobContext) -> Reply:
    _sending.set(True)
    loop, task = asyncio.get_running_loop(), asyncio.create_task(_exchange(call))

    def cancel() -> None:
        with suppress(RuntimeError):  # The call is over, and its loop closed.
            loop.call_soon_threadsafe(task.cancel)

    ctx.on_cancel(cancel)
    return await asyncio.wait_for(task, call.timeout or None)


async def _exchange(call: Call) -> Reply:
    headers = [(name.encode(), value.strip().encode()) for name, value in call.headers.items()]
    async with httpx.AsyncClient(verify=_certificates(), timeout=None) as client:
        request = client.build_request(call.method, call.url, headers=httpx.Headers(headers), content=call.body)
        origin, auth = _origin(request), call.auth
        for _ in range(_REDIRECTS + 1):
            response = await client.send(request, stream=True, auth=auth)
            try:
                if response.next_request is None:
                    return await _reply(response)
            finally:
                await response.aclose()
            request = response.next_request
            if _origin(request) not in (origin, ("https", origin[1], None)):
                # Any header may be a credential, and httpx drops only Authorization.
                request.headers = httpx.Headers({k: v for k, v in request.headers.items() if k in _FOR_ANY_HOST})
                auth = None
    raise httpx.TooManyRedirects(f"more than {_REDIRECTS} redirects")


async def _reply(response: httpx.Response) -> Reply:
    kept, size = bytearray(), 0
    # Read to the end, since a server may stop its work when the client hangs up.
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        kept += chunk[: REPLY_BYTES - len(kept)]
    text = kept.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
    return Reply(response.status_code, dict(response.headers), text, size <= REPLY_BYTES)


def _origin(request: httpx.Request) -> tuple[str, str, int | None]:
    return request.url.scheme, request.url.host, request.url.port


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
