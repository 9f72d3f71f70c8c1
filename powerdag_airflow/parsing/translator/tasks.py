"""A task for each node, under the tightest trigger rule that is right for it."""

from functools import partial
from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, BaseOperator, TaskGroup, TriggerRule

from powerdag_airflow.core.model import NodeType, ProcessorType
from powerdag_airflow.core.model.settings import task_settings
from powerdag_airflow.core.rules import Plan, Step, task_id, tolerant
from powerdag_airflow.internals.copies import Copies
from powerdag_airflow.operators import DecisionBranchOperator, JobOperator, SubWorkflowOperator, assets
from powerdag_airflow.operators.for_each import (
    ChildItemOperator,
    GatherItemsOperator,
    JobItemOperator,
    ListItemsOperator,
)
from powerdag_airflow.operators.job import retry_settings
from powerdag_airflow.operators.node import JunctionOperator, NodeOperator
from powerdag_airflow.operators.sub_workflow import FusedOperator
from powerdag_airflow.parsing.translator import text
from powerdag_airflow.runs.outline import END_TASK, FUSED_TASK, item_task, list_task

_PLACING = ("owner", "queue", "executor", "executor_config", "run_as_user", "priority_weight", "weight_rule")
"""The settings of a for-each node that its list and its gathering take too. The rest are for its items."""


def add_tasks(dag: DAG, plan: Plan, defaults: dict[str, Any]) -> BaseOperator:
    """Returns the first task."""
    shared = {"dag": dag, "retries": 0, **defaults}
    if plan.workflow.execution == "fused":
        outlets = assets.as_assets(assets.declared_in(plan))
        fused = FusedOperator(task_id=FUSED_TASK, child_dag_id=plan.dag_id, outlets=outlets, **shared)
        fused.child_plan, fused.workflow = plan, plan.workflow
        return fused

    graph = plan.graph
    may_fail = {node_id for node_id, node in graph.nodes.items() if node.enable and tolerant(node)}
    tasks: dict[int, BaseOperator] = {}
    copies: Copies[JobOperator] = Copies()
    for node_id in graph.order:
        parents = graph.parents[node_id]
        if node_id in graph.handlers or not may_fail.isdisjoint(parents):
            rule = TriggerRule.ALL_DONE
        else:  # Any job may skip itself, and a join is cancelled only with all of its parents.
            rule = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if len(parents) > 1 else TriggerRule.ALL_SUCCESS
        tasks[node_id] = _task(plan, plan.steps[node_id], shared | {"trigger_rule": rule}, copies)
        for parent in parents:
            _link(tasks[parent], dag.task_dict[_first_task(plan, node_id)])
    for node_id, sides in graph.sides.items():
        for answer, target in sides.items():
            label = "true, false" if sides[True] == sides[False] else str(answer).lower()
            dag.set_edge_info(task_id(node_id), _first_task(plan, target), {"label": label})

    # Airflow judges a run by its leaves. One that may fail, or may follow a failure, needs a task after it.
    leaves = [each for each in graph.order if (graph.handlers or each in may_fail) and not graph.children[each]]
    if leaves:
        shared["retries"] = 0
        end = JunctionOperator(task_id=END_TASK, trigger_rule=TriggerRule.ALL_DONE, **shared)
        end.workflow = plan.workflow
        for leaf in leaves:
            _link(tasks[leaf], end)
    return tasks[graph.order[0]]


def _first_task(plan: Plan, node_id: int) -> str:
    node = plan.graph.nodes[node_id]
    return list_task(node_id) if node.for_each and node.enable else task_id(node_id)


def _link(parent: Any, child: Any) -> None:
    # What `parent >> child` ends in, without its checks, which cost a fifth of a parse.
    parent.downstream_task_ids.add(child.task_id)
    child.upstream_task_ids.add(parent.task_id)


def _task(plan: Plan, step: Step, settings: dict[str, Any], copies: Copies[JobOperator]) -> BaseOperator:
    node, job = step.node, step.job
    settings |= {"task_id": task_id(node.node_id), "task_display_name": text.line(step.name) or None}
    if not node.enable:
        settings |= {"retries": 0, "doc_md": "Disabled: it does nothing, and counts as a success."}
        # Otherwise Airflow would let it succeed after a failure.
        if settings["trigger_rule"] is not TriggerRule.ALL_DONE and not plan.graph.handlers:
            return EmptyOperator(**settings)
    elif job:
        settings |= {"doc_md": text.markdown(job.job_description)} if job.job_description else {}
        settings |= retry_settings(job) | task_settings(job.airflow) | ({"pool": step.pool[0]} if step.pool else {})
    elif step.child and step.child.workflow.wf_description:
        settings["doc_md"] = text.markdown(step.child.workflow.wf_description)
    settings |= task_settings(node.airflow) if node.airflow else {}
    inside = assets.declared_in(step.child) if step.child and step.fused else ()
    if node.for_each and node.enable:
        operator = _for_each(plan, step, settings, assets.as_assets(inside))
    else:
        outlets = assets.as_assets([*step.outlets, *inside]) if step.outlets or inside else None
        operator = _operator(plan, step, settings | {"outlets": outlets} if outlets else settings, copies)
    operator.workflow, operator.node_name = plan.workflow, step.name
    return operator


def _for_each(plan: Plan, step: Step, settings: dict[str, Any], item_outlets: list[Asset]) -> NodeOperator:
    """Adds the node's three tasks, in a group so that they are cleared together, and returns its own."""
    assert step.node.for_each
    name, dag = text.line(step.name, 240), settings["dag"]
    group = TaskGroup(f"{task_id(step.id)}_each", prefix_group_id=False, dag=dag, group_display_name=name)
    placed: dict[str, Any] = {key: settings[key] for key in _PLACING if key in settings} | {
        "dag": dag,
        "task_group": group,
    }
    lister = ListItemsOperator(
        task_id=list_task(step.id),
        task_display_name=f"{name}: list",
        trigger_rule=settings["trigger_rule"],
        **placed,
        retries=0,
    )
    lister.step, lister.workflow = step, plan.workflow
    settings = settings | {"task_id": item_task(step.id), "task_display_name": f"{name}: item", "task_group": group}
    settings |= {
        "trigger_rule": TriggerRule.ALL_SUCCESS,
        "map_index_template": "{{ task.item }}",
        "outlets": item_outlets,
    }
    if step.node.for_each.max_parallel:
        settings["max_active_tis_per_dagrun"] = step.node.for_each.max_parallel
    kind: Any = ChildItemOperator if step.child else JobItemOperator
    mapped = kind.partial(**settings).expand(item=lister.output)
    placed |= {"task_display_name": name or None, "outlets": assets.as_assets(step.outlets)}
    gatherer = GatherItemsOperator(task_id=task_id(step.id), trigger_rule=TriggerRule.ALL_DONE, retries=0, **placed)
    _link(mapped, gatherer)
    return gatherer


def _operator(plan: Plan, step: Step, settings: dict[str, Any], copies: Copies[JobOperator]) -> NodeOperator:
    node = step.node
    if not node.enable:
        return JunctionOperator(**settings)
    match node.node_type:
        case NodeType.JOB:
            construct = partial(JobOperator, job=step)
            has_links = step.job and step.job.processor_type is ProcessorType.OPERATOR
            operator = construct(**settings) if has_links else copies.make(construct, settings)
            operator.step, operator.skip_when_failed = step, node.skip_when_failed
            return operator
        case NodeType.NESTED_WORKFLOW:
            nested = SubWorkflowOperator(**SubWorkflowOperator.arguments_for(step), **settings)
            nested.take_step(step)
            return nested
        case NodeType.DECISION:
            sides = plan.graph.sides[node.node_id]
            return DecisionBranchOperator(
                script=step.params,
                language=node.language or plan.workflow.language,
                timezone=plan.workflow.timezone or None,
                if_true=_first_task(plan, sides[True]),
                if_false=_first_task(plan, sides[False]),
                **settings,
            )
