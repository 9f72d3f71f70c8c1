"""Tells the forms of a workflow file apart, and ours from other tools' JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import reading, standalone
from powerdag_airflow.core.model.fields import NodeType, as_code, as_id, known_keys
from powerdag_airflow.core.model.workflow import GRAPH_KEYS, Workflow

Raw = dict[str, Any]

# A broken file is reported if it holds one of _SURE_SIGNS. A file that holds none of _SIGNS is not parsed at all.
_SURE_SIGNS = ('"nodeid"', '"nodeid\\"', '"peworkflowdag"', '"pedag"', '"wfname"', '"processorinfo"')
_SIGNS = (*_SURE_SIGNS, '"jobid', '"processortype"', '"nodeparams"')
_FORMS = 'a graph ("nodes" and "edges"), a workflow ("peWorkflowDAG") or a bundle ("workflows" and "jobs")'


class NotOurs(BadInput):
    """JSON that belongs to something else. It is an error only where the user names the file."""


@dataclass(eq=False)
class Source:
    """One file, sorted into workflows and jobs that are not validated yet."""

    path: Path
    data: bytes
    document: Any
    workflows: list[Raw] = field(default_factory=list)
    """Not copies: editing one changes `document`. A bare graph has not been wrapped in a workflow yet."""
    jobs: list[Raw] = field(default_factory=list)
    """All of the file's jobs, also those inside its workflows."""
    bundle: bool = True
    console_export: bool = False
    """Its workflow and its job are made from one exported job, so they are not part of `document`."""

    @cached_property
    def duplicate_key(self) -> str | None:
        try:
            json.loads(reading.decode(self.data), object_pairs_hook=reading.unique_keys)
        except BadInput as error:
            return str(error)
        return None


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # Asking for the limit outright would allocate it for every small file.
            head = file.read(65536)
            return head if len(head) < 65536 else head + file.read(limits.FILE_BYTES)
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None


def read(path: Path, data: bytes | None = None, *, named: bool = True) -> Source:
    """Raises BadInput for a broken file, and NotOurs for another tool's. A `named` file is taken to be ours."""
    data = read_bytes(path) if data is None else data
    sample = data if len(data) <= limits.FILE_BYTES else data[: limits.MIB]
    text = "" if named else reading.decode(sample, "replace").lower()
    if not named and not any(sign in text for sign in _SIGNS):
        raise NotOurs(f"not {_FORMS}")
    try:
        document = reading.parse(data)
    except BadInput as error:
        if named or any(sign in text for sign in _SURE_SIGNS):
            raise
        raise NotOurs(str(error)) from None
    source = Source(path, data, document)
    _sort(_unwrap(document), source)
    return source


def own_jobs(workflow: Raw) -> list[Raw]:
    """The jobs that a workflow, or its graph, carries."""
    holders = [workflow, *(value for key, value in workflow.items() if key.lower() in GRAPH_KEYS)]
    return [job for holder in holders if isinstance(holder, dict) for job in _objects(holder, "jobs")]


def _unwrap(document: Any) -> Any:
    """Takes off PowerJob's reply envelope, then the page around a list."""
    if isinstance(document, dict) and str(document.get("success")).lower() == "false" and not _is_workflow(document):
        raise NotOurs(f"this is PowerJob's reply to a request that failed: {document.get('message') or 'no reason'}")
    while isinstance(document, dict) and "data" in document and document.keys() & {"success", "totalItems", "pageSize"}:
        document = document["data"]
    return document


def _sort(content: Any, source: Source) -> None:
    if _is_workflow(content):
        source.workflows, source.bundle = [content], False
    elif _is_job(content) and standalone.is_console_export(content):
        workflow, job = standalone.split_console_export(content)
        source.workflows, source.jobs, source.bundle, source.console_export = [workflow], [job], False, True
    elif _is_job(content):
        source.jobs = [content]
    elif isinstance(content, list) and any(_is_workflow(item) or _is_job(item) for item in content):
        for item in _objects({"the list": content}, "the list"):
            (source.workflows if _is_workflow(item) else source.jobs).append(item)
    elif isinstance(content, dict) and (lists := set(_bundled(content))):
        if stray := lists - {"workflows", "jobs"}:
            raise BadInput(f'unknown field "{min(stray)}"; a bundle has "workflows" and "jobs"')
        source.workflows, source.jobs = _objects(content, "workflows"), _objects(content, "jobs")
    elif isinstance(content, dict) and content.get("nodes") == []:
        raise NotOurs("the graph has no nodes")
    else:
        raise NotOurs(f"not {_FORMS}")
    source.jobs = [*source.jobs, *(job for workflow in source.workflows for job in own_jobs(workflow))]


def _bundled(content: Raw) -> Iterator[str]:
    """The keys under which workflows or jobs are listed."""
    for key, value in content.items():
        items = value if isinstance(value, list) else [value]
        if key.lower().startswith(("work", "job")) and any(_is_workflow(item) or _is_job(item) for item in items):
            yield key


def _objects(holder: Raw, key: str) -> list[Raw]:
    items = holder.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise BadInput(f'"{key}" should be a list of objects')
    return items


def as_workflow(raw: Raw) -> Raw:
    """A bare graph becomes a workflow. Unknown keys go to both, so that either can spot a misspelling."""
    has_graph = any(key.lower() in GRAPH_KEYS and value for key, value in raw.items())
    if has_graph or not (_is_graph(raw) or "nodes" in raw):
        return raw
    graph = {key: value for key, value in raw.items() if key not in known_keys(Workflow)}
    return {**{key: value for key, value in raw.items() if key not in ("nodes", "edges")}, "peWorkflowDAG": graph}


def _is_job(value: Any) -> bool:
    return isinstance(value, dict) and any(key.lower() in ("processorinfo", "processortype") for key in value)


def _is_workflow(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    for key, item in value.items():
        name = key.lower()
        if name in ("peworkflowdag", "pedag", "wfname"):
            return True
        if name == "dag" and ('"nodeId"' in item if isinstance(item, str) else _is_graph(item)):
            return True
    return _is_graph(value)


def _is_graph(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    edges = value.get("edges")
    our_edges = not isinstance(edges, list) or all(isinstance(edge, dict) and "from" in edge for edge in edges[:1])
    lists = (items for key, items in value.items() if key.lower().startswith("nod") and isinstance(items, list))
    return any(isinstance(node, dict) and _is_node(node, our_edges) for nodes in lists for node in nodes)


def _is_node(node: Raw, our_edges: bool) -> bool:
    if "nodeParams" in node or "skipWhenFailed" in node or ("jobId" in node and "nodeId" in node):
        return True
    if not our_edges:
        return False
    if "nodeId" in node:
        return as_id(node["nodeId"]) is not None and as_code(NodeType, node.get("nodeType") or 1) is not None
    return as_id(node.get("jobId")) is not None and "id" not in node
