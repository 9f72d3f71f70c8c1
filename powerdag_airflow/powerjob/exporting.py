"""Sends a file's jobs and workflows to the server. It never switches a schedule on there."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic.alias_generators import to_camel, to_snake

from powerdag_airflow.core.catalog import Catalog, Plan
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Job, NodeType, Workflow
from powerdag_airflow.core.schedules import schedule_of
from powerdag_airflow.powerjob import DEFAULT_CONN_ID, portability, records, saving
from powerdag_airflow.powerjob.client import Entity, Refused, connect
from powerdag_airflow.powerjob.clock import Clock
from powerdag_airflow.powerjob.entries import Entries, Entry, fetch

_NODE_FIELDS = ("node_id", "node_type", "job_id", "node_name", "node_params", "enable", "skip_when_failed")


@dataclass
class _Item:
    entry: Entry
    declared: Job | Workflow
    plan: Plan | None
    theirs: Entity | None = None


class Exporter:
    def __init__(self, path: Path, conn_id: str | None) -> None:
        self.entries = Entries(path.parent)
        self.items = _items(self.entries, path)
        linked = (item.entry.link["connId"] for item in self.items if "connId" in item.entry.link)
        self.conn_id = conn_id or next(linked, DEFAULT_CONN_ID)
        self.client = connect(self.conn_id)
        self._sent: dict[Entry, int] = {}

    def send(self, force: bool) -> Iterator[str]:
        """Yields a line for each record. Nothing is sent until all of them are known to fit."""
        clock = Clock.of(self.client)
        faults = []
        for item in self.items:
            if (server_id := item.entry.id_on(self.client, self.conn_id)) is not None:
                item.theirs = fetch(self.client, item.entry.kind, server_id)
                if not force and (doubt := item.entry.why_stale(item.theirs)):
                    faults.append(f"{doubt}; pass --force to overwrite it there")
            faults += [f"{item.entry}: {fault}" for fault in self._faults(item, clock)]
        if faults:
            raise BadInput("\n".join([*faults, "Nothing was sent."]))
        for item in self.items:
            try:
                yield f"{item.entry}: " + "; ".join(self._send(item))
            except Refused as error:
                raise Refused(f"{item.entry}: {error}") from None

    def _faults(self, item: _Item, clock: Clock) -> Iterator[str]:
        if item.theirs and "status" in item.theirs:
            yield 'it is deleted on the server; take out its "powerjob" and "appId" to make a new one'
        if isinstance(item.declared, Job):
            yield from portability.job_faults(item.declared)
            return
        assert item.plan
        yield from portability.workflow_faults(item.plan, clock)
        workflow = _workflow_record(item.declared)
        nodes = workflow["peWorkflowDAG"]["nodes"]
        if item.entry.kind == "schedule":
            plain = [records.without(node, "nodeId", "nodeName") for node in nodes]
            if not item.theirs or plain != [{"jobId": item.theirs["id"]}]:
                yield 'it is more than a schedule of a job on this server; remove its "powerjob" to make a workflow'
            return
        if records.is_scheduled(workflow) and workflow["timeExpressionType"] != "CRON":
            yield "PowerJob fires only a workflow's CRON schedule"
        if any(node.standalone for node in item.declared.graph.nodes):
            yield 'PowerJob has no "standalone" node in a workflow'
        in_file = {each.entry for each in self.items}
        for used in dict.fromkeys(filter(None, (self._used(item.entry, node) for node in nodes))):
            if used not in in_file and used.id_on(self.client, self.conn_id) is None:
                yield f"it needs {used}, which is not on this server; export that file first"

    def _send(self, item: _Item) -> Iterator[str]:
        entry, theirs = item.entry, item.theirs
        ours = self._record(item)
        was_firing = records.fires(theirs or {})
        fires_here = bool(item.plan and item.declared.enabled and schedule_of(item.plan.workflow))
        stays_on = was_firing and not fires_here if records.is_scheduled(ours) else records.is_on(theirs or {})
        ours["enable"] = stays_on
        if theirs and _renumbered(ours) == _renumbered(theirs | {"enable": records.is_on(theirs)}):
            server_id, action = theirs["id"], "unchanged, as"
        else:
            action = "updated, as" if theirs else "created, as"
            if entry.kind == "workflow":
                server_id = saving.save_workflow(self.client, ours, theirs)
            else:
                server_id = saving.save_job(self.client, ours)
        self._sent[entry] = server_id
        yield f"{action} {'workflow' if entry.kind == 'workflow' else 'job'} {server_id}"
        if records.is_scheduled(ours) and not stays_on:
            yield "its schedule is off on the server" + (" now, since it is on in the file" if was_firing else "")
        if left := portability.left_behind(item.declared):
            yield "PowerJob does without " + ", ".join(f'"{name}"' for name in left)
        if entry.link.get("connId", self.conn_id) == self.conn_id:
            self._link(entry, server_id)
        else:
            yield f'this is a copy: the file stays linked to connection "{entry.link["connId"]}"'

    def _record(self, item: _Item) -> Entity:
        """What the server should hold. Fields that a newer server has, and we do not know, stay as they are."""
        theirs = item.theirs or {}
        if isinstance(item.declared, Job):
            job = records.of_job(_fields(item.declared, records.JOB_DEFAULTS))
            job.setdefault("jobName", item.declared.processor_info)
            kept = [] if records.is_scheduled(job) else list(records.SCHEDULE)
            kept += ["jobParams"] if item.entry.link.get("paramsOnServer") and "jobParams" not in job else []
            return records.without(theirs, *(key for key in records.JOB_DEFAULTS if key not in kept)) | job
        workflow = _workflow_record(item.declared)
        if item.entry.kind == "schedule":
            schedule = records.definition("schedule", workflow)
            if schedule == records.schedule_for_airflow(theirs):
                return dict(theirs)
            return records.without(theirs, *records.SCHEDULE) | schedule
        workflow.setdefault("wfName", item.entry.dag_id)
        for node in workflow["peWorkflowDAG"]["nodes"]:
            if used := self._used(item.entry, node):
                node["jobId"] = self._sent.get(used) or used.id_on(self.client, self.conn_id)
        return records.without(theirs, *records.WORKFLOW_DEFAULTS) | workflow

    def _used(self, entry: Entry, node: Entity) -> Entry | None:
        if node.get("nodeType") == "DECISION":
            return None
        return self.entries.used_by(entry, "nodeType" not in node, node["jobId"])

    def _link(self, entry: Entry, server_id: int) -> None:
        """Note the server's id in the file, or the next export would make a second record."""
        theirs = fetch(self.client, entry.kind, server_id)
        link = records.without(entry.link, *(() if records.fires(theirs) else ("firesOnServer",))) | {
            "connId": self.conn_id,
            "appId": self.client.app_id,
            "jobId" if entry.kind == "schedule" else "id": server_id,
            "server": records.fingerprint(entry.kind, theirs),
        }
        if link != entry.link:
            entry.record["powerjob"] = link
            entry.save()


def _items(entries: Entries, path: Path) -> list[_Item]:
    """Jobs, then children, then their parents."""
    found = entries.of_file(path)
    if not found:
        raise BadInput(f"{path} is the console's export of a job, so the console can import it as it is")
    checked = Catalog(entries.root).check([path])
    if checked.faults:
        raise BadInput("\n".join(map(str, checked.faults)))
    plans = {plan.dag_id: plan for plan in checked.plans}
    jobs = [_Item(entry, Job.model_validate(entry.record), None) for entry in found if entry.is_job]
    workflows = [_Item(entry, plan.workflow, plan) for entry in found if (plan := plans.get(entry.dag_id))]
    workflows.sort(key=lambda item: _has_child(item.plan))
    return [item for item in jobs + workflows if not item.declared.deleted]


def _has_child(plan: Plan | None) -> bool:
    return bool(plan and any(node.node_type is NodeType.NESTED_WORKFLOW for node in plan.graph.nodes.values()))


def _renumbered(record: Entity) -> Entity:
    """With nodes numbered by their place, since the server gives each new node an id of its own."""
    if not (graph := record.get("peWorkflowDAG")):
        return record
    places = {node["nodeId"]: place for place, node in enumerate(graph["nodes"])}
    nodes = [records.without(node, "nodeId") for node in graph["nodes"]]
    edges = [(places.get(edge["from"]), places.get(edge["to"]), edge.get("property")) for edge in graph["edges"]]
    return record | {"peWorkflowDAG": (nodes, edges)}


def _fields(declared: Job | Workflow, names: Entity) -> Entity:
    fields = {name: getattr(declared, to_snake(name)) for name in names}
    return fields | {"lifeCycle": declared.life_cycle and declared.life_cycle.model_dump()}


def _workflow_record(workflow: Workflow) -> Entity:
    graph = {
        "nodes": [{to_camel(name): getattr(node, name) for name in _NODE_FIELDS} for node in workflow.graph.nodes],
        "edges": [{"from": edge.source, "to": edge.target, "property": edge.property} for edge in workflow.graph.edges],
    }
    fields = _fields(workflow, records.WORKFLOW_DEFAULTS)
    return records.of_workflow(fields | {"maxWfInstanceNum": workflow.max_wf_instance_num, "dag": graph})
