"""What keeps a job or workflow from running on PowerJob as it does here."""

import re
from collections.abc import Iterator

from powerdag_airflow.core import processors
from powerdag_airflow.core.model import Job, NodeType, TimeExpressionType, Workflow, standalone
from powerdag_airflow.core.processors import code_files, official
from powerdag_airflow.core.rules import Plan
from powerdag_airflow.core.schedules import wrapping
from powerdag_airflow.powerjob.clock import Clock
from powerdag_airflow.powerjob.gateway import credentials

_TEXT_OR_COMMENT = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\$]|\\.)*"|//.*|/\*(?s:.*?)\*/""")
_OUR_NAMES = re.compile(r"(?<![\w.])(?:wfContext\b|upstream\b|status(?=\s*(?:\[|\.(?:get\(|node_\d))))")


def job_faults(job: Job) -> Iterator[str]:
    if processors.only_native(job):
        yield f"{job.processor_info} is Python, which PowerJob's workers cannot run"
    if job.interpolate:
        yield 'PowerJob has no "interpolate"'
    if job.outlets:
        yield 'PowerJob has no "outlets"'
    if job.timezone:
        yield 'PowerJob has no "timezone" for a job'
    yield from _parameter_faults(job, job.job_params)


def _parameter_faults(job: Job, params: str) -> Iterator[str]:
    names = official.extensions_in(job, params)
    if code_files.reference_in(job, params):
        names.append("file")
    yield from (f'PowerJob\'s processor has no parameter "{name}"' for name in names)
    if job.run_on == "workers" and credentials.connections_in(params):
        yield "PowerJob has no connections to fill its parameters from"


def workflow_faults(plan: Plan, clock: Clock) -> Iterator[str]:
    workflow = plan.workflow
    if workflow.continue_on_failure:
        yield 'PowerJob has no "continueOnFailure"'
    ours: dict[str, object] = {
        "startOn": workflow.start_on,
        "params": workflow.params,
        "lateAfter": workflow.late_after > 0,
    }
    yield from (f'PowerJob has no "{name}"' for name, is_set in ours.items() if is_set)
    if workflow.time_expression_type is TimeExpressionType.CRON and len(workflow.time_expression.split()) < 6:
        yield "PowerJob reads only Quartz cron expressions, of six or seven fields"
    is_a_job = any(node.standalone for node in workflow.graph.nodes)
    if workflow.time_expression_type.name in standalone.FREQUENT and not is_a_job:
        yield f"PowerJob has {workflow.time_expression_type.name} only for jobs"
    if (whole := wrapping.spelt_out(workflow.time_expression)) != workflow.time_expression:
        yield f'PowerJob cuts a cron range that wraps around short; write "{whole}"'
    if workflow.time_expression.strip() and workflow.timezone and not clock.agrees_with(workflow.timezone):
        yield f"its time zone is {workflow.timezone}, and the server would fire it in {clock}"
    for node_id, step in plan.steps.items():
        node = step.node
        if step.job:
            yield from (f"node {node_id}: {fault}" for fault in _parameter_faults(step.job, node.node_params))
        ours = {"outlets": node.outlets, "isolateContext": node.isolate_context, "forEach": node.for_each}
        ours |= {"runWhen": node.run_when != "succeeded", "params": node.params}
        yield from (f'node {node_id}: PowerJob has no "{name}"' for name, is_set in ours.items() if is_set)
        if step.child and any(each.node_type is NodeType.NESTED_WORKFLOW for each in step.child.graph.nodes.values()):
            yield f"node {node_id}: PowerJob nests workflows only one level deep"
        if node.node_type is NodeType.DECISION:
            if (language := node.language or workflow.language) != "groovy":
                yield f"node {node_id}: PowerJob runs decisions in Groovy, and this one is {language}"
            elif name := _OUR_NAMES.search(_TEXT_OR_COMMENT.sub("", node.node_params)):
                yield f"node {node_id}: a script in PowerJob can read `context`, but not `{name[0]}`"


def left_behind(declared: Job | Workflow) -> list[str]:
    """The fields of ours that it sets and that PowerJob will do without."""
    holders = [declared, *(declared.graph.nodes if isinstance(declared, Workflow) else ())]
    ours = {"airflow", "alarms", "pools", "pool", "time_limit", "retry_delay", "retry_backoff"}
    return sorted(
        {
            type(holder).model_fields[name].alias or name
            for holder in holders
            for name in holder.model_fields_set & ours
            if getattr(holder, name)
        }
    )
