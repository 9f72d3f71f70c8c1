"""The database that holds the gateway's state. One gateway has it at a time.

In Postgres and MySQL that is ensured by a lock of the server's, which belongs to the one connection that does all the
work. A gateway that loses the connection loses the lock and the means to write in the same moment.
"""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Executable, NullPool, create_engine, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from powerdag_airflow.core.errors import BadInput, PowerDagError
from powerdag_airflow.powerjob.gateway import tables

_TURNS_TO_GATHER = 3
"""Of the event loop, in which other requests may write. It is enough for a new job to be assigned."""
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
    """The database does not answer, is full, or has dropped this gateway. That may pass."""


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
        self._has_changes, self._commits, self._failure = False, 0, ""
        self._writers: set[Callable[[], None]] = set()
        with self._explained():
            if self._kind == "sqlite":
                file = Path(str(url.database))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600)  # Job parameters may hold secrets.
            engine = create_engine(url, poolclass=NullPool, hide_parameters=True, connect_args=self._time_limits())
            self._connection = engine.connect()

    def take(self) -> bool:
        """False while another gateway has it."""
        with self._explained(), self._connection.begin():
            run = self._connection.exec_driver_sql
            for statement in self._settings():
                run(statement)
            if self._kind in _TAKE_LOCK and not run(_TAKE_LOCK[self._kind]).scalar():
                return False
            if self._kind == "mysql":  # It would drop the connection. Escaping can double a value.
                self.largest_value = run("SELECT @@max_allowed_packet").scalar_one() // 2 - 1000
            tables.bring_up_to_date(self._connection)
        return True

    def read(self, query: Executable, **values: Any) -> Sequence[Any]:
        with self._working():
            return self._connection.execute(query, values).all()

    def write(self, statement: Executable, values: Any = None) -> int:
        """Returns the number of rows. Nothing may rest on the change until it is `saved`."""
        with self._working():
            self._has_changes = True
            return self._connection.execute(statement, values).rowcount

    def before_commit(self, write: Callable[[], None]) -> None:
        """For a caller that keeps its changes back, to write many at once."""
        self._writers.add(write)
        self._has_changes = True

    async def saved(self) -> None:
        """Returns once all that has been written is durable. Callers share a commit, since each waits for the disk."""
        commits = self._commits
        if self._has_changes:
            for _ in range(_TURNS_TO_GATHER):
                await asyncio.sleep(0)
            if self._commits == commits:
                self._commit()

    def keep_alive(self) -> None:
        self.read(select(1))
        self._commit()

    def close(self) -> None:
        with suppress(Unavailable):
            self._commit()
        with suppress(DBAPIError):
            self._connection.close()

    def _commit(self) -> None:
        while self._writers:
            self._writers.pop()()
        with self._working():
            self._connection.commit()
        self._has_changes, self._commits = False, self._commits + 1

    @contextmanager
    def _working(self) -> Iterator[None]:
        """A failure is final. It may have undone others' changes, and a new connection would have no lock."""
        if not self._failure:
            try:
                yield
                return
            except DBAPIError as error:
                self._failure = f"cannot use the state in {self.name}: {_first_line(error)}"
        raise Unavailable(self._failure)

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
