"""All of a gateway's jobs: it starts them, passes workers' reports on to them, and answers questions about them.

Everything runs on one event loop, with a task for each unfinished job.
"""

import asyncio
import contextlib
import logging
import time
from collections import Counter

from powerdag_airflow.powerjob.gateway import limits, messages
from powerdag_airflow.powerjob.gateway.active_job import ActiveJob, Shared, Tasks
from powerdag_airflow.powerjob.gateway.api import JobRequest, JobStatus, Outcome, WorkerStatus
from powerdag_airflow.powerjob.gateway.calls import WorkerCalls
from powerdag_airflow.powerjob.gateway.cluster import Cluster
from powerdag_airflow.powerjob.gateway.database import Unavailable
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.rows import StoredJob
from powerdag_airflow.powerjob.gateway.store import Full, Store

log = logging.getLogger("powerdag.gateway")

_STOPPED = Outcome(result="the job was stopped")
_SHORT_JOB_SECONDS = 0.3
"""A poll that has only log lines to bring waits this long for the result, which saves a short job its second poll."""


class Dispatcher:
    def __init__(self, store: Store, cluster: Cluster, calls: WorkerCalls, news: News, timeout: float) -> None:
        self._shared = Shared(store, cluster, calls, news, timeout)
        self._store, self._cluster, self._news, self._open_logs = store, cluster, news, self._shared.open_logs
        self._active: dict[int, ActiveJob] = {}
        self._followers = Tasks()

    def open(self) -> None:
        for record in self._store.unfinished():
            self._start_following(record, self._store.order(record.id))
        for record in self._store.ended_within(limits.LATE_LOG_SECONDS):
            self._open_logs.expect(record.id, record.workers)
        self._followers.start(self._prune_forever())

    async def close(self) -> None:
        """Leave jobs running."""
        for task in self._followers:
            task.cancel()
        await asyncio.gather(*self._followers, *self._shared.requests, return_exceptions=True)
        with contextlib.suppress(Unavailable):
            await self._store.saved()

    def start(self, key: str, order: JobRequest) -> int:
        """The instance id of the job with this key, which is started if it is new. Raises Full."""
        if record := self._store.by_key(key):
            return record.id
        if order.beat and (job := self._take_up_beat(key, order)):
            return job.id
        if len(self._active) >= limits.ACTIVE_JOBS:
            raise Full(f"it already has {limits.ACTIVE_JOBS:,} unfinished jobs")
        record = self._store.add(key, order)
        self._start_following(record, order)
        return record.id

    def _take_up_beat(self, key: str, order: JobRequest) -> ActiveJob | None:
        """The job that keeps this beat already. One that has another definition is stopped."""
        for job in self._unfinished():
            if job.beat and job.needs.beat and order.beat and job.needs.beat.name == order.beat.name:
                if self._store.order(job.id) == order:
                    self._store.change_key(job.id, key)
                    job.beat.begin_shift()
                    job.asked_at = time.monotonic()
                    return job
                job.stop(Outcome(result="a later run has started the beat anew"))
        return None

    async def status(self, job_id: int, cursor: int, wait: float, *, for_log: bool) -> JobStatus:
        """Waits up to `wait` seconds for lines after `cursor`, or for the end of the job. Or of its log, `for_log`."""
        if job := self._active.get(job_id):
            job.asked_at = time.monotonic()
            if job.beat:
                self._store.forget_log(job_id, cursor)  # Or it would fill up.
            if wait and not job.ended:
                await job.pause(min(wait, _SHORT_JOB_SECONDS))
        status = self._status(job_id, cursor)
        if not wait or status.log or (status.done if for_log else status.ended):
            return status
        await self._news.wait(job_id, min(wait, self._open_logs.seconds_left(job_id)) if status.ended else wait)
        return self._status(job_id, cursor)

    def _status(self, job_id: int, cursor: int) -> JobStatus:
        lines, cursor, more = self._store.read_log(job_id, cursor)
        job = self._active.get(job_id)
        if job is None or job.ended:
            done = not more and not self._open_logs.seconds_left(job_id)
            return JobStatus(**dict(self._store.outcome(job_id)), ended=True, done=done, log=lines, cursor=cursor)
        if job.beat and (outcome := job.beat.shift_outcome(job.progress)):
            return JobStatus(**dict(outcome), ended=True, done=True, log=lines, cursor=cursor)
        has_parts = job.progress.total > 1 and not job.beat
        return JobStatus(log=lines, cursor=cursor, progress=job.progress if has_parts else None)

    def stop(self, key: str) -> None:
        """A stop can overtake the start, which must then start nothing."""
        record = self._store.by_key(key)
        if record is None:
            self._store.add_ended(key, _STOPPED)
        elif job := self._active.get(record.id):
            job.stop(_STOPPED)

    def receive_status(self, report: messages.StatusReport) -> bool:
        """Whether the report is of a job that this worker was given."""
        job = self._active.get(report.instance_id)
        known = job or self._store.by_id(report.instance_id)
        if known is None:
            return False
        is_its_worker = report.source_address in known.workers[:1]
        if is_its_worker and job and not job.ended:
            job.receive(report)
        elif not report.outcome:  # It was stopped, given up or moved while the worker could not be reached.
            self._shared.requests.start(self._shared.calls.stop(report.source_address, known.id))
        return is_its_worker

    def receive_log(self, report: messages.LogReport) -> None:
        worker, entries = report.worker_address, report.instance_log_contents
        self._store.write_log((entry.instance_id, entry.line(worker)) for entry in entries)
        jobs = [entry.instance_id for entry in entries]
        for job in {*jobs, *self._open_logs.receive_batch(worker, jobs)}:
            self._news.announce(job)

    def workers(self) -> list[WorkerStatus]:
        jobs = Counter(address for job in self._unfinished() for address in job.workers)
        return [worker.status(jobs[worker.address]) for worker in self._cluster.alive()]

    def workers_for_map_job(self, query: messages.ClusterQuery) -> list[str]:
        """The workers that a running map job may add.

        The query names no instance, so a worker must suit every running instance of that job.
        """
        apps = {worker.beat.app_name for worker in self._cluster.alive() if worker.beat.app_id == query.app_id}
        running = [job for job in self._unfinished() if job.workers]
        asking = [job for job in running if job.needs.job_id == query.job_id and job.needs.app_name in apps]
        allowed = [{worker.address for worker in self._cluster.suitable(job.needs)} for job in asking]
        addresses = sorted(set.intersection(*allowed)) if allowed else []
        for job in asking:
            job.workers += [address for address in addresses if address not in job.workers]
        return addresses

    def _unfinished(self) -> list[ActiveJob]:
        return [job for job in self._active.values() if not job.ended]

    def _start_following(self, record: StoredJob, order: JobRequest) -> None:
        job = self._active[record.id] = ActiveJob(self._shared, record, order)
        self._followers.start(self._follow(job))

    async def _follow(self, job: ActiveJob) -> None:
        try:
            await job.follow()
        except Exception as error:  # Or whoever waits for the job would wait for ever.
            log.exception("Cannot follow job %d", job.id)
            job.stop(Outcome(result=f"the gateway cannot follow the job: {error!r}"))
        if job.ended:
            del self._active[job.id]

    async def _prune_forever(self) -> None:
        with contextlib.suppress(Unavailable):
            while True:
                self._cluster.forget_silent()
                self._open_logs.forget_complete()
                self._store.measure()
                while self._store.prune():
                    await asyncio.sleep(0.05)
                await asyncio.sleep(self._shared.worker_timeout)
