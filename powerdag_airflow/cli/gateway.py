"""Let unchanged PowerJob Java workers run jobs, with no PowerJob server."""

import argparse
import contextlib
import logging
import os
import resource
import socket
from pathlib import Path

import uvicorn

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob import openapi
from powerdag_airflow.powerjob.gateway import networks, server
from powerdag_airflow.powerjob.gateway.api import DEFAULT_PORT
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.store import Store

TOKEN_VARIABLE = "POWERDAG_GATEWAY_TOKEN"
_TOKEN_CHARS = 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="the port to listen on (default: %(default)s)")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="NETWORK",
        help="a network that workers are in, such as 10.20.0.0/16; may be repeated, and is needed beyond loopback",
    )
    parser.add_argument(
        "--token-file",
        type=Path,
        metavar="FILE",
        help=f"holds the token that Airflow sends (default: ${TOKEN_VARIABLE})",
    )
    parser.add_argument(
        "--state",
        type=Path,
        metavar="FILE",
        help="where jobs are remembered (default: ~/.powerdag/gateway-PORT.db)",
    )
    parser.add_argument(
        "--worker-timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="how long a worker may be silent before it counts as dead (default: %(default)s)",
    )
    openapi.add_options(parser)


def main(args: argparse.Namespace) -> int:
    allowed = networks.for_listener(args.host, args.allow)
    token = _token(args.token_file)
    if not 1 <= args.worker_timeout <= 86_400:
        raise BadInput("--worker-timeout must be from 1 to 86400 seconds")
    client_routes = openapi.routes(args, token)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    server.log.setLevel(logging.INFO)
    # Each caller that waits for a job holds a socket, and the usual soft limit is 1,024.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    with _listen(args.host, args.port) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        state = args.state or Path.home() / ".powerdag" / f"gateway-{port}.db"
        news = News()
        config = uvicorn.Config(
            server.build(Store(state), allowed, news, token, args.worker_timeout, client_routes),
            log_config=None,
            lifespan="on",
            loop="asyncio",  # On uvloop, httpx turns a reset connection into an AttributeError.
            proxy_headers=False,  # A caller must not choose the address that it is judged by.
            timeout_keep_alive=90,  # Workers reuse a connection for 75 seconds.
            timeout_graceful_shutdown=5,
        )
        shown = ", ".join(map(str, allowed.allowed))
        server.log.info("Listening on %s:%d for workers in %s; state in %s", args.host, port, shown, state)
        with contextlib.suppress(KeyboardInterrupt):
            _Server(config, news).run([listener])
    return 0


class _Server(uvicorn.Server):
    """Answers the requests that wait for jobs as soon as it is told to stop, so that they do not delay a restart."""

    def __init__(self, config: uvicorn.Config, news: News) -> None:
        super().__init__(config)
        self._news = news

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._news.close()
        await super().shutdown(sockets)


def _token(file: Path | None) -> str:
    try:
        token = (file.read_text("utf-8-sig") if file else os.environ.get(TOKEN_VARIABLE, "")).strip()
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read the token from {file}: {error}") from None
    if len(token) < _TOKEN_CHARS or not (token.isascii() and token.isprintable()):
        raise BadInput(
            f"the gateway needs a token, one line of {_TOKEN_CHARS} or more ASCII characters, in {TOKEN_VARIABLE} or "
            "--token-file. Make one with `openssl rand -hex 32`, and give it to Airflow as the password of the "
            'connection "powerdag_gateway"'
        )
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise BadInput(f"cannot listen on {host}:{port}: {error}") from None
