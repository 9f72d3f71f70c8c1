"""A job on Java workers or a PowerJob server: started here, awaited by a trigger, and taken over when it ends."""

import time
import uuid
from typing import Any

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.processors.remote import remote_for, settle
from powerdag_airflow.core.report import Status
from powerdag_airflow.core.rules.progress import TIMED_OUT
from powerdag_airflow.operators.job import JobOperator
from powerdag_airflow.operators.turn import Turn
from powerdag_airflow.triggers.remote import RemoteJobTrigger


def start(operator: JobOperator, turn: Turn, job: Job, limit: float | None) -> Any:
    """An attempt whose worker or triggerer was lost is taken up again, unless it has failed meanwhile."""
    place, record = job.run_on or "", turn.record
    remote = remote_for(place)
    lost = turn.previous is not None and turn.previous.node.status is Status.RUNNING
    poll = remote.poll(record.handle) if lost and record.handle else None
    if not lost or (poll and poll.done and not poll.succeeded):
        record.remote_key, record.handle = "", None
    if record.handle is None:
        record.remote_key = record.remote_key or uuid.uuid4().hex
        turn.save()
        record.handle = remote.start(job, turn.job_context(operator.step.params), record.remote_key)
    turn.save()
    trigger = RemoteJobTrigger(place, record.handle, limit and time.time() + limit, sorted(turn.secrets))
    operator.defer(trigger=trigger, method_name="resume_node", kwargs={"step": "after_remote"})


def finish(operator: JobOperator, turn: Turn, event: dict[str, Any]) -> str:
    if "error" in event:
        raise JobFailed(event["error"] or TIMED_OUT)
    assert operator.step.job
    remote = remote_for(operator.step.job.run_on or "")
    # The trigger saw it end, so only an outage makes it look unfinished now.
    for _ in range(60):
        poll = remote.poll(event["handle"])
        if poll.done:
            return settle(poll, turn.job_context(operator.step.params))
        time.sleep(1)
    raise ConnectionError("the job has ended, but its result cannot be fetched")
