"""Runs a job with `"runOn": "server"`. This is the Remote protocol of processors/remote.py."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, Switch, compact
from powerdag_airflow.core.processors import standalone
from powerdag_airflow.core.processors.remote import Handle, Poll
from powerdag_airflow.powerjob import DEFAULT_CONN_ID, carrier, copies
from powerdag_airflow.powerjob.client import Client, Entity, NoAnswer, Refused, Unreachable, connect

ATTEMPT_KEY = "powerdag.attempt"
"""Added to the context that the server sees, so that a run can be found again."""

OUTAGE_SECONDS = 3600
STOP_TRIES = 3

# A run of a workflow, and an instance of a job, number their states differently.
_RUN_GOES_ON, _RUN_SUCCEEDED = (1, 2), 4
_INSTANCE_GOES_ON, _INSTANCE_SUCCEEDED = (1, 2, 3), 5
_ALREADY_ENDED = ("already stopped", "can't stop finished instance")
_UNKNOWN = ("can't find workflow instance", "can't find instance", "invalid instanceId")


def handle_ahead(job: Job, key: str) -> None:
    """The server chooses the id."""


def has_failed(job: Job, key: str) -> bool:
    """The server cannot be asked by a key alone."""
    return False


def start(job: Job, ctx: JobContext, key: str, *, attached: bool = False) -> Handle:
    conn_id = job.conn_id or DEFAULT_CONN_ID
    mark = hashlib.sha256(key.encode()).hexdigest()[:32]
    with _as_job_failure():
        client = connect(conn_id)
        theirs = _the_same_job(client, job, conn_id)
        if job.standalone:
            return {"connId": conn_id, "instanceId": str(_start_alone(client, theirs, ctx))}
        theirs = copies.runnable(client, theirs)
        workflow_id = carrier.carrier_of(client, theirs, ctx.job_params)
        run_id = carrier.find_run(client, workflow_id, theirs["id"], mark)
        if run_id is None:
            context = compact({**ctx.workflow_context, ATTEMPT_KEY: mark})
            run_id = _run(client, workflow_id, theirs["id"], context, mark)
    ctx.log.info("PowerJob runs job %s as instance %s of workflow %s", theirs["id"], run_id, workflow_id)
    return {"connId": conn_id, "wfInstanceId": str(run_id)}


def poll(handle: Handle, wait: float = 0) -> Poll:
    """A PowerJob server cannot be made to wait for news."""
    try:
        client = _polling_client(handle["connId"], int(time.monotonic() / 60))
        method, which = _call_for("fetch{}Info", handle)
        run = client.call(method, **which)
    except PowerDagError as error:
        return _during_outage(handle, error)
    log: tuple[str, ...] = ("PowerJob answers again",) if "outageSince" in handle else ()
    handle = {key: value for key, value in handle.items() if key != "outageSince"}
    return _of_instance(handle, run, log) if "instanceId" in handle else _of_carrier(handle, run, log)


def stop(handle: Handle) -> None:
    method, which = _call_for("stop{}", handle)
    with _as_job_failure():
        for tries_left in reversed(range(STOP_TRIES)):
            try:
                connect(handle["connId"]).call(method, **which)
                return
            except Refused as error:
                if any(sign in str(error) for sign in _ALREADY_ENDED):
                    return
                raise
            except Unreachable as error:
                if not tries_left:
                    raise JobFailed(f"{_name_of(handle)} was not stopped: {error}") from None
                time.sleep(0.5)


def _call_for(method: str, handle: Handle) -> tuple[str, dict[str, str]]:
    """The OpenAPI has each call twice: for an instance of a job, and for a run of a workflow."""
    kind, key = ("Instance", "instanceId") if "instanceId" in handle else ("WfInstance", "wfInstanceId")
    return method.format(kind), {key: handle[key]}


def _name_of(handle: Handle) -> str:
    return (
        f"instance {handle['instanceId']}" if "instanceId" in handle else f"workflow instance {handle['wfInstanceId']}"
    )


def _of_instance(handle: Handle, instance: Entity, log: tuple[str, ...]) -> Poll:
    if instance["status"] in _INSTANCE_GOES_ON:
        return Poll(handle, log=log)
    _hide_secrets_of(instance.get("jobParams"))
    log += (f"The job's log is in PowerJob's console, under {_name_of(handle)}",)
    return Poll(handle, True, instance["status"] == _INSTANCE_SUCCEEDED, instance["result"] or "", log=log)


def _of_carrier(handle: Handle, run: Entity, log: tuple[str, ...]) -> Poll:
    if run["status"] in _RUN_GOES_ON:
        return Poll(handle, log=log)
    # A failed workflow says only "middle job failed"; the node has the job's own words.
    node: Entity = next(iter(json.loads(run["dag"] or "{}").get("nodes", ())), {})
    _hide_secrets_of(node.get("nodeParams"))
    result = node.get("result") or ""
    if node.get("instanceId"):
        log += (f"The job's log is in PowerJob's console, under workflow task instance {node['instanceId']}",)
    if node.get("result") is None:  # The job gave none, as when the run was stopped or never started it.
        result = run["result"] or ""
    return Poll(handle, True, run["status"] == _RUN_SUCCEEDED, result, _appends(run), log)


def _hide_secrets_of(params: str | None) -> None:
    """The job may echo parameters that stayed on the server, and that no file here shows."""
    masking.remember(masking.secrets_in(params or ""))


@lru_cache(maxsize=32)
def _polling_client(conn_id: str, _minute: int) -> Client:
    """Cached for a minute, since looking a connection up calls Airflow or a secrets backend."""
    return connect(conn_id)


@contextmanager
def _as_job_failure() -> Iterator[None]:
    try:
        yield
    except PowerDagError as error:
        raise JobFailed(str(error)) from None


def _the_same_job(client: Client, job: Job, conn_id: str) -> Entity:
    """The server's record of the job. An id alone could be some other job's."""
    job_id = job.powerjob.get("id", job.id) if job.powerjob.get("connId") == conn_id else job.id
    if job_id is None:
        raise JobFailed('a job that runs on a PowerJob server needs its "id" there')
    theirs = client.job(job_id)
    if theirs["status"] == Switch.DELETED:
        raise JobFailed(f"job {job_id} has been deleted on the PowerJob server")
    if (theirs["processorInfo"] or "").strip() != job.processor_info.strip():
        raise JobFailed(
            f'job {job_id} on the PowerJob server, "{theirs["jobName"]}", has another "processorInfo" than the file '
            "gives it; bring the two in line with `powerdag import` or `powerdag export`"
        )
    return theirs


def _start_alone(client: Client, theirs: Entity, ctx: JobContext) -> int:
    """With no carrier, so that the processor gets the init params as they are. They can carry no mark of ours."""
    job_id, given = copies.runnable(client, theirs, ctx.job_params)["id"], standalone.instance_params(ctx)
    try:
        instance_id = int(client.call("runJob", jobId=job_id, **({"instanceParams": given} if given else {})))
    except NoAnswer as error:
        raise JobFailed(f"{error}; see in the console whether job {job_id} started") from None
    ctx.log.info("PowerJob runs job %s as instance %s", job_id, instance_id)
    return instance_id


def _run(client: Client, workflow_id: int, job_id: int, context: str, mark: str) -> int:
    try:
        return int(client.call("runWorkflow", workflowId=workflow_id, initParams=context))
    except NoAnswer as error:
        with suppress(Unreachable):
            if run_id := carrier.find_run(client, workflow_id, job_id, mark):
                return run_id
        raise JobFailed(f"{error}; see in the console whether workflow {workflow_id} started") from None


def _during_outage(handle: Handle, error: PowerDagError) -> Poll:
    """Keep waiting, since the job runs on. A refusal counts as an outage: PowerJob reports a lost database so."""
    if any(sign in str(error) for sign in _UNKNOWN):
        raise JobFailed(str(error))
    if "outageSince" not in handle:
        return Poll({**handle, "outageSince": time.time()}, log=(f"{error}; waiting",))
    if time.time() - handle["outageSince"] > OUTAGE_SECONDS:
        raise JobFailed(f"no news for an hour of {_name_of(handle)}, which may still run: {error}")
    return Poll(handle)


def _appends(run: Entity) -> dict[str, str]:
    """Only the keys that changed: the rest may be stale by now."""
    given, now = json.loads(run["wfInitParams"]), json.loads(run["wfContext"])
    if ATTEMPT_KEY not in now:  # The server did not read the init params as a context.
        given = {"initParams": run["wfInitParams"]}
    return {key: compact(value) for key, value in now.items() if value is not None and given.get(key) != value}
