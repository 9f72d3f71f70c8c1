"""A job on Java workers or a PowerJob server. A short one ends in its task; for a long one, a trigger waits."""

import math
import time
import uuid
from typing import Any

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.processors.remote import (
    Handle,
    Poll,
    Remote,
    copy_log_of_stopped,
    follow,
    remote_for,
    settle,
)
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.core.schedules import beats
from powerdag_airflow.operators.task_attempt import TaskAttempt
from powerdag_airflow.powerjob.gateway import remote as gateway
from powerdag_airflow.runs.messages import Update
from powerdag_airflow.triggers.remote import RemoteJobTrigger

SHORT_SECONDS = 3.0
"""How long a task waits before it defers. Airflow gives a task that it has told to stop five seconds."""
RESULT_PATIENCE = 60.0


def first_notes(job: Job) -> dict[str, Any]:
    """With these on record, no later attempt can start the job twice, and the run can have it stopped."""
    key = uuid.uuid4().hex
    return {"place": job.run_on, "key": key, "handle": remote_for(job.run_on or "").handle_ahead(job, key)}


def start(attempt: TaskAttempt, job: Job, params: str, limit: float | None) -> Any:
    remote, ctx = remote_for(job.run_on or ""), attempt.job_context(params)
    if _watches_beat(attempt):
        limit = None  # The worker holds each beat to it.
    attempt.task.interrupt = lambda: setattr(ctx, "cancelled", True)
    handle = _start_or_take_up(attempt, remote, job, ctx)
    deadline = limit and time.time() + limit
    try:
        poll = _wait_briefly(attempt, remote, handle, ctx, limit or math.inf)
    except BaseException:
        remote.stop(handle)
        raise
    if poll.done:
        return _settle(attempt, poll, ctx)
    if ctx.cancelled or (limit and limit <= SHORT_SECONDS):
        remote.stop(handle)
        copy_log_of_stopped(remote, poll.handle, ctx)
        raise JobFailed("the task was told to stop" if ctx.cancelled else TIMED_OUT)
    _defer(attempt, job, poll.handle, deadline)


def _defer(attempt: TaskAttempt, job: Job, handle: Handle, deadline: float | None, shown: str = "") -> None:
    trigger = RemoteJobTrigger(job.run_on or "", handle, deadline, sorted(attempt.run.secrets), shown)
    attempt.task.defer(trigger=trigger, method_name="resume_node", kwargs={"step": "after_remote"})


def finish(attempt: TaskAttempt, job: Job, params: str, event: dict[str, Any]) -> str:
    remote, ctx = remote_for(job.run_on or ""), attempt.job_context(params)
    dict(ctx.workflow_context)  # The job got all of it, so its log and result may repeat any password in it.
    if "error" in event:
        if "handle" in event:
            copy_log_of_stopped(remote, event["handle"], ctx)
        raise JobFailed(event["error"] or TIMED_OUT)
    if "progress" in event:
        ctx.progress(*event["progress"])
        _defer(attempt, job, event["handle"], event["deadline"], shown=event["progress"][1])
    # The trigger saw it end, so only an outage makes it look unfinished now.
    poll = follow(remote, event["handle"], ctx, RESULT_PATIENCE)
    if not poll.done:
        raise ConnectionError("the job has ended, but its result cannot be fetched")
    return _settle(attempt, poll, ctx)


def _settle(attempt: TaskAttempt, poll: Poll, ctx: JobContext) -> str:
    attempt.remote_job_ended = True
    return settle(poll, ctx)


def _watches_beat(attempt: TaskAttempt) -> bool:
    task: Any = attempt.task
    by_schedule = attempt.instance.run_id.startswith(beats.RUN_PREFIX)
    return bool(by_schedule and task.workflow and beats.kept_by_worker(task.workflow, task.step))


def _start(attempt: TaskAttempt, remote: Remote, job: Job, ctx: JobContext, key: str) -> Handle:
    if attempt.task.workflow and _watches_beat(attempt):
        return gateway.start(job, ctx, key, gateway.beat_of(attempt.task.workflow, job, attempt.task.dag_id))
    return remote.start(job, ctx, key)


def _start_or_take_up(attempt: TaskAttempt, remote: Remote, job: Job, ctx: JobContext) -> Handle:
    dict(ctx.workflow_context)  # As in `finish`.
    notes = attempt.first_notes
    if attempt.admission.notes != notes:
        if earlier := _earlier_job(attempt, remote, job, ctx):
            return earlier
        attempt.run.tell(Update(notes=notes))
    return _start_as_noted(attempt, remote, job, ctx, notes)


def _start_as_noted(attempt: TaskAttempt, remote: Remote, job: Job, ctx: JobContext, notes: dict[str, Any]) -> Handle:
    """With the same key, this finds a job that was started before."""
    handle = _start(attempt, remote, job, ctx, notes["key"])
    if not notes.get("handle"):
        try:
            attempt.run.tell(Update(notes=notes | {"place": job.run_on, "handle": handle}))
        except BaseException:  # The attempt was cut off meanwhile, and only this task knows the job.
            remote.stop(handle)
            raise
    return handle


def _earlier_job(attempt: TaskAttempt, remote: Remote, job: Job, ctx: JobContext) -> Handle | None:
    """That of an attempt that was cut off. It is taken up unless it has failed, or was to be stopped in its midst."""
    notes = attempt.admission.notes
    if not notes or notes.get("place", job.run_on) != job.run_on:
        return None
    handle = notes.get("handle")
    if handle and notes.get("stopped"):
        remote.stop(handle)  # Now, in case the run's own stop is still on its way.
        if not remote.poll(handle).succeeded:
            return None
    if not handle or remote.handle_ahead(job, notes["key"]):  # It may never have been started.
        handle = _start_as_noted(attempt, remote, job, ctx, notes)
    poll = remote.poll(handle)
    return None if poll.done and not poll.succeeded else handle


def _wait_briefly(attempt: TaskAttempt, remote: Remote, handle: Handle, ctx: JobContext, limit: float) -> Poll:
    poll = follow(remote, handle, ctx, min(limit, SHORT_SECONDS))
    # A task learns that it was marked or cleared only at its next heartbeat, and its run may learn it much later.
    if not (poll.done or ctx.cancelled or attempt.is_trial or _is_running(attempt.instance)):
        ctx.cancelled = True
    return poll


def _is_running(task: Any) -> bool:
    states = task.get_task_states(task.dag_id, task_ids=[task.task_id], run_ids=[task.run_id])
    return "running" in states.get(task.run_id, {}).values()
