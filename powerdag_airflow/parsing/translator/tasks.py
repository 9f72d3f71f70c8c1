"""A task for each node, under the tightest trigger rule that is right for it."""

from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, BaseOperator, TriggerRule

from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.model.settings import task_settings
from powerdag_airflow.core.rules import Plan, Step, task_id, tolerant
from powerdag_airflow.operators import DecisionBranchOperator, JobOperator, SubWorkflowOperator, assets
from powerdag_airflow.operators.job import retry_settings
from powerdag_airflow.operators.node import JunctionOperator, NodeOperator
from powerdag_airflow.operators.sub_workflow import FusedOperator
from powerdag_airflow.parsing.translator import text
from powerdag_airflow.runs.outline import END_TASK, FUSED_TASK


def add_tasks(dag: DAG, plan: Plan, defaults: dict[str, Any]) -> BaseOperator:
    """Returns the first task."""
    shared = {"dag": dag, "retries": 0, **defaults}
    if plan.workflow.execution == "fused":
        outlets = assets.as_assets(assets.declared_in(plan))
        fused = FusedOperator(task_id=FUSED_TASK, child_dag_id=plan.dag_id, outlets=outlets, **shared)
        fused.child_plan, fused.from_file = plan, True
        return fused

    graph = plan.graph
    may_fail = {node_id for node_id, node in graph.nodes.items() if node.enable and tolerant(node)}
    tasks: dict[int, BaseOperator] = {}
    for node_id in graph.order:
        parents = graph.parents[node_id]
        if not may_fail.isdisjoint(parents):
            rule = TriggerRule.ALL_DONE
        else:  # Any job may skip itself, and a join is cancelled only with all of its parents.
            rule = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if len(parents) > 1 else TriggerRule.ALL_SUCCESS
        task = tasks[node_id] = _task(plan, plan.steps[node_id], shared | {"trigger_rule": rule})
        for parent in parents:
            _link(tasks[parent], task)
    for node_id, sides in graph.sides.items():
        for answer, target in sides.items():
            label = "true, false" if sides[True] == sides[False] else str(answer).lower()
            dag.set_edge_info(task_id(node_id), task_id(target), {"label": label})

    # A run fails with any of its leaves, so a leaf that may fail needs a task after it.
    if leaves := [tasks[node_id] for node_id in graph.order if node_id in may_fail and not graph.children[node_id]]:
        shared["retries"] = 0
        end = JunctionOperator(task_id=END_TASK, trigger_rule=TriggerRule.ALL_DONE, **shared)
        for leaf in leaves:
            _link(leaf, end)
    return tasks[graph.order[0]]


def _link(parent: BaseOperator, child: BaseOperator) -> None:
    # What `parent >> child` ends in, without its checks, which cost a fifth of a parse.
    parent.downstream_task_ids.add(child.task_id)
    child.upstream_task_ids.add(parent.task_id)


def _task(plan: Plan, step: Step, settings: dict[str, Any]) -> BaseOperator:
    node, job = step.node, step.job
    settings |= {"task_id": task_id(node.node_id), "task_display_name": text.line(step.name) or None}
    if not node.enable:
        settings |= {"retries": 0, "doc_md": "Disabled: it does nothing, and counts as a success."}
        if settings["trigger_rule"] is not TriggerRule.ALL_DONE:  # Or it would succeed after any failure.
            return EmptyOperator(**settings)
    elif job:
        settings |= {"doc_md": text.markdown(job.job_description)} if job.job_description else {}
        settings |= retry_settings(job) | task_settings(job.airflow) | ({"pool": step.pool[0]} if step.pool else {})
    elif step.child and step.child.workflow.wf_description:
        settings["doc_md"] = text.markdown(step.child.workflow.wf_description)
    if outlets := [*step.outlets, *(assets.declared_in(step.child) if step.child and step.fused else ())]:
        settings["outlets"] = assets.as_assets(outlets)
    operator = _operator(plan, step, settings | task_settings(node.airflow) if node.airflow else settings)
    operator.from_file, operator.node_name = True, step.name
    return operator


def _operator(plan: Plan, step: Step, settings: dict[str, Any]) -> NodeOperator:
    node = step.node
    if not node.enable:
        return JunctionOperator(**settings)
    match node.node_type:
        case NodeType.JOB:
            return JobOperator(job=step, skip_when_failed=node.skip_when_failed, **settings)
        case NodeType.NESTED_WORKFLOW:
            assert step.child
            nested = SubWorkflowOperator(
                child_dag_id=step.child.dag_id,
                isolate_context=node.isolate_context,
                time_limit=node.time_limit / 1000 if node.time_limit > 0 else None,
                skip_when_failed=node.skip_when_failed,
                **settings,
            )
            nested.child_plan, nested.fused, nested.own_outlets = step.child, step.fused, step.outlets
            return nested
        case NodeType.DECISION:
            sides = plan.graph.sides[node.node_id]
            return DecisionBranchOperator(
                script=step.params,
                language=node.language or plan.workflow.language,
                timezone=plan.workflow.timezone or None,
                if_true=task_id(sides[True]),
                if_false=task_id(sides[False]),
                **settings,
            )
