"""One unfinished job: find it workers, send it at most once, and watch it until it ends.

A job is sent a second time only when the first surely did not start. Where that cannot be known it fails, and retrying
is left to the workflow. A job that a worker repeats is the exception: it moves to another worker when it loses its own.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from powerdag_airflow.core.model.fields import ExecuteType
from powerdag_airflow.powerjob.gateway import beats, limits, messages
from powerdag_airflow.powerjob.gateway.api import JobRequest, Outcome, Progress
from powerdag_airflow.powerjob.gateway.calls import NoAnswer, NotSent, Rejected, WorkerCalls
from powerdag_airflow.powerjob.gateway.cluster import Cluster, Worker
from powerdag_airflow.powerjob.gateway.database import Unavailable
from powerdag_airflow.powerjob.gateway.news import News
from powerdag_airflow.powerjob.gateway.open_logs import OpenLogs
from powerdag_airflow.powerjob.gateway.rows import StoredJob
from powerdag_airflow.powerjob.gateway.store import Store

log = logging.getLogger("powerdag.gateway")

# A worker holds an undelivered result for longer than this, even at its shortest reporting period.
_RESULT_HELD_SECONDS = 4.0
# Short jobs have ended by then, even in a burst, which saves asking after them.
_SHORT_JOBS_END_SECONDS = 1.5


class Tasks(set[asyncio.Task[None]]):
    """Those that are under way."""

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self.add(task)
        task.add_done_callback(self.discard)
        return task


@dataclass
class Shared:
    """What all jobs of a gateway use."""

    store: Store
    cluster: Cluster
    calls: WorkerCalls
    news: News
    worker_timeout: float
    open_logs: OpenLogs = field(default_factory=OpenLogs)
    requests: Tasks = field(default_factory=Tasks)
    """To workers. They are not cancelled when the gateway stops, so that it knows which jobs were sent."""


class ActiveJob:
    def __init__(self, shared: Shared, record: StoredJob, order: JobRequest) -> None:
        self._shared, self._store, self._calls = shared, shared.store, shared.calls
        self.id, self.workers = record.id, list(record.workers)
        self.needs = order.model_copy(update={"context": {}, "job_params": "", "instance_params": None})
        """The request without its context and parameters, which are large and stay in the store."""
        self.progress = Progress()
        self.beat = beats.WatchedBeat(order.beat) if order.beat else None
        self.asked_at = time.monotonic()
        self._sent = record.sent or 0
        self._heard_at, self._stopped = time.monotonic(), False
        self._over: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def ended(self) -> bool:
        return self._over.done()

    async def pause(self, seconds: float) -> None:
        """Sleep, and wake early if the job ends."""
        await asyncio.wait([self._over], timeout=seconds)

    async def follow(self) -> None:
        with contextlib.suppress(Unavailable):  # The gateway is stopping, and the next one goes on with the job.
            # The last gateway may have died between noting that the job is sent and sending it.
            if self.workers and await self._never_started():
                self._assign([], f"The job had not reached {self.workers[0]} when the gateway stopped")
            while not self.ended:
                await (self._watch() if self.workers else self._dispatch())

    def receive(self, report: messages.StatusReport) -> None:
        self._heard_at = time.monotonic()
        if outcome := report.outcome:
            return self._end(outcome)
        before, self.progress = self.progress, report.progress
        if self.beat:
            if report.need_alert:
                self.beat.alert(f"a beat failed: {report.alert_content}")
            if report.need_alert or self.progress.failed > before.failed:
                self._log(beats.summary(self.progress))
        elif self.progress != before and self.needs.execute_type is not ExecuteType.STANDALONE:
            self._log(str(self.progress))

    def stop(self, outcome: Outcome) -> None:
        if not self.ended:
            self._end(outcome)
            self._stopped = True
            if self.workers:
                self._shared.requests.start(self._calls.stop(self.workers[0], self.id))

    async def _dispatch(self) -> None:
        """Wait until the job has been sent, or has ended."""
        cluster, began = self._shared.cluster, time.monotonic()
        unreachable: dict[str, str] = {}
        broadcast = self.needs.execute_type is ExecuteType.BROADCAST
        told = False
        while not self.workers and not self._is_over():
            suitable = cluster.suitable(self.needs)
            reachable = [worker for worker in suitable if worker.address not in unreachable]
            ready = [worker for worker in reachable if not worker.overloaded]
            # Just after a start, a broadcast would miss the workers that have not called in yet.
            if ready and (cluster.complete or not broadcast):
                # A broadcast that cannot reach a worker must fail, and not pass over it.
                team = ready + [worker for worker in suitable if broadcast and worker.address in unreachable]
                await asyncio.shield(self._shared.requests.start(self._send(team, unreachable)))
            elif reachable or not cluster.complete:
                if not told:
                    why = "The app's workers are overloaded" if cluster.complete else "The gateway has just started"
                    self._log(f"{why}; waiting for workers")
                    told = True
                await self.pause(0.5)
            elif self.beat:
                if time.monotonic() - began > self._shared.worker_timeout:
                    self.beat.alert_now_and_then(self._why_no_worker(unreachable))
                    self._shared.news.announce(self.id)
                unreachable.clear()
                await self.pause(self._shared.worker_timeout / 12)
            else:
                self._end(Outcome(result=self._why_no_worker(unreachable)))

    def _why_no_worker(self, unreachable: dict[str, str]) -> str:
        failures = [f"{address} cannot be reached: {why}" for address, why in unreachable.items()]
        if failures:
            return "no worker available: " + "; ".join(failures[:5])
        return self._shared.cluster.why_none(self.needs)

    async def _send(self, team: list[Worker], unreachable: dict[str, str]) -> None:
        if self.ended:
            return
        size = 1 if self.needs.execute_type is ExecuteType.STANDALONE else self.needs.max_worker_count
        addresses = [worker.address for worker in (team[:size] if size > 0 else team)]
        leader = team[0]
        request = messages.run_request(self._store.order(self.id), self.id, addresses)
        self._assign(addresses, f"Sending instance {self.id} to {', '.join(addresses)}")
        await self._store.saved()
        try:
            await self._calls.run(leader.address, request)
            if await self._never_started():  # A full worker drops a job in silence.
                leader.overloaded = True  # Until its next heartbeat.
                self._assign([], f"{leader.address} has no room for it")
        except NotSent as error:
            unreachable[leader.address] = str(error)
            self._assign([], f"{leader.address} cannot be reached: {error}")
        except Rejected as error:
            self._end(Outcome(result=f"worker {leader.address} refused the job: {error}"))
        except NoAnswer as error:
            self._log(f"{leader.address} did not answer ({error}); waiting to see whether it runs the job")
        if self._stopped and self.workers:
            await self._calls.stop(leader.address, self.id)  # An earlier stop may have arrived before the job did.

    async def _never_started(self) -> bool:
        """Whether it is sure that the worker has not begun the job, which was sent a moment ago."""
        await self.pause(min(self._sent + _SHORT_JOBS_END_SECONDS - time.time(), _SHORT_JOBS_END_SECONDS))
        # A worker forgets a finished job once we have its result, or after trying to send it for a while.
        if not (self._was_just_sent() and await self._is_unknown_to_worker() and self._was_just_sent()):
            return False
        await self.pause(2)  # A processor that cannot be loaded is reported separately, and a request can be slow.
        return await self._is_unknown_to_worker()

    def _was_just_sent(self) -> bool:
        return abs(time.time() - self._sent) < _RESULT_HELD_SECONDS

    async def _is_unknown_to_worker(self) -> bool:
        return not self.ended and await self._calls.holds(self.workers[0], self.id) is False and not self.ended

    async def _watch(self) -> None:
        """Wait a while, then ask the worker about the job if it has sent no report."""
        timeout = self._shared.worker_timeout
        await self.pause(1 if self.beat else timeout / 6)
        if self._is_over() or time.monotonic() - self._heard_at < timeout / 3:
            return
        leader = self.workers[0]
        held = await self._calls.holds(leader, self.id)
        if held:
            self._heard_at = time.monotonic()
        elif held is False:
            self._lose(
                f"worker {leader} does not have the job and has sent no result: it restarted, "
                "or could not reach the gateway when the job ended"
            )
        elif time.monotonic() - self._heard_at > timeout:
            self._lose(f"worker {leader} is lost: it has not answered for {timeout:g} seconds")

    def _is_over(self) -> bool:
        """Ends a beat whose time is up, and a job whose caller is gone."""
        if self.beat and (outcome := self.beat.final_outcome(self.progress)):
            self.stop(outcome)
        if (self.beat or self.needs.attached) and time.monotonic() - self.asked_at > limits.UNWATCHED_SECONDS:
            self.stop(Outcome(result=f"the job was stopped: nobody asked after it for {limits.UNWATCHED_SECONDS} s"))
        return self.ended

    def _lose(self, why: str) -> None:
        if self.beat:  # If that worker was only cut off, it is told to stop when it next reports.
            self._assign([], f"The beat moves on, since {why}")
        else:
            self.stop(Outcome(result=why))

    def _assign(self, addresses: list[str], line: str) -> None:
        self._store.assign(self.id, addresses)
        self.workers, self._sent, self._heard_at = addresses, time.time(), time.monotonic()
        self._log(line)

    def _end(self, outcome: Outcome) -> None:
        if not self.ended:
            self._store.end(self.id, outcome)
            self._over.set_result(None)
            if messages.logs_online(self.needs):
                self._shared.open_logs.expect(self.id, self.workers)
            self._shared.news.announce(self.id)
            how = "succeeded" if outcome.succeeded else "failed"
            log.info("Job %d of app %r %s", self.id, self.needs.app_name, how)

    def _log(self, line: str) -> None:
        self._store.write_log([(self.id, line)])
        self._shared.news.announce(self.id)
