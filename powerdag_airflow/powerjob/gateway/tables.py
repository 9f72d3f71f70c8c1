"""The tables of the gateway's state, and how an older state is brought up to them."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    delete,
    insert,
    inspect,
    select,
)
from sqlalchemy.dialects.mysql import LONGTEXT

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob.gateway import limits

FORMAT = 3
"""Formats 1 and 2 exist only in SQLite, with tables of other names."""

_METADATA = MetaData()
_ID = BigInteger().with_variant(Integer, "sqlite")
_TEXT = Text().with_variant(LONGTEXT, "mysql")


def _table(name: str, *columns: Column[Any], **options: Any) -> Table:
    """With a prefix, so that the state can share a database with Airflow."""
    options |= {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
    return Table(f"powerdag_gateway_{name}", _METADATA, *columns, **options)


FORMATS = _table("format", Column("number", Integer, primary_key=True, autoincrement=False))
JOBS = _table(
    "jobs",
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("job_key", String(limits.KEY_CHARS), nullable=False, unique=True),
    Column("workers", _TEXT, nullable=False),
    Column("sent", Double),
    Column("ended", Double, index=True),
    Column("body_chars", Integer, nullable=False),
    Column("log_chars", Integer, nullable=False),
)
# A job's order until it ends, and then its outcome. They are apart since SQLite rewrites a row to change a part of it.
BODIES = _table(
    "bodies",
    Column("job", _ID, ForeignKey(JOBS.c.id, ondelete="CASCADE"), primary_key=True),
    Column("body", _TEXT, nullable=False),
)
LOG = _table(
    "log",
    Column("position", _ID, primary_key=True),
    Column("job", _ID, ForeignKey(JOBS.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("line", _TEXT, nullable=False),
)

_FROM_FORMATS_1_AND_2 = (
    "CREATE TEMP VIEW bodies AS SELECT job, body FROM outcomes "
    "UNION ALL SELECT job, body FROM orders WHERE job NOT IN (SELECT job FROM outcomes)",
    f"INSERT INTO {JOBS} SELECT id, key, workers, NULL, ended, length(body), log_chars "
    "FROM jobs JOIN bodies ON job = id",
    f"INSERT INTO {BODIES} SELECT job, body FROM bodies",
    f"INSERT INTO {LOG} SELECT position, job, line FROM log",
    "DROP VIEW bodies",
    *(f"DROP TABLE {name}" for name in ("log", "orders", "outcomes", "jobs")),
)


def bring_up_to_date(database: Connection) -> None:
    """Raises BadInput, and changes nothing, if the state is of a later format."""
    present = inspect(database).get_table_names()
    if FORMATS.name in present and (database.scalar(select(FORMATS.c.number)) or 0) > FORMAT:
        raise BadInput("a newer version of powerdag has written it")
    _METADATA.create_all(database)
    database.execute(delete(FORMATS))  # The first write, with which SQLite's driver begins the transaction.
    database.execute(insert(FORMATS).values(number=FORMAT))
    if database.dialect.name == "sqlite" and {"jobs", "orders", "outcomes", "log"} <= set(present):
        for statement in _FROM_FORMATS_1_AND_2:
            database.exec_driver_sql(statement)
