"""Turns a server's jobs and workflows into files, one for each, with every schedule off."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import standalone
from powerdag_airflow.core.schedules import wrapping
from powerdag_airflow.powerjob import carrier, records
from powerdag_airflow.powerjob.client import Client, Entity, Refused
from powerdag_airflow.powerjob.clock import Clock
from powerdag_airflow.powerjob.entries import Entries, Entry, fetch
from powerdag_airflow.powerjob.records import Kind

Fetched = dict[tuple[Kind, int], Entity]

_GONE = re.compile("can't find|not belong to the app|other app's")
_CHOICES = ("allowOverride",)
"""Import asks the user to add these, so they do not count as an edit, and outlast the next import."""


@dataclass(frozen=True)
class Options:
    conn_id: str
    run_on: str | None = None
    timezone: str | None = None
    with_secrets: bool = False


@dataclass
class Outcome:
    """What became of one record."""

    entry: Entry
    action: str = "written"
    """written, updated, unchanged, kept (an edited file whose record has changed too) or skipped."""
    notes: list[str] = field(default_factory=list)


def fetch_app(client: Client) -> Fetched:
    listed = [item["id"] for item in client.workflows() if not _is_ours(item["wfName"])]
    jobs = {job["id"]: records.of_job(job) for job in client.call("fetchAllJob") if not _is_ours(job["jobName"])}
    fetched = fetch_ids(client, listed, [job_id for job_id, job in jobs.items() if "status" not in job], jobs)
    # A deleted workflow looks disabled when it is fetched; only the list leaves it out.
    for key in fetched.keys() - {("workflow", workflow_id) for workflow_id in listed}:
        if key[0] == "workflow":
            fetched[key] |= {"status": "DELETED"}
    return fetched


def _is_ours(name: str | None) -> bool:
    return (name or "").startswith(carrier.PREFIX)


def fetch_ids(
    client: Client, workflow_ids: Iterable[int], job_ids: Iterable[int], jobs: dict[int, Entity] | None = None
) -> Fetched:
    """These records and all that they use, each fetched once. `jobs` are those already at hand."""
    fetched: Fetched = {}
    wanted: list[tuple[Kind, int]] = [("workflow", each) for each in workflow_ids]
    wanted += [("job", each) for each in job_ids]
    named = set(wanted)
    for kind, server_id in wanted:
        if (kind, server_id) in fetched:
            continue
        at_hand = jobs.get(server_id) if jobs and kind == "job" else None
        try:
            record = fetched[kind, server_id] = at_hand or fetch(client, kind, server_id)
        except Refused as error:
            if (kind, server_id) in named or not _GONE.search(str(error)):
                raise
            continue  # It holds up only the workflows that use it, and the check of their files names it.
        if kind == "workflow":
            for node in record["peWorkflowDAG"]["nodes"]:
                if node.get("nodeType") != "DECISION" and "jobId" in node:
                    wanted.append(("workflow" if "nodeType" in node else "job", node["jobId"]))
        elif "status" not in record:
            called = "timeExpressionType" not in record and (kind, server_id) in named  # Its type is the default, API.
            if called or records.is_scheduled(record):
                fetched["schedule", server_id] = record
    return fetched


class Importer:
    def __init__(self, client: Client, folder: Path, options: Options) -> None:
        self.client, self.folder, self.options = client, folder, options
        self.clock = Clock.of(client)
        self.present = {entry.origin: entry for entry in Entries(folder).all}
        if options.timezone and not self.clock.agrees_with(options.timezone):
            raise BadInput(f"the server's time zone is {self.clock}, which {options.timezone} is not")

    def write(self, fetched: Fetched) -> list[Outcome]:
        """Jobs come first, so that Airflow meets no workflow without them."""
        outcomes = [self._draft(kind, server_id, theirs) for (kind, server_id), theirs in sorted(fetched.items())]
        for outcome in outcomes:
            self._place(outcome)
        return outcomes

    def _draft(self, kind: Kind, server_id: int, theirs: Entity) -> Outcome:
        app_id = self.client.app_id
        old = self.present.get((app_id, kind, server_id))
        earlier = old.record if old else {}
        link: Entity = {"connId": self.options.conn_id, "appId": app_id}
        link["jobId" if kind == "schedule" else "id"] = server_id
        if kind != "job":
            link["appName"] = self.client.settings.app_name  # The gateway lets that app's services start it.
        notes: list[str] = []
        if kind == "job":
            record = self._job(theirs, earlier, link, notes)
        else:
            record = _one_node_workflow(theirs, notes) if kind == "schedule" else dict(theirs)
            record = self._workflow(kind, record, theirs, earlier, notes)
        link |= {"server": records.fingerprint(kind, theirs), "file": records.digest(record)}
        if kind != "job" and records.fires(theirs):
            link["firesOnServer"] = True
        record |= {key: earlier[key] for key in _CHOICES if key in earlier} | {"powerjob": link}
        app = re.sub(r"[^\w-]", "_", self.client.settings.app_name)
        started_by = "schedule" if records.is_scheduled(theirs) else "api"
        name = f"{app}_job_{server_id}_{started_by}" if kind == "schedule" else f"{app}_{kind}_{server_id}"
        return Outcome(Entry(self.folder / f"{name}.json", record, record, kind == "job"), notes=notes)

    def _job(self, theirs: Entity, earlier: Entity, link: Entity, notes: list[str]) -> Entity:
        job = records.definition("job", theirs)
        job["runOn"] = place = self.options.run_on or earlier.get("runOn", "server")
        if place == "workers":
            job["appName"] = self.client.settings.app_name
        elif place == "server":
            job["connId"] = self.options.conn_id
            if records.holds_secret(job.get("jobParams")) and not self.options.with_secrets:
                del job["jobParams"]
                link["paramsOnServer"] = True
                notes.append('its "jobParams" hold a secret, so they stay on the server, which goes on using them')
        return job

    def _workflow(self, kind: Kind, workflow: Entity, theirs: Entity, earlier: Entity, notes: list[str]) -> Entity:
        graph = workflow.pop("peWorkflowDAG")
        zone = self.options.timezone or earlier.get("timezone") or self.clock.zone()
        if zone:
            workflow["timezone"] = zone
        elif records.is_scheduled(workflow):
            raise BadInput(
                f"the server calls its time zone {self.clock}, which does not say which one it is; "
                "name it with --timezone, such as --timezone Europe/London"
            )
        if any(node.get("nodeType") == "DECISION" for node in graph["nodes"]):
            workflow["language"] = "groovy"  # Whatever the folder's default is.
        if theirs.get("timeExpressionType") == "CRON":
            _keep_fire_times(workflow, theirs.get("timeExpression", ""), notes)
        if records.is_scheduled(theirs):
            workflow["enable"] = False
            if kind == "workflow" and theirs["timeExpressionType"] != "CRON":
                notes.append("PowerJob fires only a workflow's CRON schedule, so this one has never fired")
            if records.is_on(theirs):
                notes.append("its schedule is on in PowerJob and off here; `powerdag cutover` moves it")
            else:
                notes.append("its schedule is off in PowerJob, and stays off here")
        else:
            workflow.pop("enable", None)
        return workflow | {"peWorkflowDAG": graph}

    def _place(self, outcome: Outcome) -> None:
        new = outcome.entry
        old = self.present.get(new.origin)
        if old:
            outcome.entry = old
            if settled := self._why_left_alone(old, new):
                outcome.action, outcome.notes = settled
                return
            outcome.action = "updated"
        elif new.path.exists():
            outcome.action, outcome.notes = "skipped", ["a file of that name holds something else; rename it"]
            return
        if (where := _secret_in(new.record)) and not self.options.with_secrets:
            outcome.action = "skipped"
            outcome.notes = [f"{where} seems to hold a secret; take it out in PowerJob, or pass --with-secrets"]
            return
        if old:
            old.record.clear()
            old.record.update(new.record)
        outcome.entry.save()

    def _why_left_alone(self, old: Entry, new: Entry) -> tuple[str, list[str]] | None:
        if old.link.get("connId", self.options.conn_id) != self.options.conn_id:
            return "skipped", [f'it came from connection "{old.link["connId"]}"; give each server a folder of its own']
        if old.record == new.record:
            return "unchanged", []
        if old.link.get("file") == records.digest(records.without(old.record, "powerjob", *_CHOICES)):
            return None
        moved = self.options.run_on and old.is_job and old.record.get("runOn") != self.options.run_on
        if old.link.get("server") == new.link["server"] and not moved:
            return "unchanged", []
        keys = sorted((old.record.keys() | new.record.keys()) - {"powerjob"})
        differing = ", ".join(key for key in keys if old.record.get(key) != new.record.get(key))
        return "kept", [
            f"it is not as import left it, and differs in {differing or 'its link'}; delete it to start anew"
        ]


def _one_node_workflow(job: Entity, notes: list[str]) -> Entity:
    if not records.is_scheduled(job):
        notes.append("to start this job, a service can go on using powerjob-client, pointed at `powerdag gateway`")
        return standalone.workflow_of(job, {}) | {"wfDescription": f"Starts PowerJob job {job['id']} on its own"}
    description = f"The schedule of PowerJob job {job['id']}"
    return standalone.workflow_of(job, standalone.schedule_of(job)) | {"wfDescription": description}


def _keep_fire_times(workflow: Entity, expression: str, notes: list[str]) -> None:
    if (fired := wrapping.as_powerjob_fires(expression)) != expression:
        workflow["timeExpression"] = fired
        notes.append(
            f'PowerJob cuts a range that wraps around short, so "{expression}" became "{fired}", which is when it '
            f'fired; for the whole range, write "{wrapping.spelt_out(expression)}"'
        )


def _secret_in(record: Entity) -> str | None:
    texts = {f'"{key}"': value for key, value in record.items() if isinstance(value, str) and not key.endswith("Name")}
    for node in record.get("peWorkflowDAG", {}).get("nodes", ()):
        if node.get("nodeType") != "DECISION":
            texts[f'"nodeParams" of node {node["nodeId"]}'] = node.get("nodeParams", "")
    return next((where for where, text in texts.items() if records.holds_secret(text)), None)
