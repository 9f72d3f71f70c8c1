"""A workflow's shape, stored with its DAG so that the server needs no workflow file and shows a run as it was."""

import json
from functools import cached_property
from typing import Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.model import Edge, Node, NodeType
from powerdag_airflow.core.rules import Graph, Plan, Step, task_id

TAG = "powerdag"
FUSED_TASK = "workflow"
END_TASK = "end"
MAX_PARAMS_CHARS = 10_000

_KINDS = {"JobOperator": "JOB", "DecisionBranchOperator": "DECISION", "SubWorkflowOperator": "NESTED_WORKFLOW"}


def outline_of(plan: Plan, file: str = "", inside: str | None = None) -> dict[str, Any]:
    """`inside` is the task that runs the whole graph, if one does."""
    workflow = plan.workflow
    inside = inside or (FUSED_TASK if workflow.execution == "fused" else None)
    outline = {
        "dagId": plan.dag_id,
        "name": workflow.wf_name or plan.dag_id,
        "description": workflow.wf_description,
        "file": file,
        "workflowId": None if workflow.id is None else str(workflow.id),
        "execution": "fused" if inside else "tasks",
        "nodes": [_node(step, inside) for step in plan.steps.values()],
        "edges": [{"from": str(e.source), "to": str(e.target), "property": e.property} for e in plan.graph.edges],
    }
    pools = dict(step.pool for step in plan.steps.values() if step.pool and not inside)
    return outline | {"pools": pools} if pools else outline


def edges_of(outline: dict[str, Any]) -> list[tuple[int, int]]:
    return [(int(edge["from"]), int(edge["to"])) for edge in outline["edges"]]


def _node(step: Step, inside: str | None) -> dict[str, Any]:
    node, secrets = step.node, step.secrets()
    found: dict[str, Any] = {
        "id": str(node.node_id),
        "name": step.name,
        "type": node.node_type.name,
        "taskId": inside or task_id(node.node_id),
        "enable": node.enable,
        "skipWhenFailed": node.skip_when_failed,
        "params": masking.mask(step.params, secrets)[:MAX_PARAMS_CHARS],
        "processor": step.job and masking.mask(step.job.processor_info, secrets)[:MAX_PARAMS_CHARS],
        "childDagId": step.child and step.child.dag_id,
    }
    if step.child and (inside or step.fused):
        found["child"] = outline_of(step.child, inside=found["taskId"])
    return found


class Outline:
    """Read back from a DAG, serialized or not."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.nodes: dict[int, dict[str, Any]] = {int(node["id"]): node for node in data["nodes"]}
        self.fused = data["execution"] == "fused"

    @staticmethod
    def of(dag: Any) -> "Outline | None":
        """None for a DAG with none of our operators."""
        for task in dag.tasks:
            if (getattr(task, "doc_json", None) or "").startswith('{"dagId"'):
                return Outline(json.loads(task.doc_json))
        return _hand_written(dag) if any(task.task_type in _KINDS for task in dag.tasks) else None

    @cached_property
    def graph(self) -> Graph:
        nodes = (
            Node.model_construct(
                node_id=node_id,
                node_type=NodeType[node["type"]],
                enable=node["enable"],
                skip_when_failed=node["skipWhenFailed"],
            )
            for node_id, node in self.nodes.items()
        )
        return Graph(nodes, map(Edge.model_validate, self.data["edges"]))

    def child(self, node_id: int) -> "Outline | None":
        """The child that runs inside this node's task."""
        found = self.nodes[node_id].get("child")
        return Outline(found) if found else None


def _hand_written(dag: Any) -> Outline:
    ids = {name: str(number) for number, name in enumerate(sorted(dag.task_ids), 1)}
    nodes = [
        {"id": ids[task.task_id], "name": task.task_display_name, "type": _KINDS.get(task.task_type, "JOB")}
        | {"taskId": task.task_id, "enable": True, "skipWhenFailed": False, "params": ""}
        | {"processor": task.task_type, "childDagId": None}
        for task in dag.tasks
    ]
    edges = [
        {
            "from": ids[task.task_id],
            "to": ids[other],
            "property": dag.get_edge_info(task.task_id, other).get("label", ""),
        }
        for task in dag.tasks
        for other in sorted(task.downstream_task_ids)
    ]
    about = {"dagId": dag.dag_id, "name": dag.dag_display_name, "description": dag.description or "", "file": ""}
    return Outline(
        about | {"workflowId": None, "execution": "tasks", "handWritten": True, "nodes": nodes, "edges": edges}
    )
