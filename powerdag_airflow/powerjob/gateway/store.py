"""What survives a restart, or passes to a standby: each job's state and log."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Executable, bindparam, delete, func, insert, select, update

from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.limits import MIB
from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import JobRequest, Outcome
from powerdag_airflow.powerjob.gateway.database import Database
from powerdag_airflow.powerjob.gateway.tables import BODIES, JOBS, LOG

_ROW_CHARS = 32  # What a log line costs besides its text.
_PAGE_LINES = 200
_FORGOTTEN_AT_ONCE = 20
_CHARS = JOBS.c.body_chars + JOBS.c.log_chars

# These run for every job, and building a statement takes longer than running it.
_JOB = bindparam("job_id", type_=JOBS.c.id.type)
_RECORDS = select(JOBS.c.id, JOBS.c.workers, JOBS.c.sent)
_BY_KEY, _BY_ID = _RECORDS.where(JOBS.c.job_key == bindparam("key")), _RECORDS.where(JOBS.c.id == _JOB)
_ADD_JOB, _ADD_BODY, _ADD_LINES = insert(JOBS), insert(BODIES), insert(LOG)
_CHANGE_JOB = update(JOBS).where(JOBS.c.id == _JOB)
_CHANGE_UNFINISHED = _CHANGE_JOB.where(JOBS.c.ended.is_(None))
_BODY, _CHANGE_BODY = select(BODIES.c.body).where(BODIES.c.job == _JOB), update(BODIES).where(BODIES.c.job == _JOB)
_LOG_CHARS = select(JOBS.c.log_chars).where(JOBS.c.id == _JOB)
_LINES = select(LOG.c.position, LOG.c.line).where(LOG.c.job == _JOB, LOG.c.position > bindparam("cursor"))
_PAGE = _LINES.order_by(LOG.c.position).limit(_PAGE_LINES)


class Full(PowerDagError):
    """The gateway has no room for this job."""


@dataclass(frozen=True)
class StoredJob:
    id: int
    workers: list[str]
    """The one that leads the job, then those that help. Written before the request leaves, so they may not have it."""
    sent: float | None = None


class Store:
    """Its calls raise database.Unavailable."""

    def __init__(self, database: Database) -> None:
        """The caller has taken the database."""
        self._db = database
        self._newest_id: int = database.read(select(func.max(JOBS.c.id)))[0][0] or 0
        self._size = 0
        """The characters held. It is counted again now and then, and runs high in between."""
        self.measure()

    async def saved(self) -> None:
        """To be awaited before anyone outside hears of a change, or a worker acts on it."""
        await self._db.saved()

    def add(self, key: str, order: JobRequest) -> StoredJob:
        """Raises Full."""
        body = order.model_dump_json()
        if self._size > limits.FULL_BYTES:
            raise Full(f"its state has reached {limits.FULL_BYTES // MIB:,} MiB")
        if problem := self._why_too_large(body):
            raise Full(f"the job {problem}")
        job = order.instance_id if order.instance_id and not self.by_id(order.instance_id) else self._new_id()
        self._insert(job, key, body, ended=None)
        return StoredJob(job, [])

    def add_ended(self, key: str, outcome: Outcome) -> None:
        self._insert(self._new_id(), key, outcome.model_dump_json(), ended=time.time())

    def _insert(self, job: int, key: str, body: str, ended: float | None) -> None:
        row = {"id": job, "job_key": key, "workers": "[]", "ended": ended, "body_chars": len(body), "log_chars": 0}
        self._db.write(_ADD_JOB, row)
        self._db.write(_ADD_BODY, {"job": job, "body": body})
        self._size += len(body)

    def change_key(self, job: int, key: str) -> None:
        self._db.write(_CHANGE_JOB, {"job_id": job, "job_key": key})

    def by_key(self, key: str) -> StoredJob | None:
        return next(iter(self._records(_BY_KEY, key=key)), None)

    def by_id(self, job: int) -> StoredJob | None:
        return next(iter(self._records(_BY_ID, job_id=job)), None)

    def unfinished(self) -> list[StoredJob]:
        return self._records(_RECORDS.where(JOBS.c.ended.is_(None)).order_by(JOBS.c.id))

    def ended_within(self, seconds: float) -> list[StoredJob]:
        return self._records(_RECORDS.where(JOBS.c.ended > time.time() - seconds))

    def order(self, job: int) -> JobRequest:
        """Of a job that has not ended."""
        return JobRequest.model_validate_json(self._db.read(_BODY, job_id=job)[0].body)

    def outcome(self, job: int) -> Outcome:
        """Of a job that has ended."""
        return Outcome.model_validate_json(self._db.read(_BODY, job_id=job)[0].body)

    def assign(self, job: int, workers: list[str]) -> None:
        """Record that the job is sent to these workers. An empty list records that no worker has it."""
        self._db.write(_CHANGE_UNFINISHED, {"job_id": job, "workers": json.dumps(workers), "sent": time.time()})

    def end(self, job: int, outcome: Outcome) -> None:
        """The first outcome of a job is the one that counts."""
        body = outcome.model_dump_json()
        if problem := self._why_too_large(body):
            body = Outcome(result=f"the job has ended, but its outcome {problem}").model_dump_json()
        if self._db.write(_CHANGE_UNFINISHED, {"job_id": job, "ended": time.time(), "body_chars": len(body)}):
            self._db.write(_CHANGE_BODY, {"job_id": job, "body": body})
            self._size += len(body)

    def write_log(self, lines: Iterable[tuple[int, str]]) -> None:
        """Add lines, each with its job. Lines of unknown jobs are dropped."""
        by_job = defaultdict(list)
        for job, line in lines:
            by_job[job].append(line)
        for job, its_lines in by_job.items():
            for (used,) in self._db.read(_LOG_CHARS, job_id=job):
                if used <= limits.LOG_CHARS:
                    self._add_lines(job, its_lines, used)

    def read_log(self, job: int, cursor: int) -> tuple[list[str], int, bool]:
        """A page of lines after `cursor`, the next cursor, and whether more lines may follow."""
        rows = self._db.read(_PAGE, job_id=job, cursor=cursor)
        lines: list[str] = []
        chars = 0
        for position, line in rows:
            if chars >= limits.LOG_PAGE_CHARS:
                return lines, cursor, True
            lines.append(line)
            chars += len(line)
            cursor = position
        return lines, cursor, len(rows) == _PAGE_LINES

    def forget_log(self, job: int, cursor: int) -> None:
        """Up to `cursor`. The job's log then has its whole room again."""
        if self._db.write(delete(LOG).where(LOG.c.job == job, LOG.c.position <= cursor)):
            self._db.write(_CHANGE_JOB, {"job_id": job, "log_chars": 0})

    def prune(self) -> int:
        """Forget a few old jobs, and return how many. Only a few, since this blocks the event loop."""
        keep = limits.CROWDED_KEEP_SECONDS if self._size > limits.CROWDED_BYTES else limits.KEEP_SECONDS
        old = select(JOBS.c.id, _CHARS).where(JOBS.c.ended < time.time() - keep)
        rows = self._db.read(old.order_by(JOBS.c.ended).limit(_FORGOTTEN_AT_ONCE))
        self._size -= sum(chars for _, chars in rows)
        return self._db.write(delete(JOBS).where(JOBS.c.id.in_([job for job, _ in rows])))

    def measure(self) -> None:
        self._size = int(self._db.read(select(func.sum(_CHARS)))[0][0] or 0)

    def _new_id(self) -> int:
        """Ids grow with time as PowerJob's do. The random part keeps them from repeating if the state is lost."""
        self._newest_id = max(self._newest_id, time.time_ns() // 1_000_000 << 21) + 1 + secrets.randbits(20)
        return self._newest_id

    def _add_lines(self, job: int, lines: list[str], used: int) -> None:
        rows = []
        for line in lines:
            if len(line) > limits.LOG_LINE_CHARS:
                line = line[: limits.LOG_LINE_CHARS] + "... (cut by the gateway)"
            used += len(line) + _ROW_CHARS
            if used > limits.LOG_CHARS or self._size > limits.FULL_BYTES:
                rows.append("The gateway has no room for more of this job's log; the rest is dropped")
                used = limits.LOG_CHARS + 1
                break
            rows.append(line.replace("\0", "\ufffd"))  # Postgres cannot store that character.
        self._db.write(_ADD_LINES, [{"job": job, "line": line} for line in rows])
        self._db.write(_CHANGE_JOB, {"job_id": job, "log_chars": used})
        self._size += sum(map(len, rows))

    def _why_too_large(self, body: str) -> str | None:
        too_large = len(body.encode()) > self._db.largest_value
        return "is too large for the gateway's database; raise MySQL's max_allowed_packet" if too_large else None

    def _records(self, query: Executable, **values: Any) -> list[StoredJob]:
        return [StoredJob(job, json.loads(workers), sent) for job, workers, sent in self._db.read(query, **values)]
