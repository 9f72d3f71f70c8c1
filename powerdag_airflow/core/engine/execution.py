"""A workflow being run in this process, with all of its children: what they share, and how callers wait for it."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextvars import copy_context
from functools import partial
from time import time
from typing import TYPE_CHECKING, Any, TypedDict

from powerdag_airflow.core import limits, masking, processors
from powerdag_airflow.core.catalog import load
from powerdag_airflow.core.engine import calling, killing
from powerdag_airflow.core.engine.events import Event, Kind, Listener
from powerdag_airflow.core.engine.inner_runs import inner_run
from powerdag_airflow.core.engine.pools import Pool
from powerdag_airflow.core.engine.threads import Threads
from powerdag_airflow.core.engine.timers import Timers
from powerdag_airflow.core.engine.workflow_run import WorkflowRun
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.fire_time import FireTime, seconds_of
from powerdag_airflow.core.job_context import JobKey
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.report import NodeReport, Report
from powerdag_airflow.core.rules import Plan, Step, initial_context, outcome
from powerdag_airflow.core.rules.init_params import init_text
from powerdag_airflow.core.stubs import with_stubs

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from datetime import datetime

    from typing_extensions import Unpack

    from powerdag_airflow.core.engine.subprocess_job import Relay

log = logging.getLogger("powerdag")

CLEAN_UPS_AT_ONCE = 64


class Options(TypedDict, total=False):
    resume: Report | None
    """An earlier run to retry in place. Its context stands, whatever the init params."""
    time_limit: float | None
    """Seconds for the whole run."""
    pools: Mapping[str, int]
    """Sizes that override the workflow's."""
    listeners: Iterable[Listener]
    fire_time: datetime | str | None
    """By default now. With no offset, it is in the workflow's zone."""
    stubs: Mapping[str, Any]
    """By node name: a function to run in place of its job, a result, or an exception to raise."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, once the run has stopped. `report` can be resumed."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report


class JobSetup:
    """How to run a job, worked out once for all of the nodes that run it alike."""

    __slots__ = ("_relay", "_step", "convert", "function", "job", "pool", "retries", "time_limit", "tries")

    def __init__(self, step: Step, job: Job, pool: Pool | None, relay: Relay | None) -> None:
        self._step, self.job, self.pool, self._relay = step, job, pool, relay
        self.function = None if job.process else step.function
        self.convert = calling.converter_of(job)
        self.retries, self.tries = calling.retries_of(job)
        self.time_limit = calling.time_limit(job, step.node.time_limit)

    def load(self) -> calling.Function:
        if self.function is None:
            if processors.has_own_process(self.job):
                from powerdag_airflow.core.engine.subprocess_job import in_subprocess

                self.function = in_subprocess(self._step, self._relay)
            else:
                self.function = processors.load(self.job, self._step.folders)
        return self.function


class Execution:
    """Starts at once, unless it is `paused` until `start`. `report` is live while it runs."""

    def __init__(
        self,
        plan: Plan,
        init_params: object = None,
        event_loop: AbstractEventLoop | None = None,
        *,
        paused: bool = False,
        relay: Relay | None = None,
        key: JobKey | None = None,
        **options: Unpack[Options],
    ) -> None:
        if stubs := options.get("stubs"):
            plan = with_stubs(plan, stubs)
        _refuse_operators(plan)
        if saved := options.get("resume"):
            self.report = outcome.for_retry(plan, saved)
        else:
            self.report = outcome.new_report(plan, initial_context(init_params))
            self.report.init_params = init_text(init_params)
        outcome.add_params(self.report, plan, _fire_time(plan, self.report, options.get("fire_time")))
        self.note_secrets(self.report.context)
        self.context_variables = copy_context()
        """The caller's. Each job runs in a copy."""
        self.listeners = list(options.get("listeners", ()))
        self.halted = self.cancelled_jobs = False
        """The latter tells whether a job was stopped or ran out of time. Its thread may still be at work."""
        self.threads = Threads(limits.JOBS_AT_ONCE, self._crashed)
        self.timers = Timers(self.threads.post)
        self._cleaners = Threads(CLEAN_UPS_AT_ONCE, self._crashed)
        self._pools = {name: Pool(name, size) for name, size in options.get("pools", {}).items() if size > 0}
        self._setups: dict[object, JobSetup] = {}
        self._loop, self._relay = event_loop, relay
        self._loop_thread: threading.Thread | None = None
        self._crash: BaseException | None = None
        self._ended = threading.Event()
        self._run = WorkflowRun(self, plan, self.report, (), self._end)
        self._run.key = key
        self.known_to_gateway: set[tuple[int, ...]] = set()
        """The paths of the nodes whose jobs have a key."""
        self._time_limit = options.get("time_limit") or calling.shortest(plan.workflow.time_limit)
        if not paused:
            self.start()

    def start(self) -> None:
        self.threads.post(partial(self._run.start, self._time_limit))

    def stop(self) -> None:
        """Cancel the running jobs and start no more. Safe from any thread; `wait` tells when it is done."""
        self.threads.post(self._run.stop)

    def halt(self) -> None:
        """As `stop`, for a listener: not even the successors of the node that it was told of start."""
        self.halted = True
        self.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the run has ended."""
        ended = self._ended.wait(timeout)
        if self._crash:
            raise self._crash
        return ended

    def inspect(self, read: Callable[[Report], object]) -> None:
        """Have `read` called at a moment when the report is not changing."""
        self.threads.post(partial(read, self.report))

    def setup_of(self, step: Step) -> JobSetup:
        job = step.job
        key = (id(job), step.node.time_limit, step.pool) if step.pool or step.node.time_limit else id(job)
        setup = self._setups.get(key)
        if setup is None:
            assert job
            pool = step.pool or (("processes", os.cpu_count() or 1) if processors.has_own_process(job) else None)
            shared = self._pools.setdefault(pool[0], Pool(*pool)) if pool else None
            setup = self._setups[key] = JobSetup(step, job, shared, self._relay)
        return setup

    inner_run = staticmethod(inner_run)
    """A WorkflowRun finds it here, since that module imports its own."""

    def note_secrets(self, entries: Mapping[str, str]) -> None:
        """Have the passwords among some entries of the context hidden wherever a job repeats them."""
        found = [masking.secrets_in_entry(key, text) for key, text in entries.items()]
        if any(found):  # A new set, since jobs' threads read it.
            self.report.secrets = self.report.secrets.union(*found)

    def clean_up(self, work: Callable[[], bool]) -> None:
        """On threads of their own, since every job's thread may be taken by a job that will not return."""
        self._cleaners.jobs.append(work)
        self._cleaners.wake_one()

    def tell(self, kind: Kind, path: tuple[int, ...], node: NodeReport) -> None:
        event = Event(kind, path, node)
        for listener in self.listeners:
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed; the run goes on")

    def event_loop(self) -> AbstractEventLoop:
        """The caller's loop, or else one that starts with the first async job."""
        if self._loop is None:
            import asyncio

            self._loop = asyncio.new_event_loop()
            self._loop_thread = threading.Thread(target=_run_loop, args=[self._loop], name="powerdag", daemon=True)
            self._loop_thread.start()
        return self._loop

    def _end(self) -> None:
        if self._loop and self._loop_thread:
            if self.cancelled_jobs:
                killing.kill(killing.started_by(self._loop_thread))
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._loop_thread.join(1)
        self.threads.close()
        self._cleaners.close()
        self.timers.close()
        self._ended.set()

    def _crashed(self, error: BaseException) -> None:
        self._crash = self._crash or error
        self._ended.set()


def _run_loop(loop: AbstractEventLoop) -> None:
    import asyncio

    loop.run_forever()
    left = asyncio.all_tasks(loop)
    for task in left:
        task.cancel()
    if left:
        loop.run_until_complete(asyncio.wait(left, timeout=1))
    loop.close()


def _fire_time(plan: Plan, report: Report, given: datetime | str | None) -> FireTime:
    zone = plan.workflow.timezone or report.timezone
    return FireTime(report.fire_time or (seconds_of(given, zone) if given else time()), zone)


def _refuse_operators(plan: Plan) -> None:
    if plan.first_operator:
        owner, step = plan.first_operator
        raise BadInput(
            f"{owner.path}: node {step.id} ({step.name}): its job is an Airflow operator, which needs a task of its "
            "own. Run this workflow on Airflow, or give the node a stub"
        )


def _plan_of(workflow: Plan | str | os.PathLike[str], options: Options) -> Plan:
    return workflow if isinstance(workflow, Plan) else load(os.fspath(workflow), stubbed=options.get("stubs", ()))


def run(workflow: Plan | str | os.PathLike[str], init_params: object = None, **options: Unpack[Options]) -> Report:
    """Run a plan or a workflow file to its end. A failed workflow is a report, not an exception."""
    execution = Execution(_plan_of(workflow, options), init_params, **options)
    try:
        execution.wait()
    except BaseException as error:
        execution.stop()
        execution.wait()
        if isinstance(error, KeyboardInterrupt):
            raise Interrupted(execution.report) from None
        raise
    return execution.report


async def run_async(
    workflow: Plan | str | os.PathLike[str], init_params: object = None, **options: Unpack[Options]
) -> Report:
    """As `run`, with async jobs on the caller's loop. Cancelled, it stops the run and gives the error a `report`."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    loop = asyncio.get_running_loop()
    execution = Execution(_plan_of(workflow, options), init_params, loop, **options)
    # Not the loop's default executor, which many runs at once would fill while their jobs need it.
    waiter = ThreadPoolExecutor(1)
    ended = loop.run_in_executor(waiter, execution.wait)
    waiter.shutdown(wait=False)
    try:
        await asyncio.shield(ended)
    except asyncio.CancelledError as error:
        execution.stop()
        await ended
        error.report = execution.report  # type: ignore[attr-defined]
        raise
    return execution.report
