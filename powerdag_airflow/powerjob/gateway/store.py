"""What survives a restart, or passes to a standby: each job's state and log, within the gateway's limits."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.limits import MIB
from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import JobRequest, Outcome
from powerdag_airflow.powerjob.gateway.database import Database
from powerdag_airflow.powerjob.gateway.rows import PAGE_LINES, Rows, StoredJob
from powerdag_airflow.powerjob.gateway.tables import JOBS

_ROW_CHARS = 32  # What a log line costs besides its text.
_FORGOTTEN_AT_ONCE = 20


class Full(PowerDagError):
    """The gateway has no room for this job."""


class Store:
    """Its calls raise database.Unavailable."""

    def __init__(self, database: Database) -> None:
        """The caller has taken the database."""
        self._db, self._rows = database, Rows(database)
        self._newest_id = self._rows.newest_id()
        self._size = self._rows.chars()
        """The characters held. It is counted again now and then, and runs high in between."""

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
        job_id = order.instance_id if order.instance_id and not self.by_id(order.instance_id) else self._new_id()
        job = StoredJob(job_id, key)
        self._rows.add(job, body)
        self._size += len(body)
        return job

    def add_ended(self, key: str, outcome: Outcome) -> None:
        self._rows.add(StoredJob(self._new_id(), key, ended=time.time()), outcome.model_dump_json())

    def change_key(self, job_id: int, key: str) -> None:
        if job := self._unfinished(job_id):
            self._rows.change(job._replace(job_key=key))

    def by_key(self, key: str) -> StoredJob | None:
        return self._rows.by_key(key)

    def by_id(self, job_id: int) -> StoredJob | None:
        return self._rows.by_id(job_id)

    def unfinished(self) -> list[StoredJob]:
        return self._rows.where(JOBS.c.ended.is_(None))

    def ended_within(self, seconds: float) -> list[StoredJob]:
        return self._rows.where(JOBS.c.ended > time.time() - seconds)

    def order(self, job_id: int) -> JobRequest:
        """Of a job that has not ended."""
        return JobRequest.model_validate_json(self._rows.body(job_id))

    def outcome(self, job_id: int) -> Outcome:
        """Of a job that has ended."""
        return Outcome.model_validate_json(self._rows.body(job_id))

    def assign(self, job_id: int, workers: Sequence[str]) -> None:
        """Record that the job is sent to these workers. An empty list records that no worker has it."""
        if job := self._unfinished(job_id):
            self._rows.change(job._replace(workers=tuple(workers), sent=time.time()))

    def end(self, job_id: int, outcome: Outcome) -> None:
        """The first outcome of a job is the one that counts."""
        body = outcome.model_dump_json()
        if problem := self._why_too_large(body):
            body = Outcome(result=f"the job has ended, but its outcome {problem}").model_dump_json()
        if job := self._unfinished(job_id):
            self._rows.change(job._replace(ended=time.time()), body)
            self._size += len(body)

    def write_log(self, lines: Iterable[tuple[int, str]]) -> None:
        """Add lines, each with its job. Lines of unknown jobs are dropped."""
        by_job = defaultdict(list)
        for job_id, line in lines:
            by_job[job_id].append(line)
        for job_id, its_lines in by_job.items():
            if (job := self.by_id(job_id)) and job.log_chars <= limits.LOG_CHARS:
                self._add_lines(job, its_lines)

    def read_log(self, job_id: int, cursor: int) -> tuple[list[str], int, bool]:
        """A page of lines after `cursor`, the next cursor, and whether more lines may follow."""
        rows = self._rows.lines(job_id, cursor)
        lines: list[str] = []
        chars = 0
        for position, line in rows:
            if chars >= limits.LOG_PAGE_CHARS:
                return lines, cursor, True
            lines.append(line)
            chars += len(line)
            cursor = position
        return lines, cursor, len(rows) == PAGE_LINES

    def forget_log(self, job_id: int, cursor: int) -> None:
        """Up to `cursor`. The job's log then has its whole room again."""
        if self._rows.delete_lines(job_id, cursor) and (job := self.by_id(job_id)):
            self._rows.change(job._replace(log_chars=0))

    def prune(self) -> int:
        """Forget a few old jobs, and return how many. Only a few, since this blocks the event loop."""
        keep = limits.CROWDED_KEEP_SECONDS if self._size > limits.CROWDED_BYTES else limits.KEEP_SECONDS
        old = self._rows.where(JOBS.c.ended < time.time() - keep, _FORGOTTEN_AT_ONCE)
        self._size -= sum(job.body_chars + job.log_chars for job in old)
        self._rows.delete([job.id for job in old])
        return len(old)

    def measure(self) -> None:
        self._size = self._rows.chars()

    def _unfinished(self, job_id: int) -> StoredJob | None:
        job = self.by_id(job_id)
        return job if job and job.ended is None else None

    def _new_id(self) -> int:
        """Ids grow with time as PowerJob's do. The random part keeps them from repeating if the state is lost."""
        self._newest_id = max(self._newest_id, time.time_ns() // 1_000_000 << 21) + 1 + secrets.randbits(20)
        return self._newest_id

    def _add_lines(self, job: StoredJob, lines: list[str]) -> None:
        kept, used = [], job.log_chars
        for line in lines:
            if len(line) > limits.LOG_LINE_CHARS:
                line = line[: limits.LOG_LINE_CHARS] + "... (cut by the gateway)"
            used += len(line) + _ROW_CHARS
            if used > limits.LOG_CHARS or self._size > limits.FULL_BYTES:
                kept.append("The gateway has no room for more of this job's log; the rest is dropped")
                used = limits.LOG_CHARS + 1
                break
            kept.append(line.replace("\0", "\ufffd"))  # Postgres cannot store that character.
        self._rows.add_lines(job._replace(log_chars=used), kept)
        self._size += sum(map(len, kept))

    def _why_too_large(self, body: str) -> str | None:
        too_large = len(body.encode()) > self._db.largest_value
        return "is too large for the gateway's database; raise MySQL's max_allowed_packet" if too_large else None
