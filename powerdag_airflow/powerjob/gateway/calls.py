"""Every connection that the gateway opens. Each goes through the check of the allowed networks."""

import asyncio
import contextlib
import json
from collections.abc import Mapping
from functools import cached_property, partial
from http import HTTPStatus

import aiohttp

from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.networks import Networks, Refused

_SECONDS = 20


class NotSent(Exception):
    """The request surely did not reach the worker."""


class NoAnswer(Exception):
    """The worker may or may not have acted on the request."""


class Rejected(Exception):
    """The worker answered with an error."""


_FAILURES = (NotSent, NoAnswer, Rejected)


class WorkerCalls:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._turns = asyncio.Semaphore(200)

    async def run(self, worker: str, request: Mapping[str, object]) -> None:
        await self._post(worker, "runJob", request)

    async def stop(self, worker: str, instance_id: int) -> None:
        with contextlib.suppress(*_FAILURES):
            await self._post(worker, "stopInstance", {"instanceId": instance_id})

    async def holds(self, worker: str, instance_id: int) -> bool | None:
        """Whether the worker has this job, or None if it does not say."""
        try:
            answer = json.loads(await self._post(worker, "queryInstanceStatus", {"instanceId": instance_id}))
            return bool(answer["success"])
        except (*_FAILURES, ValueError, LookupError, TypeError):
            return None

    async def answers_ping(self, address: str) -> bool:
        """A starting worker asks for this, to learn which of its network cards the gateway can reach."""
        try:
            return await asyncio.wait_for(self._ping(address), 2)
        except (Refused, OSError, EOFError, asyncio.TimeoutError):
            return False

    async def close(self) -> None:
        await self._http.close()

    async def _ping(self, address: str) -> bool:
        reader, writer = await asyncio.open_connection(*await self._networks.endpoint(address))
        with contextlib.closing(writer):
            return await reader.readexactly(4) == b"pong"  # The worker speaks first.

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        """httpx would double the gateway's work. This uses no proxy, which would be outside the networks."""
        return aiohttp.ClientSession(
            # A failure on an old connection does not tell whether the request was sent, so none is kept for long.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=1),
            timeout=aiohttp.ClientTimeout(total=_SECONDS, sock_connect=3),
            headers={"Accept-Encoding": "identity"},
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            json_serialize=partial(json.dumps, ensure_ascii=False),
        )

    async def _post(self, worker: str, handler: str, body: Mapping[str, object]) -> bytes:
        try:
            async with self._turns:
                host, port = await self._networks.endpoint(worker)
                return await self._exchange(f"http://{host}:{port}/worker/{handler}", body)
        except (Refused, aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NotSent(str(error) or "the connection timed out") from None
        except (aiohttp.ClientError, asyncio.TimeoutError) as error:
            raise NoAnswer(str(error) or type(error).__name__) from None

    async def _exchange(self, url: str, body: Mapping[str, object]) -> bytes:
        async with self._http.post(url, json=body, allow_redirects=False) as response:
            if response.status != HTTPStatus.OK:
                raise Rejected(f"HTTP {response.status} {response.reason}")
            answer = bytearray()
            async for chunk in response.content.iter_any():
                answer += chunk
                if len(answer) > limits.SMALL_BODY_BYTES:
                    raise NoAnswer("the answer is too long")
            return bytes(answer)
