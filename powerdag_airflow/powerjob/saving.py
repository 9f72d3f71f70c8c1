"""Writes records, in the form that records.py gives them, to the server."""

from powerdag_airflow.core.model import NodeType
from powerdag_airflow.powerjob import records
from powerdag_airflow.powerjob.client import Client, Entity


def save_job(client: Client, job: Entity) -> int:
    """Replace the job that has this "id", or make a new one."""
    # The server keeps an object or a list that is left out, so the empty ones are spelt out.
    request = records.JOB_DEFAULTS | job | {"appId": client.app_id}
    request["alarmConfig"] = records.JOB_DEFAULTS["alarmConfig"] | request["alarmConfig"]
    return int(client.call("saveJob", request))


def save_workflow(client: Client, workflow: Entity, theirs: Entity | None = None) -> int:
    """Replace `theirs`, or make a new workflow.

    A node that differs is added anew, not edited, so nothing changes until the last call swaps the whole graph.
    """
    nodes, edges = workflow["peWorkflowDAG"]["nodes"], workflow["peWorkflowDAG"]["edges"]
    present = {node["nodeId"]: node for node in theirs["peWorkflowDAG"]["nodes"]} if theirs else {}
    new = [node for node in nodes if present.get(node["nodeId"]) != node]
    added = client.call("addWorkflowNode", [_node_request(client, node) for node in new]) if new else []
    ids = {node["nodeId"]: node["nodeId"] for node in nodes}
    ids |= {node["nodeId"]: saved["id"] for node, saved in zip(new, added, strict=True)}
    graph = {
        "nodes": [{"nodeId": node_id} for node_id in ids.values()],
        "edges": [edge | {end: ids.get(edge[end]) for end in ("from", "to")} for edge in edges],
    }
    request = records.WORKFLOW_DEFAULTS | records.without(workflow, "peWorkflowDAG")
    request |= {"id": theirs["id"] if theirs else None, "appId": client.app_id, "dag": graph}
    return int(client.call("saveWorkflow", request))


def _node_request(client: Client, node: Entity) -> Entity:
    node_type = NodeType[node.get("nodeType", "JOB")]
    return records.without(node, "nodeId", "nodeType") | {"appId": client.app_id, "type": node_type.value}
