"""The path that a workflow's decisions choose for a sample context. No job runs: each counts as a success."""

import time
from collections.abc import Mapping
from typing import Any

from powerdag_airflow.core import decisions
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.model import NodeType, Workflow, compact
from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.core.rules import Graph, Upstream, handlers, params, task_id

# Each script has its own limit; this one keeps many slow scripts from holding up the API server.
SECONDS = 10


def walk(workflow: Workflow, context: Mapping[str, str], results: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The outcome of each node that is reached or cancelled. `results` are sample ones, by node name or task id."""
    graph = Graph(workflow.graph.nodes, workflow.graph.edges)
    if graph.faults:
        fault = graph.faults[0]
        raise BadInput(fault.message if fault.node is None else f"node {fault.node}: {fault.message}")
    context = {**_plain_defaults(workflow), **context}
    progress = handlers.progress_of(graph, dict.fromkeys(graph.nodes, NodeReport(Status.SUCCEED)))
    ready, deadline = list(graph.roots), time.monotonic() + SECONDS
    ran: dict[int, tuple[str, str, Any]] = {}
    outcomes: dict[int, dict[str, Any]] = {}
    for node_id in ready:
        node, answer = graph.nodes[node_id], None
        task, name = task_id(node_id), node.node_name or task_id(node_id)
        if node.enable and node.node_type is NodeType.DECISION:
            if time.monotonic() > deadline:
                raise BadInput(f"the decisions took more than {SECONDS} seconds in all")
            found = [ran[parent] for parent in graph.parents[node_id] if parent in ran]
            upstream = Upstream(list, found, lambda found: [(task, name, "SUCCEED") for task, name, _ in found])
            try:
                language = node.language or workflow.language
                answer = decisions.decide(node.node_params, language, context, upstream, workflow.timezone or None)
            except JobFailed as error:
                outcomes[node_id] = {"status": Status.FAILED, "result": str(error)}
                break
        result = results.get(task, results.get(name)) if answer is None else str(answer).lower()
        if node.enable:
            ran[node_id] = task, name, result
        outcomes[node_id] = {"status": Status.SUCCEED, "result": result}
        ready += progress.passed(node_id, answer)
    outcomes |= {node_id: {"status": Status.CANCELED} for node_id in progress.cancelled}
    return {str(node_id): outcome for node_id, outcome in outcomes.items()}


def _plain_defaults(workflow: Workflow) -> dict[str, str]:
    """A template is left out, since it can read Airflow's Variables."""
    declared = {name: params.read(each) for name, each in workflow.params.items()}
    return {
        name: compact(each.default)
        for name, each in declared.items()
        if each.default is not None and not each.templates
    }
