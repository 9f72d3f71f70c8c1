"""Let unchanged PowerJob Java workers run jobs, with no PowerJob server."""

import argparse
import contextlib
import logging
import os
import resource
from pathlib import Path

from starlette.applications import Starlette

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob import openapi
from powerdag_airflow.powerjob.gateway import database, networks, server, serving
from powerdag_airflow.powerjob.gateway.api import DEFAULT_PORT
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.store import Store

TOKEN_VARIABLE = "POWERDAG_GATEWAY_TOKEN"
STATE_VARIABLE = "POWERDAG_GATEWAY_STATE"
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
        metavar="FILE_OR_URL",
        help="where jobs are remembered: a SQLite file, or the URL of a Postgres or MySQL database, which a standby "
        f"can share (default: ${STATE_VARIABLE}, or ~/.powerdag/gateway-PORT.db)",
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
    usual_file = Path.home() / ".powerdag" / f"gateway-{args.port}.db"
    state = database.url_of(args.state or os.environ.get(STATE_VARIABLE) or str(usual_file))
    client_routes = openapi.routes(args, token)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    server.log.setLevel(logging.INFO)
    # Each caller that waits for a job holds a socket, and the usual soft limit is 1,024.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    server.log.info("Workers may call from %s", ", ".join(map(str, allowed.allowed)))

    def build(store: Store, news: News) -> Starlette:
        return server.build(store, allowed, news, token, args.worker_timeout, client_routes)

    with contextlib.suppress(KeyboardInterrupt):
        serving.serve(args.host, args.port, state, args.worker_timeout / 3, build)
    return 0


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
