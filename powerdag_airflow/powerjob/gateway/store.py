"""What survives a restart: each job's state and log, in one SQLite file that one gateway holds at a time."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import JobRequest, Outcome

FORMAT = 2
"""Kept as SQLite's user_version, which format 1 left at 0. Format 2 adds standalone jobs to the orders."""

_SCHEMA = f"""
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 16777216;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    phase TEXT NOT NULL,
    workers TEXT NOT NULL DEFAULT '[]',
    log_chars INTEGER NOT NULL DEFAULT 0,
    ended REAL
);
CREATE INDEX IF NOT EXISTS jobs_by_end ON jobs (ended);
-- Large values are kept apart, since SQLite rewrites a whole row to change a part of it.
CREATE TABLE IF NOT EXISTS orders (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outcomes (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS log (
    position INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    line TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS log_by_job ON log (job);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_RECORDS = "SELECT id, phase, workers FROM jobs"
_ROW_CHARS = 32  # What a log line costs besides its text.


class Phase(Enum):
    WAITING = "waiting"
    """No worker has it."""
    SENT = "sent"
    """A worker may have it. Written before the request leaves, so that no restart sends it again."""
    ENDED = "ended"


@dataclass(frozen=True)
class StoredJob:
    id: int
    phase: Phase
    workers: list[str]
    """The one that leads the job, then those that help."""


class Store:
    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # Job parameters may hold secrets.
            self._db = sqlite3.connect(path, timeout=2)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise sqlite3.DatabaseError("a newer version of powerdag has written it")
            self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            hint = "; another gateway is using it" if "locked" in str(error) else ""
            raise BadInput(f"cannot keep the gateway's state in {path}: {error}{hint}") from None

    def close(self) -> None:
        self._db.close()

    def add(self, key: str, order: JobRequest) -> StoredJob:
        # Ids grow with time as PowerJob's do. The random part keeps them from repeating if the file is lost.
        newest = self._db.execute("SELECT coalesce(max(id), 0) FROM jobs").fetchone()[0]
        job = max(newest, time.time_ns() // 1_000_000 << 21) + 1 + secrets.randbits(20)
        with self._db:
            self._db.execute("INSERT INTO jobs (id, key, phase) VALUES (?, ?, ?)", (job, key, Phase.WAITING.value))
            self._db.execute("INSERT INTO orders VALUES (?, ?)", (job, order.model_dump_json()))
        return StoredJob(job, Phase.WAITING, [])

    def by_key(self, key: str) -> StoredJob | None:
        return next(iter(self._records("key = ?", key)), None)

    def by_id(self, job: int) -> StoredJob | None:
        return next(iter(self._records("id = ?", job)), None)

    def unfinished(self) -> list[StoredJob]:
        return self._records("ended IS NULL ORDER BY id")

    def ended_within(self, seconds: float) -> list[StoredJob]:
        return self._records("ended > ?", time.time() - seconds)

    def order(self, job: int) -> JobRequest:
        return JobRequest.model_validate_json(self._body("orders", job))

    def assign(self, job: int, workers: list[str]) -> None:
        """Record that the job is sent to these workers. An empty list records that no worker got it."""
        phase = Phase.SENT if workers else Phase.WAITING
        with self._db:
            self._db.execute(
                "UPDATE jobs SET phase = ?, workers = ? WHERE id = ? AND ended IS NULL",
                (phase.value, json.dumps(workers), job),
            )

    def end(self, job: int, succeeded: bool, result: str, appended: Mapping[str, str]) -> None:
        """The first outcome of a job is the one that counts."""
        outcome = Outcome(succeeded=succeeded, result=result, appended=dict(appended))
        with self._db:
            self._db.execute(
                "UPDATE jobs SET phase = ?, ended = ? WHERE id = ? AND ended IS NULL",
                (Phase.ENDED.value, time.time(), job),
            )
            self._db.execute("INSERT OR IGNORE INTO outcomes VALUES (?, ?)", (job, outcome.model_dump_json()))
            self._db.execute("DELETE FROM orders WHERE job = ?", (job,))

    def outcome(self, job: int) -> Outcome:
        return Outcome.model_validate_json(self._body("outcomes", job))

    def write_log(self, lines: Iterable[tuple[int, str]]) -> None:
        """Add lines, each with its job. Lines of unknown jobs are dropped."""
        full = self.size() > limits.FULL_BYTES
        with self._db:
            for job, line in lines:
                row = self._db.execute("SELECT log_chars FROM jobs WHERE id = ?", (job,)).fetchone()
                if row is None or row[0] > limits.LOG_CHARS:
                    continue
                if len(line) > limits.LOG_LINE_CHARS:
                    line = line[: limits.LOG_LINE_CHARS] + "... (cut by the gateway)"
                used = limits.LOG_CHARS + 1 if full else row[0] + len(line) + _ROW_CHARS
                if used > limits.LOG_CHARS:
                    line = "The gateway has no room for more of this job's log; the rest is dropped"
                self._db.execute("INSERT INTO log (job, line) VALUES (?, ?)", (job, line))
                self._db.execute("UPDATE jobs SET log_chars = ? WHERE id = ?", (used, job))

    def read_log(self, job: int, cursor: int) -> tuple[list[str], int, bool]:
        """A page of lines after `cursor`, the next cursor, and whether more lines follow."""
        lines: list[str] = []
        chars = 0
        query = "SELECT position, line FROM log WHERE job = ? AND position > ? ORDER BY position"
        for position, line in self._db.execute(query, (job, cursor)):
            if chars >= limits.LOG_PAGE_CHARS:
                return lines, cursor, True
            lines.append(line)
            chars += len(line)
            cursor = position
        return lines, cursor, False

    def prune(self) -> int:
        """Forget a few old jobs, and return how many. Only a few, since this blocks the event loop."""
        keep = limits.CROWDED_KEEP_SECONDS if self.size() > limits.CROWDED_BYTES else limits.KEEP_SECONDS
        with self._db:
            oldest = "SELECT id FROM jobs WHERE ended < ? ORDER BY ended LIMIT 20"
            return self._db.execute(f"DELETE FROM jobs WHERE id IN ({oldest})", (time.time() - keep,)).rowcount

    def size(self) -> int:
        """Bytes in use. SQLite fills freed pages before it lets the file grow."""
        pages, free, page_size = (
            int(self._db.execute(f"PRAGMA {name}").fetchone()[0])
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * page_size

    def _records(self, condition: str, *values: object) -> list[StoredJob]:
        rows = self._db.execute(f"{_RECORDS} WHERE {condition}", values)
        return [StoredJob(job, Phase(phase), json.loads(workers)) for job, phase, workers in rows]

    def _body(self, table: str, job: int) -> str:
        return str(self._db.execute(f"SELECT body FROM {table} WHERE job = ?", (job,)).fetchone()[0])
