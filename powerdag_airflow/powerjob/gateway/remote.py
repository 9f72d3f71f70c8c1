"""Airflow's side of the gateway: the Remote protocol for jobs with "runOn": "workers"."""

import hashlib
import json
import math
import re
import threading
import time
from functools import partial

from pydantic import ValidationError

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, ProcessorType, TimeExpressionType, Workflow
from powerdag_airflow.core.model.settings import LARGEST_INTEGER
from powerdag_airflow.core.processors import standalone
from powerdag_airflow.core.processors.remote import Handle, Poll
from powerdag_airflow.powerjob import instance_ids
from powerdag_airflow.powerjob.gateway import credentials, late_log, limits, link
from powerdag_airflow.powerjob.gateway.api import Beat, JobRequest, JobStatus, WorkerStatus
from powerdag_airflow.powerjob.gateway.cluster import id_of

DEFAULT_CONN_ID = "powerdag_gateway"

# For how many seconds each call is retried while the gateway is down.
START_PATIENCE = 30.0
STOP_PATIENCE = 10.0
POLL_PATIENCE = 3600.0

_waiting_polls = threading.BoundedSemaphore(limits.WAITING_POLLS)


def check(job: Job) -> list[str]:
    """Why this job cannot run on Java workers."""
    faults = []
    if not job.app_name.strip():
        faults.append('a job that runs on Java workers needs "appName", the workers\' powerjob.worker.app-name')
    if job.processor_type is ProcessorType.OPERATOR:
        faults.append('an Airflow operator cannot run on Java workers; set "runOn": "airflow"')
    if job.processor_type is ProcessorType.EXTERNAL and re.match(r"\d+#", job.processor_info):
        faults.append(
            "the gateway does not serve container jars; put the class on the workers' class path and make the job "
            'BUILT_IN, or set "runOn": "server"'
        )
    try:
        credentials.connections_in(job.job_params)
    except JobFailed as error:
        faults.append(str(error))
    return faults


def handle_ahead(job: Job, key: str) -> Handle:
    return {"connId": job.conn_id or DEFAULT_CONN_ID, "key": hashlib.sha256(key.encode()).hexdigest(), "cursor": 0}


def has_failed(job: Job, key: str) -> bool:
    try:
        status = JobStatus.model_validate_json(_call_with_retries(START_PATIENCE, handle_ahead(job, key), "GET"))
    except link.UnknownJob:
        return False
    return status.ended and not status.succeeded


def start(job: Job, ctx: JobContext, key: str, beat: Beat | None = None, *, attached: bool = False) -> Handle:
    """With `beat`, the worker repeats the job."""
    if faults := check(job):
        raise JobFailed("; ".join(faults))
    run_key = beat.name if beat else ctx.run_key
    callers_id = _id_given_to_caller(run_key)
    try:
        order = JobRequest.model_validate(
            {name: getattr(job, name) for name in JobRequest.model_fields.keys() & Job.model_fields.keys()}
            | {
                "app_name": job.app_name.strip(),
                "job_id": (job.id or 0) % 2**63,
                "instance_id": callers_id if job.standalone else None,
                "wf_instance_id": callers_id or (id_of(run_key) if run_key else None),
                "job_params": credentials.fill(ctx.job_params),
                "beat": beat,
                "attached": attached,
                "context": {} if job.standalone else dict(ctx.workflow_context),
                "instance_params": standalone.instance_params(ctx) if job.standalone else None,
            }
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise JobFailed(f"the job cannot be sent to the gateway: {first['loc'][0]}: {first['msg']}") from None
    handle = handle_ahead(job, key)
    if used := credentials.connections_in(ctx.job_params):
        handle["secretsOf"] = used
    _call_with_retries(START_PATIENCE, handle, "PUT", body=order.model_dump_json())
    return handle


def beat_of(workflow: Workflow, job: Job, dag_id: str) -> Beat:
    end = workflow.life_cycle and workflow.life_cycle.end
    return Beat(
        name=dag_id,
        kind="FIXED_RATE" if workflow.time_expression_type is TimeExpressionType.FIXED_RATE else "FIXED_DELAY",
        milliseconds=int(workflow.time_expression),
        max_at_once=min(max(workflow.max_wf_instance_num, 0), LARGEST_INTEGER),
        until=end / 1000 if end else None,
        alarm_config=job.alarm_config,
    )


def poll(handle: Handle, wait: float = 0) -> Poll:
    waits = wait > 0 and _waiting_polls.acquire(blocking=False)
    try:
        gateway = link.to(handle["connId"])
        for conn_id in handle.get("secretsOf", ()):  # So that this process, too, hides their passwords.
            link.connection(conn_id)
        status = _status(gateway, handle["key"], handle["cursor"], wait if waits else 0)
    except (link.Outage, link.NoConnection) as outage:
        if "downSince" not in handle:
            return Poll(handle | {"downSince": time.time()}, log=(f"Still waiting, though {outage}",))
        if time.time() - handle["downSince"] > POLL_PATIENCE:
            raise JobFailed(f"{outage}; it has been down for {POLL_PATIENCE / 60:g} minutes") from None
        return Poll(handle)
    finally:
        if waits:
            _waiting_polls.release()
    moved = {name: value for name, value in handle.items() if name != "downSince"} | {"cursor": status.cursor}
    copy_late_log = None
    if status.ended and not status.done:
        # With the address as it is now: a task that has ended can look no connection up.
        read = partial(_status, gateway, handle["key"], wait=limits.LATE_LOG_SECONDS, for_log=True)
        copy_late_log = partial(late_log.copy, gateway.conn_id, read, status.cursor)
    ended = status.ended or status.done
    progress = (status.progress.fraction, str(status.progress)) if status.progress else None
    return Poll(
        moved, ended, status.succeeded, status.result, status.appended, tuple(status.log), copy_late_log, progress
    )


def stop(handle: Handle) -> None:
    _call_with_retries(STOP_PATIENCE, handle, "POST", "/stop")


def workers(conn_id: str = DEFAULT_CONN_ID) -> list[WorkerStatus]:
    """Those that are connected to this gateway. Raises JobFailed."""
    return [WorkerStatus(**worker) for worker in json.loads(link.to(conn_id).call("GET", "workers"))]


def _id_given_to_caller(run_key: str) -> int | None:
    """Of a run that `powerjob-client` started. Services keep that id, and match it with the one that the job sees."""
    found = instance_ids.in_run_id(run_key.rpartition("/")[2])
    return found if found and found < 2**62 else None  # Anyone may name a run.


def _status(gateway: link.Link, key: str, cursor: int, wait: float, *, for_log: bool = False) -> JobStatus:
    query = f"cursor={cursor}&wait_ms={math.ceil(wait * 1000)}" + ("&for_log" if for_log else "")
    status = JobStatus.model_validate_json(gateway.call("GET", f"jobs/{key}?{query}", wait=wait))
    status.log = [masking.mask(line) for line in status.log]
    return status


def _call_with_retries(
    patience: float, handle: Handle, method: str, suffix: str = "", body: str | None = None
) -> bytes:
    """Call until the gateway answers. The key makes a repeated call harmless."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return link.to(handle["connId"]).call(method, f"jobs/{handle['key']}{suffix}", body)
        except link.Outage:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.5)
