"""A gateway's life: it waits for its state to be free, serves, and waits again if it loses the state."""

import logging
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn
from sqlalchemy import URL
from starlette.applications import Starlette

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob.gateway.database import Database, Unavailable
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.store import Store

log = logging.getLogger("powerdag.gateway")

_STANDBY_SECONDS = 0.25


def serve(host: str, port: int, state: URL, silence: float, build: Callable[[Store, News], Starlette]) -> None:
    """Until it is told to stop. A standby refuses connections, which sends callers on to their next address."""
    while True:
        with _bind(host, port) as listener, closing(_wait_for(state, silence)) as database, suppress(Unavailable):
            news = News()
            server = _Server(build(Store(database), news), news, database)
            log.info("Listening on %s:%d; state in %s", host, listener.getsockname()[1], database.name)
            server.run([listener])
            if server.started and not server.lost_state:
                return
        log.warning("This gateway has lost its state, and stands by")
        time.sleep(1)


def _wait_for(state: URL, silence: float) -> Database:
    told = ""

    def tell(news: str) -> None:
        nonlocal told
        if news != told:
            log.warning("Standing by: %s", news)
        told = news

    while True:
        database = None
        try:
            database = Database(state, silence)
            while not database.take():
                tell(f"another gateway has the state in {database.name}")
                time.sleep(_STANDBY_SECONDS)
            return database
        except Unavailable as error:
            tell(str(error))
            if database:
                database.close()
            time.sleep(1)


class _Server(uvicorn.Server):
    def __init__(self, app: Starlette, news: News, database: Database) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            lifespan="on",
            access_log=False,
            proxy_headers=False,  # A caller must not choose the address that it is judged by.
            timeout_keep_alive=90,  # Workers reuse a connection for 75 seconds.
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        self._news, self._database = news, database
        self.lost_state = False

    async def on_tick(self, counter: int) -> bool:
        """Called ten times a second. True stops the server."""
        try:
            if counter % 5 == 0:
                self._database.keep_alive()
        except Unavailable as error:
            log.error("%s", error)
            self.lost_state = True
        return self.lost_state or await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._news.close()  # The requests that wait for jobs would delay a restart.
        await super().shutdown(sockets)


def _bind(host: str, port: int) -> socket.socket:
    """It does not listen yet."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise BadInput(f"cannot listen on {host}:{port}: {error}") from None
    return listener
