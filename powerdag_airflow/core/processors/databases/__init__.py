"""What both SQL processors share: one transaction through the hook of an Airflow connection."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from pydantic import Field

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.databases.binding import bind

if TYPE_CHECKING:
    from airflow.sdk import Connection

LOGGED_ROWS = 1000

# Airflow discovers its providers at the first look-up, and not in a way that threads can share.
_discovering = threading.Lock()


class Statement(parameters.Parameters):
    sql: str
    timeout: float = Field(default=60, ge=0, le=1e6)
    show_result: bool = False


def execute(statement: Statement, connection: "Connection", ctx: JobContext, interpolate: bool) -> str:
    started = time.monotonic()
    hook = _hook_for(connection)
    secrets = masking.secrets_in(statement.sql)
    try:
        # Closing without a commit rolls back.
        with closing(hook.get_conn()) as session, _Guard(hook, session, statement.timeout, ctx) as guard:
            sql, values = statement.sql, list[object]()
            if interpolate:
                # mysql.connector replaces each %s, and leaves %% as it is.
                percent = "%%" if hook.placeholder == "%s" and _driver(session) != "mysql" else "%"
                sql, values = bind(sql, ctx.workflow_context, connection.conn_type or "", hook.placeholder, percent)
            cursor = _cursor(session)
            guard.check()
            cursor.execute(*((sql, values) if values else (sql,)))
            _drain(cursor, lambda line: ctx.log.info("%s", masking.mask(line, secrets)), statement.show_result)
            guard.check()
            session.commit()
    except PowerDagError:
        raise
    except Exception as error:  # Each driver has its own classes.
        raise JobFailed(f"{type(error).__name__}: {str(error).strip()}") from None
    return f"execute successfully, used time: {round((time.monotonic() - started) * 1000)} millisecond"


def _hook_for(connection: "Connection") -> Any:
    from airflow.providers.common.sql.hooks.sql import DbApiHook

    try:
        with _discovering:
            hook = connection.get_hook()
    except Exception as error:
        raise JobFailed(f"{error}; is Airflow's provider for {connection.conn_type} installed?") from None
    if not isinstance(hook, DbApiHook):
        raise JobFailed(f'the connection "{connection.conn_id}" is of type {connection.conn_type}, not a database')
    # A hook looks its connection up by id, which fails for one made from a JDBC URL.
    hook.__dict__["get_connection"] = lambda conn_id: connection
    return hook


def _driver(thing: object) -> str:
    return type(thing).__module__.partition(".")[0]


def _cursor(session: Any) -> Any:
    if _driver(session) == "psycopg":
        from psycopg import ClientCursor

        # Bind on the client: the server takes no parameters in several statements, or in `date '...'`.
        return ClientCursor(session)
    return session.cursor()


def _drain(cursor: Any, log: Callable[[str], None], show: bool) -> None:
    """Go through every result: MySQL reports the error of a later statement only when its turn comes."""
    index = 0
    while True:
        if show and cursor.description:
            log(f"[Result-{index}] [Columns] " + "|".join(column[0] for column in cursor.description))
            rows = cursor.fetchmany(LOGGED_ROWS + 1)
            for number, row in enumerate(rows[:LOGGED_ROWS]):
                cells = row.values() if isinstance(row, dict) else row
                log(f"[Result-{index}] [Row-{number}] " + "|".join("-" if c is None else str(c) for c in cells))
            if len(rows) > LOGGED_ROWS:
                log(f"[Result-{index}] further rows are not shown")
        elif show and cursor.rowcount >= 0:
            log(f"[Result-{index}] update count: {cursor.rowcount}")
        while _driver(cursor) == "mysql" and cursor.description and cursor.fetchmany(LOGGED_ROWS):
            pass  # mysql.connector does not go on while rows are unread.
        index += 1
        # psycopg2 has nextset, but it always raises.
        if _driver(cursor) == "psycopg2" or not hasattr(cursor, "nextset") or not cursor.nextset():
            return


class _Guard:
    """Interrupts the statement when it runs out of time or the job is stopped, and then forbids the commit."""

    def __init__(self, hook: Any, session: Any, seconds: float, ctx: JobContext) -> None:
        self._hook = hook
        self._session = session
        # MySQL's drivers cannot cancel; a second session kills the query by this session's id.
        self._mysql_id = session.thread_id() if hasattr(session, "thread_id") else getattr(session, "connection_id", 0)
        self._lock = threading.Lock()
        self._open = True
        self._reason = ""
        self._timer = threading.Timer(seconds, self._interrupt, [f"timed out after {seconds:g} seconds"])
        self._timer.daemon = True
        if seconds:
            self._timer.start()
        ctx.on_cancel(lambda: self._interrupt("was stopped"))

    def __enter__(self) -> "_Guard":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._timer.cancel()
        if error and not isinstance(error, Exception):  # The thread was interrupted, and the server does not know.
            self._interrupt("was stopped")
        with self._lock:
            self._open = False
        if isinstance(error, Exception):
            self.check()

    def check(self) -> None:
        if self._reason:
            raise JobFailed(f"the SQL {self._reason}")

    def _interrupt(self, reason: str) -> None:
        with self._lock, suppress(Exception):  # If this fails, the statement runs on, and is not committed.
            if not self._open:
                return
            self._reason = self._reason or reason
            if cancel := getattr(self._session, "cancel", None) or getattr(self._session, "interrupt", None):
                cancel()
            elif self._mysql_id:
                with closing(self._hook.get_conn()) as other:
                    other.cursor().execute(f"KILL QUERY {int(self._mysql_id)}")
