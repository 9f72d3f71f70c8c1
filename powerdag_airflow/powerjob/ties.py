"""All that would stop working if an app's PowerJob server were switched off."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.powerjob import DEFAULT_CONN_ID, importing, records
from powerdag_airflow.powerjob.client import Client, Entity
from powerdag_airflow.powerjob.clock import Clock
from powerdag_airflow.powerjob.entries import Entries
from powerdag_airflow.powerjob.records import Kind

_WORKER_GONE = 9999


def find(client: Client, conn_id: str, folder: Path, recent: timedelta) -> dict[str, list[str]]:
    """Lines by heading. Each heading says what to do, and has at least one line."""
    live = {key: record for key, record in sorted(importing.fetch_app(client).items()) if "status" not in record}
    own = {key: record for key, record in live.items() if key[0] != "schedule"}
    checked = Catalog(folder).check()
    jobs = (step.job for plan in checked.plans for step in plan.steps.values() if step.job and step.node.enable)
    ties = {
        "Missing or out of date in the folder; run `powerdag import`": _not_imported(client, conn_id, folder, live),
        "Files that Airflow cannot load": map(str, checked.faults),
        "Schedules that the server fires; run `powerdag cutover`": (
            _name(kind, record) for (kind, _), record in own.items() if _fires(kind, record)
        ),
        "Jobs that Airflow runs on the server; import them with --run-on": (
            f"job {job.id} ({job.job_name})"
            for job in jobs
            if job.run_on == "server" and (job.conn_id or DEFAULT_CONN_ID) == conn_id
        ),
        "Jobs in container jars, which the gateway does not serve; put their classes on the workers' class path": (
            _name(kind, record) for (kind, _), record in own.items() if _is_in_container(record)
        ),
        "Workers that follow the server; point them at `powerdag gateway`": _workers(client),
        "Runs that have not ended on the server; keep a worker there until they have": _unfinished(client),
        "Started on the server of late; point their callers at the gateway": _recent_starts(client, own, recent),
    }
    return {heading: unique for heading, lines in ties.items() if (unique := list(dict.fromkeys(lines)))}


def _name(kind: Kind, record: Entity) -> str:
    if kind == "workflow":
        return f"workflow {record['id']} ({record.get('wfName', '')})"
    return f"{'the DAG of ' if kind == 'schedule' else ''}job {record['id']} ({record.get('jobName', '')})"


def _fires(kind: Kind, record: Entity) -> bool:
    return records.fires(record) and (kind == "job" or record["timeExpressionType"] == "CRON")


def _is_in_container(record: Entity) -> bool:
    return record.get("processorType") == "EXTERNAL" and bool(re.match(r"\d+#", record.get("processorInfo", "")))


def _not_imported(client: Client, conn_id: str, folder: Path, live: importing.Fetched) -> Iterator[str]:
    present = {(entry.kind, entry.id_on(client, conn_id)): entry for entry in Entries(folder).all}
    for (kind, server_id), record in live.items():
        entry = present.get((kind, server_id))
        if entry is None:
            yield f"{_name(kind, record)} has no file"
        elif "server" in entry.link and (doubt := entry.why_stale(record)):  # A saved reply has no fingerprint.
            yield doubt


def _workers(client: Client) -> Iterator[str]:
    for worker in client.console_get("/system/listWorker"):
        if worker["status"] != _WORKER_GONE:
            on_akka = worker.get("protocol") == "AKKA"
            yield worker["address"] + (", which must change from Akka to HTTP" if on_akka else "")


def _unfinished(client: Client) -> Iterator[str]:
    page = {"index": 0, "pageSize": 100}
    for status in ("WAITING", "RUNNING"):
        for run in client.console("/wfInstance/list", page | {"status": status})["data"] or ():
            yield f"run {run['wfInstanceId']} of workflow {run['workflowId']}"
    for status in ("WAITING_DISPATCH", "WAITING_WORKER_RECEIVE", "RUNNING"):
        for run in client.console("/instance/list", {**page, "status": status, "type": "NORMAL"})["data"] or ():
            yield f"run {run['instanceId']} of job {run['jobId']}"


def _recent_starts(client: Client, own: importing.Fetched, recent: timedelta) -> Iterator[str]:
    """The server does not note who started a run. With no schedule on, someone has called."""
    since = f"{datetime.now(timezone(Clock.of(client).offset)) - recent:%Y-%m-%d %H:%M:%S}"
    newest = {"index": 0, "pageSize": 1}
    for (kind, server_id), record in own.items():
        if _fires(kind, record):
            continue
        if kind == "workflow":
            page = client.console("/wfInstance/list", newest | {"workflowId": server_id})
        else:
            page = client.console("/instance/list", {**newest, "jobId": server_id, "type": "NORMAL"})
        for run in page["data"] or ():
            started = run["actualTriggerTime"]
            if started[:1].isdecimal() and started >= since:  # One that waits to start has no time yet.
                yield f"{_name(kind, record)}, last at {started}"
