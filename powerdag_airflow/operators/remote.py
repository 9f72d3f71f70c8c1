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


def start(attempt: TaskAttempt, job: Job, params: str, limit: float | None) -> Any:
    place = job.run_on or ""
    remote, ctx = remote_for(place), attempt.job_context(params)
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
        return settle(poll, ctx)
    if ctx.cancelled or (limit and limit <= SHORT_SECONDS):
        remote.stop(handle)
        copy_log_of_stopped(remote, poll.handle, ctx)
        raise JobFailed("the task was told to stop" if ctx.cancelled else TIMED_OUT)
    trigger = RemoteJobTrigger(place, poll.handle, deadline, sorted(attempt.run.secrets))
    attempt.task.defer(trigger=trigger, method_name="resume_node", kwargs={"step": "after_remote"})


def finish(attempt: TaskAttempt, job: Job, params: str, event: dict[str, Any]) -> str:
    remote, ctx = remote_for(job.run_on or ""), attempt.job_context(params)
    dict(ctx.workflow_context)  # The job got all of it, so its log and result may repeat any password in it.
    if "error" in event:
        if "handle" in event:
            copy_log_of_stopped(remote, event["handle"], ctx)
        raise JobFailed(event["error"] or TIMED_OUT)
    # The trigger saw it end, so only an outage makes it look unfinished now.
    poll = follow(remote, event["handle"], ctx, RESULT_PATIENCE)
    if not poll.done:
        raise ConnectionError("the job has ended, but its result cannot be fetched")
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
    """The job of an attempt whose worker or triggerer was lost is taken up again, unless it has failed meanwhile."""
    dict(ctx.workflow_context)  # As in `finish`.
    key, handle = attempt.admission.notes.get("key"), attempt.admission.notes.get("handle")
    if key and not handle:  # With the same key, this finds the job if it was started.
        handle = _start(attempt, remote, job, ctx, key)
    if handle and (poll := remote.poll(handle)).done and not poll.succeeded:
        handle = None
    if not handle:
        key = uuid.uuid4().hex
        attempt.run.tell(Update(notes={"key": key}))  # First, so that no later attempt can start the job twice.
        handle = _start(attempt, remote, job, ctx, key)
        if job.run_on == "server":  # It cannot always find a job by its key.
            attempt.run.tell(Update(notes={"key": key, "handle": handle}))
    return dict(handle)


def _wait_briefly(attempt: TaskAttempt, remote: Remote, handle: Handle, ctx: JobContext, limit: float) -> Poll:
    poll = follow(remote, handle, ctx, min(limit, SHORT_SECONDS))
    # A task learns of a stop only at its next heartbeat. Were it to defer before that, no trigger would stop the job.
    if not (poll.done or ctx.cancelled or attempt.is_trial or _is_running(attempt.instance)):
        ctx.cancelled = True
    return poll


def _is_running(task: Any) -> bool:
    states = task.get_task_states(task.dag_id, task_ids=[task.task_id], run_ids=[task.run_id])
    return "running" in states.get(task.run_id, {}).values()
