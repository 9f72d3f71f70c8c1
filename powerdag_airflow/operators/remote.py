"""A job on Java workers or a PowerJob server: started here, awaited by a trigger, and taken over when it ends."""

import time
import uuid
from typing import Any

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.processors.remote import remote_for, settle
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.operators.task_attempt import TaskAttempt
from powerdag_airflow.runs.messages import Update
from powerdag_airflow.triggers.remote import RemoteJobTrigger


def start(attempt: TaskAttempt, job: Job, params: str, limit: float | None) -> Any:
    """The job of an attempt whose worker or triggerer was lost is taken up again, unless it has failed meanwhile."""
    place = job.run_on or ""
    remote = remote_for(place)
    key, handle = attempt.admission.notes.get("key"), attempt.admission.notes.get("handle")
    if handle and (poll := remote.poll(handle)).done and not poll.succeeded:
        key = handle = None
    if handle is None:
        key = key or uuid.uuid4().hex
        attempt.run.tell(Update(notes={"key": key}))  # First, so that no later attempt can start the job twice.
        handle = remote.start(job, attempt.job_context(params), key)
        attempt.run.tell(Update(notes={"key": key, "handle": handle}))
    trigger = RemoteJobTrigger(place, handle, limit and time.time() + limit, sorted(attempt.run.secrets))
    attempt.task.defer(trigger=trigger, method_name="resume_node", kwargs={"step": "after_remote"})


def finish(attempt: TaskAttempt, job: Job, params: str, event: dict[str, Any]) -> str:
    if "error" in event:
        raise JobFailed(event["error"] or TIMED_OUT)
    remote = remote_for(job.run_on or "")
    dict(attempt.context())  # The job got all of it, so its result may repeat any password in it.
    # The trigger saw it end, so only an outage makes it look unfinished now.
    for _ in range(60):
        poll = remote.poll(event["handle"])
        if poll.done:
            return settle(poll, attempt.job_context(params))
        time.sleep(1)
    raise ConnectionError("the job has ended, but its result cannot be fetched")
