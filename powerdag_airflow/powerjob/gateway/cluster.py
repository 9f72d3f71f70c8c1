"""Which workers are alive, and which of them a job may use. Heartbeats rebuild all of this after a restart."""

import hashlib
import logging
import random
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from powerdag_airflow.core.model.fields import DispatchStrategy
from powerdag_airflow.powerjob.gateway import limits
from powerdag_airflow.powerjob.gateway.api import JobRequest, WorkerStatus
from powerdag_airflow.powerjob.gateway.messages import Heartbeat

log = logging.getLogger("powerdag.gateway")

_REFUSAL_SECONDS = 600
_REFUSALS = 1000


def id_of(text: str) -> int:
    """A positive Java long that stands for a name, the same on every start."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:6], "big") + 1


@dataclass
class Worker:
    beat: Heartbeat
    seen: float
    overloaded: bool

    @property
    def address(self) -> str:
        return self.beat.worker_address

    def status(self, jobs: int) -> WorkerStatus:
        heard = datetime.now(timezone.utc) - timedelta(seconds=time.monotonic() - self.seen)
        return WorkerStatus(**dict(self.beat), **dict(self.beat.system_metrics), last_heartbeat=heard, jobs=jobs)

    def is_among(self, names: str) -> bool:
        """`names` are addresses or tags, with commas between."""
        listed = {name.strip() for name in names.replace("，", ",").split(",")} - {""}
        return self.address in listed or self.beat.tag in listed

    def matches(self, rule: str) -> bool:
        """`rule` is a dispatchStrategyConfig."""
        kind, _, tag = rule.partition(":")
        if kind == "tagIn":
            return tag in self.beat.tag
        return tag == self.beat.tag if kind == "tagEquals" else self.is_among(rule)

    def __str__(self) -> str:
        return f'{self.address} (tag "{self.beat.tag}")' if self.beat.tag else self.address


class Cluster:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._complete_at = time.monotonic() + timeout / 2
        # Keyed by address, so that a worker which takes over an address replaces the old one, whatever its app.
        self._workers: dict[str, Worker] = {}
        self._refusals: dict[tuple[int, str], tuple[float, str]] = {}

    @property
    def complete(self) -> bool:
        """False while a gateway that has just started may not have heard from every worker."""
        return time.monotonic() >= self._complete_at

    def receive_heartbeat(self, beat: Heartbeat) -> None:
        known = self._workers.get(beat.worker_address)
        if not known and len(self._workers) >= limits.WORKERS:
            self.refuse(id_of(beat.app_name), beat.worker_address, f"the gateway has {limits.WORKERS:,} workers")
            return
        if not known or known.beat.app_name != beat.app_name:
            log.info("Worker %r of app %r joined", beat.worker_address, beat.app_name)
        self._workers[beat.worker_address] = Worker(beat, time.monotonic(), beat.overload)

    def refuse(self, app_id: int, who: str, why: str) -> None:
        """Remember why a worker cannot be used, to tell whoever wonders why the app has none."""
        if self._refusals.pop((app_id, who), None) is None:
            log.warning("Worker %r is refused: %s", who, why)
        self._refusals[app_id, who] = (time.monotonic(), why)
        if len(self._refusals) > _REFUSALS:
            del self._refusals[next(iter(self._refusals))]

    def forget_silent(self) -> None:
        alive = {worker.address: worker for worker in self.alive()}
        for address in self._workers.keys() - alive.keys():
            log.info("Worker %r left", address)
        self._workers = alive
        since = time.monotonic() - _REFUSAL_SECONDS
        self._refusals = {key: refusal for key, refusal in self._refusals.items() if refusal[0] > since}

    def alive(self) -> list[Worker]:
        since = time.monotonic() - self._timeout
        return [worker for worker in self._workers.values() if worker.seen > since]

    def suitable(self, order: JobRequest) -> list[Worker]:
        """The workers that may run this job, with the one that should lead it first."""
        workers = [worker for worker in self._designated(order) if worker.beat.system_metrics.suits(order)]
        random.shuffle(workers)
        if order.dispatch_strategy is DispatchStrategy.HEALTH_FIRST:
            workers.sort(key=lambda worker: -worker.beat.system_metrics.score)
        elif order.dispatch_strategy is DispatchStrategy.SPECIFY:
            workers.sort(key=lambda worker: not worker.matches(order.dispatch_strategy_config))
        return workers

    def why_none(self, order: JobRequest) -> str:
        if designated := self._designated(order):
            reason = f"none of {_some(designated)} has minCpuCores, minMemorySpace and minDiskSpace to spare"
        elif workers := self._of_app(order.app_name):
            reason = f'designatedWorkers "{order.designated_workers}" names none of {_some(workers)}'
        else:
            reason = f'no worker of app "{order.app_name}" is connected to the gateway'
        app_id = id_of(order.app_name)
        refused = [f"{who} was refused: {why}" for (app, who), (_, why) in self._refusals.items() if app == app_id]
        return "; ".join([f"no worker available: {reason}", *refused[-3:]])

    def _of_app(self, app_name: str) -> list[Worker]:
        return [worker for worker in self.alive() if worker.beat.app_name == app_name]

    def _designated(self, order: JobRequest) -> list[Worker]:
        names = order.designated_workers
        return [worker for worker in self._of_app(order.app_name) if not names or worker.is_among(names)]


def _some(workers: list[Worker]) -> str:
    return ", ".join(map(str, workers[:5])) + (f" and {len(workers) - 5} more" if len(workers) > 5 else "")
