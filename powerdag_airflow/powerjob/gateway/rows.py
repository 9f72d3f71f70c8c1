"""The rows of the gateway's jobs. Recent ones are read from memory, and changes are written together, at the commit.

Both are safe because one gateway has the database at a time. A statement for each read and change would be half of the
gateway's work.
"""

import json
import time
from collections.abc import Sequence
from itertools import count, islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, bindparam, delete, func, insert, select, update

from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.database import Database
from powerdag_airflow.powerjob.gateway.tables import BODIES, JOBS, LOG

_JOBS_IN_MEMORY = 2 * limits.ACTIVE_JOBS
_SMALL_CHARS = 2000
"""A longer body or log is not kept in memory."""
PAGE_LINES = 200

Line = tuple[int, str]
"""A position in the log, and the text."""


class StoredJob(NamedTuple):
    id: int
    job_key: str
    workers: tuple[str, ...] = ()
    """The one that leads the job, then those that help. Written before the request leaves, so they may not have it."""
    sent: float | None = None
    ended: float | None = None
    body_chars: int = 0
    log_chars: int = 0


# These run for every job, and building a statement takes longer than running it.
_JOB = bindparam("job_id", type_=JOBS.c.id.type)
_ALL = select(*(JOBS.c[name] for name in StoredJob._fields))
_BY_KEY, _BY_ID = _ALL.where(JOBS.c.job_key == bindparam("key")), _ALL.where(JOBS.c.id == _JOB)
_ADD_JOB, _CHANGE_JOB = insert(JOBS), update(JOBS).where(JOBS.c.id == _JOB)
_ADD_BODY, _CHANGE_BODY = insert(BODIES), update(BODIES).where(BODIES.c.job == _JOB)
_BODY = select(BODIES.c.body).where(BODIES.c.job == _JOB)
_ADD_LINE = insert(LOG)
_LINES = select(LOG.c.position, LOG.c.line).where(LOG.c.job == _JOB, LOG.c.position > bindparam("cursor"))
_PAGE = _LINES.order_by(LOG.c.position).limit(PAGE_LINES)


class Rows:
    """Its calls raise database.Unavailable."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._jobs: dict[int, StoredJob] = {}
        self._ids: dict[str, int] = {}
        self._bodies: dict[int, str] = {}
        """Those that are small, or have yet to be written."""
        self._logs: dict[int, list[Line]] = {}
        """Those that are small, of the jobs that this gateway has added."""
        # Readers hold positions, so none may be used twice, not even that of a line that has been deleted.
        self._positions = count(max(database.read(select(func.max(LOG.c.position)))[0][0] or 0, _microseconds()) + 1)
        # What has yet to be written.
        self._new: set[int] = set()
        self._changed: set[int] = set()
        self._changed_bodies: set[int] = set()
        self._lines: list[dict[str, Any]] = []

    # One job.

    def by_id(self, job: int) -> StoredJob | None:
        return self._jobs.get(job) or self._read_one(_BY_ID, job_id=job)

    def by_key(self, key: str) -> StoredJob | None:
        if key in self._ids:
            return self._jobs[self._ids[key]]
        found = self._read_one(_BY_KEY, key=key)
        return found if found and found.job_key == key else None  # It may have just got another key.

    def body(self, job: int) -> str:
        return self._bodies.get(job) or str(self._db.read(_BODY, job_id=job)[0].body)

    def add(self, job: StoredJob, body: str) -> None:
        self._new.add(job.id)
        self._logs[job.id] = []
        self.change(job, body)

    def change(self, job: StoredJob, body: str | None = None) -> None:
        if body is not None:
            job, self._bodies[job.id] = job._replace(body_chars=len(body)), body
            self._changed_bodies.add(job.id)
        self._hold(job)
        self._changed.add(job.id)
        self._db.before_commit(self._write)

    # Its log.

    def add_lines(self, job: StoredJob, lines: list[str]) -> None:
        """`job` has them counted in its `log_chars`."""
        numbered = [(next(self._positions), line) for line in lines]
        self._lines += [{"job": job.id, "position": position, "line": line} for position, line in numbered]
        if job.log_chars > _SMALL_CHARS:
            self._logs.pop(job.id, None)
        elif job.id in self._logs:
            self._logs[job.id] += numbered
        self.change(job)

    def lines(self, job: int, cursor: int) -> Sequence[Line]:
        """A page of those after `cursor`."""
        if job in self._logs:
            return [line for line in self._logs[job] if line[0] > cursor][:PAGE_LINES]
        self._write()
        return self._db.read(_PAGE, job_id=job, cursor=cursor)

    def delete_lines(self, job: int, cursor: int) -> int:
        self._write()
        self._logs.pop(job, None)
        return self._db.write(delete(LOG).where(LOG.c.job == job, LOG.c.position <= cursor))

    # All jobs.

    def where(self, condition: ColumnElement[bool], most: int | None = None) -> list[StoredJob]:
        """Those that ended first come first, and otherwise the oldest."""
        self._write()
        return list(map(_job_in, self._db.read(_ALL.where(condition).order_by(JOBS.c.ended, JOBS.c.id).limit(most))))

    def delete(self, jobs: list[int]) -> None:
        self._write()
        self._db.write(delete(JOBS).where(JOBS.c.id.in_(jobs)))
        for job in jobs:
            self._let_go(job)

    def chars(self) -> int:
        self._write()
        return int(self._db.read(select(func.sum(JOBS.c.body_chars + JOBS.c.log_chars)))[0][0] or 0)

    def newest_id(self) -> int:
        self._write()
        return self._db.read(select(func.max(JOBS.c.id)))[0][0] or 0

    def _read_one(self, query: Executable, **values: Any) -> StoredJob | None:
        for job in map(_job_in, self._db.read(query, **values)):
            return self._jobs.get(job.id, job)
        return None

    def _hold(self, job: StoredJob) -> None:
        if before := self._jobs.get(job.id):
            del self._ids[before.job_key]
        self._jobs[job.id], self._ids[job.job_key] = job, job.id

    def _let_go(self, job: int) -> None:
        self._bodies.pop(job, None)
        self._logs.pop(job, None)
        if held := self._jobs.pop(job, None):
            del self._ids[held.job_key]

    def _write(self) -> None:
        new, jobs, bodies = self._new, self._jobs, self._bodies
        batches: dict[Executable, list[dict[str, Any]]] = {
            _CHANGE_JOB: [_columns(jobs[job]) | {"job_id": job} for job in self._changed - new],
            _CHANGE_BODY: [{"job_id": job, "body": bodies[job]} for job in self._changed_bodies - new],
            _ADD_JOB: [_columns(jobs[job]) | {"id": job} for job in new],
            _ADD_BODY: [{"job": job, "body": bodies[job]} for job in new],
            _ADD_LINE: self._lines,
        }
        for statement, rows in batches.items():
            if rows:
                self._db.write(statement, rows)
        for job in self._changed_bodies:
            if len(bodies[job]) > _SMALL_CHARS:
                del bodies[job]
        for written in (new, self._changed, self._changed_bodies, self._lines):
            written.clear()
        if len(jobs) > _JOBS_IN_MEMORY:
            for job in list(islice(jobs, len(jobs) // 4)):
                self._let_go(job)


def _job_in(row: Sequence[Any]) -> StoredJob:
    job = StoredJob(*row)
    return job._replace(workers=tuple(json.loads(row[2])))


def _columns(job: StoredJob) -> dict[str, Any]:
    """All but the id."""
    columns = job._asdict() | {"workers": json.dumps(job.workers)}
    del columns["id"]
    return columns


def _microseconds() -> int:
    return time.time_ns() // 1000
