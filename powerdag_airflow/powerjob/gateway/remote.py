"""Airflow's side of the gateway: the Remote protocol for jobs with "runOn": "workers"."""

import hashlib
import json
import math
import re
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from queue import Empty, Full, LifoQueue
from typing import NamedTuple

import httpx
from pydantic import ValidationError

from powerdag_airflow.core import connections
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, ProcessorType
from powerdag_airflow.core.processors import standalone
from powerdag_airflow.core.processors.remote import Handle, Poll
from powerdag_airflow.powerjob.gateway import late_log, limits
from powerdag_airflow.powerjob.gateway.api import DEFAULT_PORT, JobRequest, JobStatus, WorkerStatus
from powerdag_airflow.powerjob.gateway.cluster import id_of

DEFAULT_CONN_ID = "powerdag_gateway"

# For how many seconds each call is retried while the gateway is down.
START_PATIENCE = 30.0
STOP_PATIENCE = 10.0
POLL_PATIENCE = 3600.0

_CONNECTION_SECONDS = 30
_ANSWER_SECONDS = 20

# A poll that waits holds a socket, of which a process may have only 1,024. Jobs beyond these ask now and then.
_waiting_polls = threading.BoundedSemaphore(400)
_idle_clients: LifoQueue[httpx.Client] = LifoQueue(32)


class _Gateway(NamedTuple):
    conn_id: str
    url: str
    token: str

    def __repr__(self) -> str:
        return f'the gateway at {self.url} (connection "{self.conn_id}")'


class _Outage(JobFailed):
    """The gateway did not answer, which may pass."""


class _NoConnection(JobFailed):
    """The connection was not found. This may pass: Airflow reports a failed look-up in the same way."""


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
    return faults


def start(job: Job, ctx: JobContext, key: str) -> Handle:
    if faults := check(job):
        raise JobFailed("; ".join(faults))
    try:
        order = JobRequest.model_validate(
            {name: getattr(job, name) for name in JobRequest.model_fields.keys() & Job.model_fields.keys()}
            | {
                "app_name": job.app_name.strip(),
                "job_id": (job.id or 0) % 2**63,
                "wf_instance_id": id_of(ctx.run_key) if ctx.run_key else None,
                "job_params": ctx.job_params,
                "context": {} if job.standalone else dict(ctx.workflow_context),
                "instance_params": standalone.instance_params(ctx) if job.standalone else None,
            }
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise JobFailed(f"the job cannot be sent to the gateway: {first['loc'][0]}: {first['msg']}") from None
    handle = {"connId": job.conn_id or DEFAULT_CONN_ID, "key": hashlib.sha256(key.encode()).hexdigest(), "cursor": 0}
    _call_with_retries(START_PATIENCE, handle, "PUT", body=order.model_dump_json())
    return handle


def poll(handle: Handle, wait: float = 0) -> Poll:
    waits = wait > 0 and _waiting_polls.acquire(blocking=False)
    try:
        gateway = _gateway(handle["connId"])
        status = _status(gateway, handle["key"], handle["cursor"], wait if waits else 0)
    except (_Outage, _NoConnection) as outage:
        if "downSince" not in handle:
            return Poll(handle | {"downSince": time.time()}, log=(f"Still waiting, though {outage}",))
        if time.time() - handle["downSince"] > POLL_PATIENCE:
            raise JobFailed(f"{outage}; it has been down for {POLL_PATIENCE / 60:g} minutes") from None
        return Poll(handle)
    finally:
        if waits:
            _waiting_polls.release()
    moved = {"connId": handle["connId"], "key": handle["key"], "cursor": status.cursor}
    copy_late_log = None
    if status.ended and not status.done:
        # With the address as it is now: a task that has ended can look no connection up.
        read = partial(_status, gateway, handle["key"], wait=limits.LATE_LOG_SECONDS, for_log=True)
        copy_late_log = partial(late_log.copy, gateway.url, read, status.cursor)
    ended = status.ended or status.done
    return Poll(moved, ended, status.succeeded, status.result, status.appended, tuple(status.log), copy_late_log)


def stop(handle: Handle) -> None:
    _call_with_retries(STOP_PATIENCE, handle, "POST", "/stop")


def workers(conn_id: str = DEFAULT_CONN_ID) -> list[WorkerStatus]:
    """Those that are connected to this gateway. Raises JobFailed."""
    return [WorkerStatus(**worker) for worker in json.loads(_call(_gateway(conn_id), "GET", "workers"))]


def _status(gateway: _Gateway, key: str, cursor: int, wait: float, *, for_log: bool = False) -> JobStatus:
    query = f"cursor={cursor}&wait_ms={math.ceil(wait * 1000)}" + ("&for_log" if for_log else "")
    return JobStatus.model_validate_json(_call(gateway, "GET", f"jobs/{key}?{query}", wait=wait))


def _call_with_retries(patience: float, handle: Handle, method: str, suffix: str = "", body: str | None = None) -> None:
    """Call until the gateway answers. The key makes a repeated call harmless."""
    deadline = time.monotonic() + patience
    while True:
        try:
            _call(_gateway(handle["connId"]), method, f"jobs/{handle['key']}{suffix}", body)
            return
        except _Outage:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.5)


def _call(gateway: _Gateway, method: str, path: str, body: str | None = None, wait: float = 0) -> bytes:
    headers = {b"Authorization": f"Bearer {gateway.token}".encode(), b"Content-Type": b"application/json"}
    timeout = httpx.Timeout(_ANSWER_SECONDS + wait, connect=3)
    try:
        with _client() as http:
            response = http.request(method, f"{gateway.url}/api/{path}", content=body, headers=headers, timeout=timeout)
    except httpx.HTTPError as error:
        raise _Outage(f"{gateway} cannot be reached: {str(error) or type(error).__name__}") from None
    if response.is_server_error:
        raise _Outage(f"{gateway} answers with status {response.status_code}")
    if not response.is_success:
        raise JobFailed(f"{gateway} refused with status {response.status_code}: {response.text[:300]}")
    # A PowerJob server has the same port, and wraps even its errors in a 200.
    if "powerdag-gateway" not in response.headers:
        raise JobFailed(f"{gateway} is some other server; start one with `powerdag gateway`")
    return response.content


def _gateway(conn_id: str) -> _Gateway:
    """Kept for a while, as each look-up may be a call to Airflow."""
    return _look_up(conn_id, int(time.monotonic() / _CONNECTION_SECONDS))


@lru_cache(maxsize=64)
def _look_up(conn_id: str, _period: int) -> _Gateway:
    try:
        connection = connections.get(conn_id)
    except JobFailed as error:
        raise _NoConnection(str(error)) from None
    token = (connection.password or "").strip()
    if not connection.host or not token or not token.isprintable():
        raise JobFailed(f'connection "{conn_id}" needs the gateway\'s host, and its token as the password')
    url = connections.url_of(connection, port=DEFAULT_PORT).copy_with(userinfo=b"")
    return _Gateway(conn_id, str(url).rstrip("/"), token)


@contextmanager
def _client() -> Iterator[httpx.Client]:
    """One for each request under way. A client that many threads share closes connections that they are using."""
    try:
        client = _idle_clients.get_nowait()
    except Empty:
        # The environment's proxy would see the token. The system's certificates still count.
        client = httpx.Client(trust_env=False, verify=_certificates())
    try:
        yield client
    finally:
        try:
            _idle_clients.put_nowait(client)
        except Full:
            client.close()


@cache
def _certificates() -> ssl.SSLContext:
    return ssl.create_default_context()
