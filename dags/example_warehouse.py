"""The jobs of example_nightly_load.json. Each replaces its own day's rows, so any day can be run again."""

import csv
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from powerdag_airflow import JobContext, JobFailed

TABLES = """
create table if not exists sales (day text, region text, amount integer);
create table if not exists totals (day text, region text, amount integer, published integer, primary key (day, region));
"""


def folder_of(context: Mapping[str, str]) -> Path:
    folder = Path(context["folder"]).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def file_of(context: Mapping[str, str]) -> Path:
    return folder_of(context) / f"sales-{context['day']}.csv"


@contextmanager
def warehouse(ctx: JobContext) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder_of(ctx.workflow_context) / "warehouse.db", timeout=60)) as database, database:
        database.executescript(TABLES)
        yield database


def deliver(ctx: JobContext) -> None:
    """Stands in for the system that sends the file."""
    path, amount = file_of(ctx.workflow_context), int(ctx.workflow_context["day"][-2:])
    if not path.exists():
        path.with_suffix(".part").write_text(f"eu,{amount}\neu,10\nus,{amount * 2}\n")
        path.with_suffix(".part").rename(path)


def has_arrived(workflow_context: Mapping[str, str]) -> bool:
    return file_of(workflow_context).exists()


def load(ctx: JobContext) -> None:
    day = ctx.workflow_context["day"]
    rows = [(day, *row) for row in csv.reader(file_of(ctx.workflow_context).read_text().splitlines())]
    with warehouse(ctx) as database:
        database.execute("delete from sales where day = ?", [day])
        database.execute("delete from totals where day = ?", [day])
        database.executemany("insert into sales values (?, ?, ?)", rows)
    ctx.append("rows", len(rows))
    ctx.append("regions", sorted({row[1] for row in rows}))


def add_up(ctx: JobContext) -> int:
    key = ctx.workflow_context["day"], ctx.workflow_context["region"]
    with warehouse(ctx) as database:
        [total] = database.execute("select sum(amount) from sales where day = ? and region = ?", key).fetchone()
        database.execute("replace into totals values (?, ?, ?, 0)", [*key, total])
    return int(total)


def publish(ctx: JobContext) -> None:
    with warehouse(ctx) as database:
        database.execute("update totals set published = 1 where day = ?", [ctx.workflow_context["day"]])


def refuse(ctx: JobContext) -> None:
    raise JobFailed(f"the file for {ctx.workflow_context['day']} has no rows")


def clean_up(ctx: JobContext) -> None:
    file_of(ctx.workflow_context).unlink(missing_ok=True)
