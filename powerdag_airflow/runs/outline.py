"""A workflow's shape, stored with its DAG so that the server needs no workflow file and shows a run as it was."""

import hashlib
import json
from functools import cached_property
from typing import Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.model import Edge, ForEach, Node, NodeType
from powerdag_airflow.core.report import Report
from powerdag_airflow.core.rules import Graph, Plan, Step, items, params, task_id

FUSED_TASK = "workflow"
END_TASK = "end"
MAX_PARAMS_CHARS = 10_000

KIND_FIELD = "powerdag_node"
"""Our operators name their kind under this key of `template_fields_renderers`, which subclasses and the server keep."""

_KINDS_IN_FORMAT_1 = {
    "JobOperator": "JOB",
    "DecisionBranchOperator": "DECISION",
    "SubWorkflowOperator": "NESTED_WORKFLOW",
}


def list_task(node_id: int) -> str:
    return f"{task_id(node_id)}_list"


def item_task(node_id: int) -> str:
    return f"{task_id(node_id)}_item"


def item_key(task: str, index: int) -> str:
    """What one instance of a task goes by. No task_id has a bracket."""
    return task if index < 0 else f"{task}[{index}]"


def split_key(key: str) -> tuple[str, int]:
    task, _, index = key.partition("[")
    return task, int(index[:-1] or -1)


def outline_of(plan: Plan, file: str = "", inside: str | None = None) -> dict[str, Any]:
    """`inside` is the task that runs the whole graph, if one does."""
    workflow = plan.workflow
    inside = inside or (FUSED_TASK if workflow.execution == "fused" else None)
    outline: dict[str, Any] = {
        "dagId": plan.dag_id,
        "name": workflow.wf_name or plan.dag_id,
        "description": workflow.wf_description,
        "file": file,
        "workflowId": None if workflow.id is None else str(workflow.id),
        "execution": "fused" if inside else "tasks",
        "continueOnFailure": workflow.continue_on_failure,
        "nodes": [_node(plan, step, inside) for step in plan.steps.values()],
        "edges": [{"from": str(e.source), "to": str(e.target), "property": e.property} for e in plan.graph.edges],
    }
    if workflow.timezone:
        outline["timezone"] = workflow.timezone
    if workflow.params:
        outline["params"] = {name: params.for_form(name, declared) for name, declared in workflow.params.items()}
    if workflow.alarms:
        schedule = {
            "timeExpressionType": workflow.time_expression_type.value,
            "timeExpression": workflow.time_expression,
        }
        outline["alarms"] = {"channels": workflow.alarms, "appId": workflow.app_id, **schedule}
    pools = dict(step.pool for step in plan.steps.values() if step.pool and not inside)
    return outline | {"pools": pools} if pools else outline


def edges_of(outline: dict[str, Any]) -> list[tuple[int, int]]:
    return [(int(edge["from"]), int(edge["to"])) for edge in outline["edges"]]


def _node(plan: Plan, step: Step, inside: str | None) -> dict[str, Any]:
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
        "definition": plan.definitions[step.id],
    }
    if node.run_when != "succeeded":
        found["runWhen"] = node.run_when
    if node.for_each and node.enable:
        found["forEach"] = node.for_each.model_dump(by_alias=True)
    if pool := _pool_of(plan, step):
        found |= {"pool": pool} if node.for_each else {"pool": pool, "pooled": True}
    if step.child and (inside or step.fused):
        found["child"] = outline_of(step.child, inside=found["taskId"])
    return found


def _pool_of(plan: Plan, step: Step) -> str | None:
    """By what the file asks for, since Airflow's default pool has other names too."""
    shared = plan.workflow.airflow
    settings = (step.node.airflow, step.job and step.job.airflow, shared, shared.get("default_args"))
    return step.pool[0] if step.pool else next((each["pool"] for each in settings if each and each.get("pool")), None)


def text_of(dag: Any) -> str | None:
    """The outline that the translator left in a DAG, serialized or not."""
    texts = (getattr(task, "doc_json", None) or "" for task in dag.tasks)
    return next((text for text in texts if text.startswith('{"dagId"')), None)


def digest_of(text: str) -> str:
    return hashlib.blake2s(text.encode(errors="replace"), digest_size=12).hexdigest()


class Outline:
    """Shared between runs, so nothing may change it."""

    def __init__(self, data: dict[str, Any], text: str = "") -> None:
        self.data, self.text = data, text
        self.nodes: dict[int, dict[str, Any]] = {int(node["id"]): node for node in data["nodes"]}
        self.fused: bool = data["execution"] == "fused"
        self.hand_written: bool = data.get("handWritten", False)

    @staticmethod
    def parse(text: str) -> "Outline":
        return Outline(json.loads(text), text)

    @staticmethod
    def of(dag: Any) -> "Outline | None":
        """None for a DAG with none of our operators."""
        text = text_of(dag) or (json.dumps(_hand_written(dag)) if has_nodes(dag) else None)
        return Outline.parse(text) if text else None

    @cached_property
    def digest(self) -> str:
        return digest_of(self.text)

    @cached_property
    def graph(self) -> Graph:
        nodes = (
            Node.model_construct(
                node_id=node_id,
                node_type=NodeType[node["type"]],
                enable=node["enable"],
                skip_when_failed=node["skipWhenFailed"],
                run_when=node.get("runWhen", "succeeded"),
                for_each=node.get("forEach") and ForEach.model_validate(node["forEach"]),
            )
            for node_id, node in self.nodes.items()
        )
        return Graph(nodes, map(Edge.model_validate, self.data["edges"]))

    @cached_property
    def definitions(self) -> dict[int, str]:
        return {node_id: node.get("definition", "") for node_id, node in self.nodes.items()}

    def inside(self, node_id: int, child: Report) -> "Outline | None":
        """The items of a for-each node, or the child that runs inside a node's task."""
        node = self.nodes[node_id]
        if not child.for_each:
            return Outline(node["child"]) if node.get("child") and "forEach" not in node else None
        item = {key: value for key, value in node.items() if key not in ("forEach", "runWhen", "definition")}
        if "forEach" in node and not self.fused:
            item["taskId"] = item_task(node_id)
        nodes = [
            item | {"id": str(index), "name": items.name_of(node["name"], index), "skipWhenFailed": False}
            for index in range(len(child.items))
        ]
        about = {"dagId": self.data["dagId"], "name": node["name"], "execution": self.data["execution"]}
        return Outline(about | {"nodes": nodes, "edges": []})

    @cached_property
    def for_each_nodes(self) -> list[int]:
        return [node_id for node_id, node in self.nodes.items() if "forEach" in node]

    @cached_property
    def parts(self) -> dict[str, int]:
        """By task_id, the node that each list task and mapped task is part of."""
        return {task(node_id): node_id for node_id in self.for_each_nodes for task in (list_task, item_task)}

    @cached_property
    def tasks(self) -> "Outline":
        """The graph that Airflow runs. Of a fused workflow, that is one nested node with the workflow inside it."""
        if not self.fused:
            return self
        node = {"id": "0", "name": self.data["name"], "type": NodeType.NESTED_WORKFLOW.name, "taskId": FUSED_TASK}
        node |= {"enable": True, "skipWhenFailed": False, "child": self.data}
        return Outline(self.data | {"execution": "tasks", "nodes": [node], "edges": []})

    @cached_property
    def node_ids(self) -> dict[str, int]:
        """By task_id."""
        return {node["taskId"]: node_id for node_id, node in self.nodes.items()}


def has_nodes(dag: Any) -> bool:
    return any(map(kind_of, dag.tasks)) or text_of(dag) is not None


def kind_of(task: Any) -> str | None:
    """None for a task that is not one of ours."""
    ours = (getattr(task, "_task_module", None) or "").startswith("powerdag_airflow.operators")
    kind: str | None = (getattr(task, "template_fields_renderers", None) or {}).get(KIND_FIELD)
    return kind or (_KINDS_IN_FORMAT_1.get(task.task_type) if ours else None)


def _hand_written(dag: Any) -> dict[str, Any]:
    ids = {name: str(number) for number, name in enumerate(sorted(dag.task_ids), 1)}
    nodes = [
        {"id": ids[task.task_id], "name": task.task_display_name, "type": kind_of(task) or "JOB"}
        | {"taskId": task.task_id, "enable": True, "skipWhenFailed": False, "params": ""}
        | {"processor": task.task_type, "childDagId": None, "ordinary": not kind_of(task)}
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
    return about | {"workflowId": None, "execution": "tasks", "handWritten": True, "nodes": nodes, "edges": edges}
