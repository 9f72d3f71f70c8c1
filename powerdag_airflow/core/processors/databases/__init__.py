"""What both SQL processors share: one transaction through the hook of an Airflow connection."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import appending, interpolation, parameters, showing
from powerdag_airflow.core.processors.databases import escapes, results
from powerdag_airflow.core.processors.databases.binding import bind
from powerdag_airflow.core.processors.databases.results import driver_of
from powerdag_airflow.core.processors.options import Options

if TYPE_CHECKING:
    from airflow.sdk import Connection

# Airflow discovers its providers at the first look-up, and not in a way that threads can share.
_discovering = threading.Lock()


class Statement(parameters.Parameters):
    sql: Annotated[str, about("SQL", "It runs in one transaction.", code="sql")]
    timeout: Annotated[float, Field(ge=0, le=1e6)] = about("Timeout", "Seconds.", default=60)
    show_result: bool = about("Log the rows", default=False)

    # Ours.
    append: dict[str, str] = about("Append", "Context keys, each with JMESPath over the result.", default={})


def check_statement(statement: Statement, options: Options) -> list[str]:
    appending.check(statement.append)
    return [] if options.interpolate else interpolation.unfilled_warnings("sql", statement.sql)


def execute(statement: Statement, connection: "Connection", ctx: JobContext, options: Options) -> str:
    started = time.monotonic()
    hook, dialect = _hook_for(connection), connection.conn_type or ""
    try:
        # Closing without a commit rolls back.
        with closing(hook.get_conn()) as session, _Guard(hook, session, statement.timeout, ctx) as guard:
            if hook.supports_autocommit:
                hook.set_autocommit(session, False)
            sql, values = escapes.translate(statement.sql, dialect), list[object]()
            _log_statement(sql, dialect, ctx, options)
            if options.interpolate:
                # mysql.connector replaces each %s, and leaves %% as it is.
                percent = "%%" if hook.placeholder == "%s" and driver_of(session) != "mysql" else "%"
                sql, values = bind(sql, ctx.workflow_context, dialect, hook.placeholder, percent)
            cursor = _cursor(session)
            if options.timezone:
                from powerdag_airflow.core.processors.databases.timezones import set_zone

                set_zone(cursor, dialect, options.timezone, ctx.log)
            guard.check()
            cursor.execute(*((sql, values) if values else (sql,)))
            appends = _read_results(cursor, statement, ctx)
            with _appended_unless_it_raises(ctx, appends):
                guard.check()
                session.commit()
    except PowerDagError:
        raise
    except Exception as error:  # Each driver has its own classes.
        raise JobFailed(f"{type(error).__name__}: {str(error).strip()}") from None
    ctx.log.info("Committed")
    return f"execute successfully, used time: {round((time.monotonic() - started) * 1000)} millisecond"


def _log_statement(sql: str, dialect: str, ctx: JobContext, options: Options) -> None:
    """With each bound value written in its place."""
    filled, context = sql, ctx.workflow_context if options.interpolate else {}
    if options.interpolate:
        marked, values = bind(sql.replace("\0", ""), showing.values_in(sql, context), dialect, "\0", "%")
        literals = (str(each) if isinstance(each, int) else "'" + str(each).replace("'", "''") + "'" for each in values)
        filled = re.sub(" \0 ", lambda _: next(literals), marked)
    showing.log(ctx, "Running the SQL:", showing.shown(filled, sql, context))


def _read_results(cursor: Any, statement: Statement, ctx: JobContext) -> dict[str, Any]:
    """Log them if that is asked for, and give the values to append."""
    secrets = masking.secrets_in(statement.sql)

    def log(line: str) -> None:
        ctx.log.info("%s", masking.mask(line, secrets))

    result = results.read(cursor, log if statement.show_result else None, keep_rows=bool(statement.append))
    if result.counts:
        ctx.log.info("Rows selected or changed: %s", ", ".join(map(str, result.counts)))
    if not statement.append:
        return {}
    hint = f'"rows" holds {len(result.rows):,} row(s), with the columns {", ".join(result.columns) or "(none)"}'
    return appending.values(statement.append, result.as_json(), "the SQL's result", hint)


@contextmanager
def _appended_unless_it_raises(ctx: JobContext, appends: dict[str, Any]) -> Iterator[None]:
    """The commit and the appends stand or fall together, although a failed job's appends usually count."""
    try:
        for key, value in appends.items():
            ctx.append(key, value)
        yield
    except BaseException:
        for key in appends:
            ctx.appended.pop(key, None)
        raise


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


def _cursor(session: Any) -> Any:
    if driver_of(session) == "psycopg":
        from psycopg import ClientCursor

        # Bind on the client: the server takes no parameters in several statements, or in `date '...'`.
        return ClientCursor(session)
    return session.cursor()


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
