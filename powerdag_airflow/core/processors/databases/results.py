"""Reads what the statements of a SQL job give, for its log and for "append"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from powerdag_airflow.core.errors import JobFailed

LOGGED_ROWS = 1000
APPENDED_ROWS = 100_000


@dataclass
class Result:
    """The result of the last statement that selects. If none does, `row_count` is what the last statement changed."""

    columns: list[str] = field(default_factory=list)
    rows: Sequence[Sequence[object]] = ()
    row_count: int | None = None
    counts: list[int] = field(default_factory=list)
    """The rows that each statement selected or changed, where the driver tells."""

    def as_json(self) -> dict[str, Any]:
        if len(self.rows) > APPENDED_ROWS:
            raise JobFailed(f'"append" reads at most {APPENDED_ROWS:,} rows; count or filter them in the SQL')
        rows = [dict(zip(self.columns, map(_json_value, row), strict=True)) for row in self.rows]
        return {"rows": rows, "rowCount": self.row_count}


def driver_of(session_or_cursor: object) -> str:
    return type(session_or_cursor).__module__.partition(".")[0]


def read(cursor: Any, log: Callable[[str], None] | None, keep_rows: bool) -> Result:
    """Go through every result: MySQL reports the error of a later statement only when its turn comes."""
    if keep_rows and driver_of(cursor) == "psycopg2" and not cursor.description:
        _refuse_lost_rows(cursor.query.decode(errors="replace"))
    result, index = Result(), 0
    most = APPENDED_ROWS if keep_rows else LOGGED_ROWS
    while True:
        if cursor.description and (log or keep_rows):
            rows = [list(row.values()) if isinstance(row, dict) else row for row in cursor.fetchmany(most + 1)]
            result = Result([column[0] for column in cursor.description], rows, len(rows), result.counts)
            if log:
                _log_rows(result, f"[Result-{index}]", log)
        elif cursor.rowcount >= 0:
            if not result.columns:  # In MySQL, a count follows the rows of a procedure.
                result.row_count = cursor.rowcount
            if log:
                log(f"[Result-{index}] update count: {cursor.rowcount}")
        while driver_of(cursor) == "mysql" and cursor.description and cursor.fetchmany(LOGGED_ROWS):
            pass  # mysql.connector does not go on while rows are unread.
        if cursor.rowcount >= 0:
            result.counts.append(cursor.rowcount)
        index += 1
        # psycopg2 has nextset, but it always raises.
        if driver_of(cursor) == "psycopg2" or not hasattr(cursor, "nextset") or not cursor.nextset():
            return result


def _refuse_lost_rows(sql: str) -> None:
    """psycopg2 keeps only the last statement's result, so an earlier one's rows would pass for no rows."""
    from sqlparse import parse

    statements: Sequence[Any] = parse(sql)
    for statement in statements:
        returns = any(token.is_keyword and token.normalized == "RETURNING" for token in statement.flatten())
        if returns or statement.get_type() == "SELECT":
            raise JobFailed(
                'with the psycopg2 driver, "append" can read only the last statement; '
                "put the one that selects last, or install psycopg 3"
            )


def _log_rows(result: Result, label: str, log: Callable[[str], None]) -> None:
    log(f"{label} [Columns] " + "|".join(result.columns))
    for number, row in enumerate(result.rows[:LOGGED_ROWS]):
        log(f"{label} [Row-{number}] " + "|".join("-" if cell is None else str(cell) for cell in row))
    if len(result.rows) > LOGGED_ROWS:
        log(f"{label} further rows are not shown")


def _json_value(cell: object) -> object:
    """A decimal becomes a number, so that JMESPath can compare and add it, unless that would lose digits."""
    if isinstance(cell, Decimal) and cell.is_finite():
        if cell == cell.to_integral_value():
            return int(cell)
        return float(cell) if Decimal(repr(float(cell))) == cell else format(cell, "f")
    return to_jsonable_python(bytes(cell) if isinstance(cell, memoryview) else cell, bytes_mode="hex", fallback=str)
