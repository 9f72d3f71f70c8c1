"""A job's life in the gateway: find it workers, send it at most once, and watch it until it ends.

Everything runs on one event loop, with a task for each unfinished job. A job is sent a second time only when the first
surely did not start. Where that cannot be known it fails, and retrying is left to the workflow.
"""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.limits import MIB
from powerdag_airflow.core.model.fields import ExecuteType
from powerdag_airflow.powerjob.gateway import limits, messages
from powerdag_airflow.powerjob.gateway.api import JobRequest, JobStatus, WorkerStatus
from powerdag_airflow.powerjob.gateway.calls import NoAnswer, NotSent, Rejected, WorkerCalls
from powerdag_airflow.powerjob.gateway.cluster import Cluster, Worker
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.open_logs import OpenLogs
from powerdag_airflow.powerjob.gateway.store import Store, StoredJob

log = logging.getLogger("powerdag.gateway")

# A worker holds an undelivered result for longer than this, even at its shortest reporting period.
_RESULT_HELD_SECONDS = 4.0


class Full(PowerDagError):
    """The gateway takes no more jobs for now."""


@dataclass
class _ActiveJob:
    """A job that is being followed."""

    id: int
    needs: JobRequest
    """The request without its context and parameters, which are large and stay in the store."""
    workers: list[str]
    last_report_at: float = field(default_factory=time.monotonic)
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def ended(self) -> bool:
        return self.over.is_set()

    async def pause(self, seconds: float) -> None:
        """Sleep, and wake early if the job ends."""
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self.over.wait(), seconds)


class Dispatcher:
    def __init__(self, store: Store, cluster: Cluster, calls: WorkerCalls, news: News, timeout: float) -> None:
        self._store = store
        self._cluster = cluster
        self._calls = calls
        self._news = news
        self._timeout = timeout
        self._open_logs = OpenLogs()
        # Until this time, a gateway that has just started may not have heard from every worker.
        self._workers_known_at = time.monotonic() + timeout / 2
        self._live: dict[int, _ActiveJob] = {}
        self._followers: set[asyncio.Task[None]] = set()
        self._requests: set[asyncio.Task[None]] = set()

    def open(self) -> None:
        for record in self._store.unfinished():
            self._start_following(record, self._store.order(record.id))
        for record in self._store.ended_within(limits.LATE_LOG_SECONDS):
            self._open_logs.expect(record.id, record.workers)
        _spawn(self._followers, self._prune_forever())

    async def close(self) -> None:
        """Leave jobs running. Wait for requests under way, so that we know which jobs were sent."""
        for task in self._followers:
            task.cancel()
        await asyncio.gather(*self._followers, *self._requests, return_exceptions=True)

    def start(self, key: str, order: JobRequest) -> int:
        """The instance id of the job with this key, which is started if it is new. Raises Full."""
        record = self._store.by_key(key)
        if record is None:
            if len(self._live) >= limits.ACTIVE_JOBS:
                raise Full(f"it already has {limits.ACTIVE_JOBS:,} unfinished jobs")
            if self._store.size() > limits.FULL_BYTES:
                raise Full(f"its state has reached {limits.FULL_BYTES // MIB:,} MiB")
            record = self._store.add(key, order)
            self._start_following(record, order)
        return record.id

    async def status(self, job: int, cursor: int, wait: float, *, for_log: bool) -> JobStatus:
        """Waits up to `wait` seconds for lines after `cursor`, or for the end of the job. Or of its log, `for_log`."""
        status = self._status(job, cursor)
        if not wait or status.log or (status.done if for_log else status.ended):
            return status
        await self._news.wait(job, min(wait, self._open_logs.seconds_left(job)) if status.ended else wait)
        return self._status(job, cursor)

    def _status(self, job: int, cursor: int) -> JobStatus:
        lines, cursor, more = self._store.read_log(job, cursor)
        if job in self._live and not self._live[job].ended:
            return JobStatus(log=lines, cursor=cursor)
        done = not more and not self._open_logs.seconds_left(job)
        return JobStatus(**dict(self._store.outcome(job)), ended=True, done=done, log=lines, cursor=cursor)

    def stop(self, record: StoredJob) -> None:
        if live := self._live.get(record.id):
            self._abandon(live, "the job was stopped")

    def receive_status(self, report: messages.StatusReport) -> bool:
        """Whether the report is of a job that this worker was given."""
        record = self._store.by_id(report.instance_id)
        if record is None or record.workers[:1] != [report.source_address]:
            return False
        live = self._live.get(record.id)
        finished = report.instance_status in (messages.SUCCEED, messages.FAILED)
        if live is None or live.ended:
            if not finished:  # It was stopped or given up while the worker could not be reached.
                _spawn(self._requests, self._calls.stop(report.source_address, record.id))
        elif finished:
            self._end(live, report.instance_status == messages.SUCCEED, report.result, report.appended_wf_context)
        else:
            live.last_report_at = time.monotonic()
        return True

    def receive_log(self, report: messages.LogReport) -> None:
        worker, entries = report.worker_address, report.instance_log_contents
        self._store.write_log((entry.instance_id, entry.line(worker)) for entry in entries)
        jobs = [entry.instance_id for entry in entries]
        for job in {*jobs, *self._open_logs.receive_batch(worker, jobs)}:
            self._news.announce(job)

    def workers(self) -> list[WorkerStatus]:
        jobs = Counter(address for live in self._live.values() if not live.ended for address in live.workers)
        return [worker.status(jobs[worker.address]) for worker in self._cluster.alive()]

    def workers_for_map_job(self, query: messages.ClusterQuery) -> list[str]:
        """The workers that a running map job may add.

        The query names no instance, so a worker must suit every running instance of that job.
        """
        apps = {worker.beat.app_name for worker in self._cluster.alive() if worker.beat.app_id == query.app_id}
        running = [live for live in self._live.values() if live.workers and not live.ended]
        asking = [live for live in running if live.needs.job_id == query.job_id and live.needs.app_name in apps]
        allowed = [{worker.address for worker in self._cluster.suitable(live.needs)} for live in asking]
        addresses = sorted(set.intersection(*allowed)) if allowed else []
        for live in asking:
            live.workers += [address for address in addresses if address not in live.workers]
        return addresses

    def _start_following(self, record: StoredJob, order: JobRequest) -> None:
        needs = order.model_copy(update={"context": {}, "job_params": "", "instance_params": None})
        live = self._live[record.id] = _ActiveJob(record.id, needs, record.workers)
        _spawn(self._followers, self._follow(live))

    async def _follow(self, live: _ActiveJob) -> None:
        while not live.ended:
            try:
                await (self._watch(live) if live.workers else self._dispatch(live))
            except Exception:  # A full disk, say. The job is not lost for that.
                log.exception("Cannot follow job %d; trying again", live.id)
                await live.pause(5)
        del self._live[live.id]

    async def _dispatch(self, live: _ActiveJob) -> None:
        """Wait until the job has been sent, or has ended."""
        unreachable: dict[str, str] = {}
        broadcast = live.needs.execute_type is ExecuteType.BROADCAST
        told = False
        while not live.workers and not live.ended:
            workers_known = time.monotonic() >= self._workers_known_at
            suitable = self._cluster.suitable(live.needs)
            reachable = [worker for worker in suitable if worker.address not in unreachable]
            ready = [worker for worker in reachable if not worker.overloaded]
            # Just after a start, a broadcast would miss the workers that have not called in yet.
            if ready and (workers_known or not broadcast):
                # A broadcast that cannot reach a worker must fail, and not pass over it.
                team = ready + [worker for worker in suitable if broadcast and worker.address in unreachable]
                await asyncio.shield(_spawn(self._requests, self._send(live, team, unreachable)))
            elif reachable or not workers_known:
                if not told:
                    why = "The app's workers are overloaded" if workers_known else "The gateway has just started"
                    self._log_to_job(live, f"{why}; waiting for workers")
                    told = True
                await live.pause(0.5)
            else:
                failures = [f"{address} cannot be reached: {why}" for address, why in unreachable.items()]
                result = "no worker available: " + "; ".join(failures[:5])
                self._end(live, False, result if failures else self._cluster.why_none(live.needs))

    async def _send(self, live: _ActiveJob, team: list[Worker], unreachable: dict[str, str]) -> None:
        if live.ended:
            return
        size = 1 if live.needs.execute_type is ExecuteType.STANDALONE else live.needs.max_worker_count
        addresses = [worker.address for worker in (team[:size] if size > 0 else team)]
        leader = team[0]
        request = messages.run_request(self._store.order(live.id), live.id, addresses)
        self._assign(live, addresses)
        self._log_to_job(live, f"Sending instance {live.id} to {', '.join(addresses)}")
        sent_at = time.monotonic()
        try:
            await self._calls.run(leader.address, request)
            if await self._was_dropped(live, sent_at):
                leader.overloaded = True  # Until its next heartbeat.
                self._log_to_job(live, f"{leader.address} has no room for it")
                self._assign(live, [])
        except NotSent as error:
            unreachable[leader.address] = str(error)
            self._log_to_job(live, f"{leader.address} cannot be reached: {error}")
            self._assign(live, [])
        except Rejected as error:
            self._end(live, False, f"worker {leader.address} refused the job: {error}")
        except NoAnswer as error:
            self._log_to_job(live, f"{leader.address} did not answer ({error}); waiting to see whether it runs the job")
        if live.ended and live.workers and not self._store.outcome(live.id).succeeded:
            await self._calls.stop(leader.address, live.id)  # An earlier stop may have arrived before the job did.

    async def _was_dropped(self, live: _ActiveJob, sent_at: float) -> bool:
        """Whether the worker dropped the job that it has just accepted, as a full worker silently does."""
        await live.pause(0.2)  # Most short jobs have ended by then, which saves asking.
        if live.ended or await self._calls.holds(live.workers[0], live.id) is not False:
            return False
        # A worker forgets a finished job once we have its result, or after trying to send it for a while.
        sure = time.monotonic() - sent_at < _RESULT_HELD_SECONDS
        await live.pause(2)  # A processor that cannot be loaded is reported separately.
        return sure and not live.ended

    async def _watch(self, live: _ActiveJob) -> None:
        """Wait a while, then ask the worker about the job if it has sent no report."""
        await live.pause(self._timeout / 6)
        if live.ended or time.monotonic() - live.last_report_at < self._timeout / 3:
            return
        leader = live.workers[0]
        held = await self._calls.holds(leader, live.id)
        if held:
            live.last_report_at = time.monotonic()
        elif held is False:
            self._abandon(
                live,
                f"worker {leader} does not have the job and has sent no result: it restarted, "
                "or could not reach the gateway when the job ended",
            )
        elif time.monotonic() - live.last_report_at > self._timeout:
            self._abandon(live, f"worker {leader} is lost: it has not answered for {self._timeout:g} seconds")

    async def _prune_forever(self) -> None:
        while True:
            self._cluster.forget_silent()
            self._open_logs.forget_complete()
            try:
                while self._store.prune():
                    await asyncio.sleep(0.05)
            except Exception:
                log.exception("Cannot forget old jobs")
            await asyncio.sleep(self._timeout)

    def _assign(self, live: _ActiveJob, addresses: list[str]) -> None:
        self._store.assign(live.id, addresses)
        live.workers = addresses
        live.last_report_at = time.monotonic()

    def _abandon(self, live: _ActiveJob, result: str) -> None:
        if not live.ended:
            self._end(live, False, result)
            if live.workers:
                _spawn(self._requests, self._calls.stop(live.workers[0], live.id))

    def _end(self, live: _ActiveJob, succeeded: bool, result: str, appended: Mapping[str, str] | None = None) -> None:
        if not live.ended:
            self._store.end(live.id, succeeded, result, appended or {})
            live.over.set()
            if messages.logs_online(live.needs):
                self._open_logs.expect(live.id, live.workers)
            self._news.announce(live.id)
            log.info("Job %d of app %r %s", live.id, live.needs.app_name, "succeeded" if succeeded else "failed")

    def _log_to_job(self, live: _ActiveJob, line: str) -> None:
        self._store.write_log([(live.id, line)])
        self._news.announce(live.id)


def _spawn(tasks: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
