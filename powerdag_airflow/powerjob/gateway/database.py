"""The database that holds the gateway's state. One gateway has it at a time.

In Postgres and MySQL that is ensured by a lock of the server's, which belongs to the one connection that does all the
work. A gateway that loses the connection loses the lock and the means to write in the same moment.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from powerdag_airflow.core.errors import BadInput, PowerDagError
from powerdag_airflow.powerjob.gateway import tables

_SQLITE_SETTINGS = (
    "locking_mode = EXCLUSIVE",
    "journal_mode = WAL",
    "journal_size_limit = 16777216",
    "synchronous = FULL",
    "secure_delete = ON",
    "foreign_keys = ON",
)
_TAKE_LOCK = {
    "postgresql": "SELECT pg_try_advisory_lock(hashtext('powerdag gateway ' || current_schema()))",
    "mysql": "SELECT get_lock(left(concat('powerdag gateway ', database()), 64), 0)",
}


class Unavailable(PowerDagError):
    """The database does not answer, or has dropped this gateway. That may pass."""


def url_of(place: str) -> URL:
    """`place` is a SQLite file, or a SQLAlchemy URL. Raises BadInput."""
    try:
        url = make_url(place) if "://" in place else URL.create("sqlite", database=place)
    except (ArgumentError, ValueError):
        raise BadInput("the gateway's state is neither a file nor a URL such as postgresql://user@host/name") from None
    if url.get_backend_name() not in ("sqlite", *_TAKE_LOCK) or not url.database:
        raise BadInput(f"the gateway's state must be a file, or a named postgresql:// or mysql:// database, not {url}")
    return url


class Database:
    """Raises BadInput where trying again would not help, and otherwise Unavailable.

    :param silence: seconds after which the server drops a gateway that says nothing, and the other way round.
    """

    def __init__(self, url: URL, silence: float = 20) -> None:
        self._url, self._kind, self._silence = url, url.get_backend_name(), max(math.ceil(silence), 2)
        self.name = url.database if self._kind == "sqlite" else str(url)
        """With no password."""
        self.largest_value = math.inf
        """In bytes."""
        with self._explained():
            if self._kind == "sqlite":
                file = Path(str(url.database))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600)  # Job parameters may hold secrets.
            engine = create_engine(url, poolclass=NullPool, hide_parameters=True, connect_args=self._time_limits())
            self._connection = engine.connect()

    def take(self) -> bool:
        """False while another gateway has it."""
        with self._explained(), self.transaction() as connection:
            for statement in self._settings():
                connection.exec_driver_sql(statement)
            if self._kind in _TAKE_LOCK and not connection.exec_driver_sql(_TAKE_LOCK[self._kind]).scalar():
                return False
            if self._kind == "mysql":  # It would drop the connection. Escaping can double a value.
                self.largest_value = connection.exec_driver_sql("SELECT @@max_allowed_packet").scalar_one() // 2 - 1000
            tables.bring_up_to_date(connection)
        return True

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        if self._connection.invalidated or self._connection.closed:  # SQLAlchemy would connect again, with no lock.
            raise Unavailable(f"the connection to {self.name} is lost")
        try:
            with self._connection.begin():
                yield self._connection
        except DBAPIError as error:
            if self._connection.invalidated:
                raise Unavailable(f"the connection to {self.name} is lost: {_first_line(error)}") from None
            raise

    def keep_alive(self) -> None:
        with self.transaction() as connection:
            connection.exec_driver_sql("SELECT 1")

    def close(self) -> None:
        with suppress(DBAPIError):
            self._connection.close()

    def _time_limits(self) -> dict[str, Any]:
        if self._kind == "sqlite":
            return {"timeout": 2}
        if self._kind == "mysql":
            return {"connect_timeout": 5, "read_timeout": 60, "write_timeout": 60}
        return {"connect_timeout": 5, "tcp_user_timeout": self._silence * 1000}

    def _settings(self) -> list[str]:
        if self._kind == "sqlite":
            return [f"PRAGMA {setting}" for setting in _SQLITE_SETTINGS]
        if self._kind == "mysql":
            return [f"SET wait_timeout = {self._silence}", "SET NAMES utf8mb4"]
        return [f"SET idle_{state}session_timeout = '{self._silence}s'" for state in ("", "in_transaction_")]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        problem = f"cannot keep the gateway's state in {self.name}"
        try:
            yield
        except DBAPIError as error:
            hint = "; another gateway is using it" if "locked" in str(error) else ""
            raise (BadInput if self._kind == "sqlite" else Unavailable)(
                f"{problem}: {_first_line(error)}{hint}"
            ) from None
        except (OSError, ImportError, ArgumentError, BadInput) as error:
            raise BadInput(f"{problem}: {error}") from None


def _first_line(error: DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
