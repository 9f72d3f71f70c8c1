"""Validates one workflow's own fields, going on past a bad node so that every fault is listed at once."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from powerdag_airflow.core import limits
from powerdag_airflow.core.catalog.faults import Fault, unknown_fields
from powerdag_airflow.core.catalog.index import Entry
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import DeclaredGraph, Defaults, Edge, Node, NodeType, Workflow
from powerdag_airflow.core.model.fields import as_id, known_keys, unpacked
from powerdag_airflow.core.model.forms import Raw
from powerdag_airflow.core.model.workflow import GRAPH_KEYS
from powerdag_airflow.core.validation import explain

_SKELETON = (
    'this is a skeleton: its nodes hold no "jobId" or "nodeParams", as in PowerJob\'s database and workflow list. '
    'Get the whole workflow with `powerdag import` or fetchWorkflow, or add "jobId": <id> to each job node'
)
_VERSION_3 = (
    'its nodes have no "nodeId", as in a graph from PowerJob version 3. Save it again in PowerJob 4 or later, '
    'or give each node a "nodeId" equal to its "jobId"'
)


class Findings:
    """The faults and warnings of one workflow."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self.faults: list[Fault] = []
        self.warnings: list[Fault] = []

    def fault(self, message: str, node: Node | None = None, edge: tuple[int, int] | None = None) -> None:
        self.faults.append(self._at(message, node, edge))

    def warn(self, message: str, node: Node | None = None, edge: tuple[int, int] | None = None) -> None:
        self.warnings.append(self._at(message, node, edge))

    def _at(self, message: str, node: Node | None, edge: tuple[int, int] | None) -> Fault:
        node_id, name = (node.node_id, node.node_name[:80]) if node else (None, "")
        return Fault(self._entry.source.path, message, self._entry.label, node_id, edge, name)


def declared_workflow(raw: Raw, defaults: Defaults, findings: Findings) -> Workflow:
    """A node that has faults stands in it as a disabled job with no jobId. Raises BadInput if there is no graph."""
    graph = graph_of(raw)
    fields = {key: value for key, value in raw.items() if key.lower() not in GRAPH_KEYS}
    try:
        declared = DeclaredGraph.model_validate(graph)
    except ValidationError:
        declared = _salvage(graph, findings)
    try:
        workflow = Workflow.model_validate(fields | {"peWorkflowDAG": declared})
    except ValidationError as error:
        for line in explain(error):
            findings.fault(line)
        workflow = Workflow.model_construct(graph=declared)
    if not findings.faults:
        _warn_of_unknown_fields(fields, graph, declared, findings)

    changes = {
        name: value
        for name in ("timezone", "language", "execution", "alarms")
        if name not in workflow.model_fields_set and (value := getattr(defaults, name))
    }
    for name in ("airflow", "pools", "params"):
        if shared := getattr(defaults, name):
            changes[name] = shared | getattr(workflow, name)
    return workflow.model_copy(update=changes) if changes else workflow


def graph_of(raw: Raw) -> Raw:
    """A workflow's graph, not validated. Raises BadInput if it has none that could be."""
    try:
        graphs = [unpacked(value) for key, value in raw.items() if key.lower() in GRAPH_KEYS and value]
    except ValueError as error:
        raise BadInput(f'"peWorkflowDAG" {error}') from None
    if not graphs:
        raise BadInput('the workflow has no graph: "peWorkflowDAG" is missing or empty')
    graph = graphs[0]
    if any(other != graph for other in graphs[1:]):
        raise BadInput("the workflow has two graphs that differ, under two spellings of the key; keep one")
    if raw.get("nodes") or raw.get("edges"):
        raise BadInput('"nodes" and "edges" belong inside "peWorkflowDAG", not beside it')
    if not isinstance(graph, dict):
        raise BadInput('"peWorkflowDAG" should be an object with "nodes" and "edges"')
    nodes = graph.get("nodes")
    if isinstance(nodes, list) and nodes and all(isinstance(node, dict) for node in nodes):
        if len(nodes) > limits.NODES:
            raise BadInput(f"the graph has {len(nodes):,} nodes, over the limit of {limits.NODES:,}")
        if all(node.get("nodeId") is None and node.keys() <= known_keys(Node) | {"jobName"} for node in nodes):
            raise BadInput(_VERSION_3)
        if all(key in ("nodeId", "nodeType", "enable", "skipWhenFailed") for key in _filled(nodes)):
            raise BadInput(f"node {nodes[0].get('nodeId')}: {_SKELETON}")
    return graph


def _filled(nodes: list[Raw]) -> Iterator[str]:
    return (key for node in nodes for key, value in node.items() if value is not None and key not in Node.ignored)


def _salvage(graph: Raw, findings: Findings) -> DeclaredGraph:
    lists = {key: graph[key] for key in ("nodes", "edges") if isinstance(graph.get(key), list)}
    try:
        DeclaredGraph.model_validate({key: value for key, value in graph.items() if key not in lists})
    except ValidationError as error:
        raise BadInput("; ".join(explain(error))) from None
    nodes = [_node(raw, position, findings) for position, raw in enumerate(lists.get("nodes", []), 1)]
    edges = [_edge(raw, position, findings) for position, raw in enumerate(lists.get("edges", []), 1)]
    return DeclaredGraph.model_construct(nodes=tuple(filter(None, nodes)), edges=tuple(filter(None, edges)))


def _node(raw: Any, position: int, findings: Findings) -> Node | None:
    try:
        return Node.model_validate(raw)
    except ValidationError as error:
        node_id = as_id(raw.get("nodeId")) if isinstance(raw, dict) else None
        stand_in = None
        if node_id is not None:
            name = str(raw.get("nodeName") or "")
            stand_in = Node.model_construct(node_id=node_id, node_name=name, node_type=NodeType.JOB, enable=False)
        for line in explain(error):
            findings.fault(line if stand_in else f'entry {position} of "nodes": {line}', stand_in)
        return stand_in


def _edge(raw: Any, position: int, findings: Findings) -> Edge | None:
    try:
        return Edge.model_validate(raw)
    except ValidationError as error:
        for line in explain(error):
            findings.fault(f'entry {position} of "edges": {line}')
        return None


def _warn_of_unknown_fields(fields: Raw, graph: Raw, declared: DeclaredGraph, findings: Findings) -> None:
    in_graph = {key: value for key, value in graph.items() if key != "jobs" and key not in fields}
    for line in (*unknown_fields(Workflow, fields), *unknown_fields(DeclaredGraph, in_graph)):
        findings.warn(line)
    node_keys, edge_keys = known_keys(Node), known_keys(Edge)
    for raw, node in zip(graph.get("nodes") or (), declared.nodes, strict=True):
        for line in () if raw.keys() <= node_keys else unknown_fields(Node, raw):
            findings.warn(line, node)
    for raw, edge in zip(graph.get("edges") or (), declared.edges, strict=True):
        for line in () if raw.keys() <= edge_keys else unknown_fields(Edge, raw):
            findings.warn(line, edge=(edge.source, edge.target))
