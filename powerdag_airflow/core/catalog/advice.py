"""Warnings about fields that seem to change a run and do not. docs/migration.md lists every field."""

from powerdag_airflow.core import processors
from powerdag_airflow.core.model import (
    DispatchStrategy,
    Edge,
    Job,
    Node,
    NodeType,
    ProcessorType,
    TimeExpressionType,
    Workflow,
)
from powerdag_airflow.core.processors import official

UNSCHEDULED = (TimeExpressionType.API, TimeExpressionType.WORKFLOW)
NEGATIVE = "is negative, which counts as zero"
_WHERE_ZONES_WORK = "except on a script or SQL that runs on Airflow, or an operator"


def about_workflow(workflow: Workflow) -> list[str]:
    """What this workflow asks for and will not get. Defaults must already be applied."""
    advice = []
    if workflow.notify_user_ids and not workflow.alarms:
        advice.append('"notifyUserIds" names PowerJob users, who are not told of a failure here; add "alarms"')
    if workflow.late_after > 0 and not workflow.alarms:
        advice.append('"lateAfter" tells nobody without "alarms"')
    if workflow.time_expression.strip() and workflow.time_expression_type in UNSCHEDULED:
        advice.append(
            f'"timeExpression" has no effect while "timeExpressionType" is {workflow.time_expression_type.name}; '
            "set that to CRON, or remove the expression"
        )
    return advice


def about_nested_node(node: Node) -> list[str]:
    if node.node_params.strip() in ("", "{}"):
        return []
    return [
        '"nodeParams" on a nested node does not reach the child, as in PowerJob; the child starts with this run\'s '
        'context. To add values to that, rename "nodeParams" to "params"'
    ]


def about_job_node(node: Node, job: Job) -> list[str]:
    if job.processor_type not in (ProcessorType.SHELL, ProcessorType.PYTHON) or node.node_params.strip() in ("", "{}"):
        return []
    return [
        f'"nodeParams" has no effect, as in PowerJob: a {job.processor_type.name} job runs the script in its '
        '"processorInfo"'
    ]


def about_edge(edge: Edge, source: Node) -> list[str]:
    if source.node_type is NodeType.DECISION or not edge.property.strip():
        return []
    return [
        f'"property" has no effect, as in PowerJob: node {source.node_id} is not a decision, so the edge is always '
        'followed. To branch, put a decision ("nodeType": 2) after that node, and start the two edges there'
    ]


def about_standalone_job(job: Job) -> list[str]:
    if job.app_id is None or job.allow_override is not None or not official.can_be_overridden(job):
        return []
    return [
        "as in PowerJob, init params replace its parameters, so whoever may start this workflow chooses what it runs; "
        'give the job "allowOverride": false to refuse them, or true if its callers rely on that'
    ]


def about_job(job: Job) -> list[str]:
    """What this job asks for and will not get in the place where it runs. Defaults must already be applied."""
    counts = {"instanceRetryNum": job.instance_retry_num, "taskRetryNum": job.task_retry_num}
    advice = [f'"{name}" {NEGATIVE}' for name, count in counts.items() if count < 0]
    if job.timezone:
        advice += _unused({"timezone": not processors.uses_timezone(job)}, _WHERE_ZONES_WORK)
    if job.run_on == "server":
        ours = {"retryDelay": job.retry_delay != 10_000, "retryBackoff": job.retry_backoff != 1, "process": job.process}
        return advice + _unused(ours, "on a PowerJob server, which runs and retries the job in its own way")
    advice += _needing_a_server(job)
    if job.run_on != "workers":
        advice += _unused(_for_java_workers(job), 'unless the job has "runOn": "workers" or "server"')
    return advice


def _needing_a_server(job: Job) -> list[str]:
    advice = []
    if job.enabled and job.time_expression_type not in UNSCHEDULED:
        advice.append(
            f"the job's own {job.time_expression_type.name} schedule does not fire here; "
            "put it on a one-node workflow, as `powerdag import` does"
        )
    if job.notify_user_ids:
        advice.append(
            '"notifyUserIds" names PowerJob users, who are not told of a failure here; '
            'add "alarms" to the workflow and remove it'
        )
    if job.conn_id and job.conn_id == job.powerjob.get("connId"):
        advice.append('"connId" still names the PowerJob server, where the job no longer runs; remove it')
    unheard = job.run_on != "workers" and bool(job.alarm_config.get("alertThreshold"))  # A worker's beat uses it.
    server_only = {"alarmConfig": unheard, "extra": bool(job.extra.strip())}
    return advice + _unused(server_only, "without a PowerJob server")


def _for_java_workers(job: Job) -> dict[str, bool]:
    return {
        "minCpuCores": job.min_cpu_cores > 0,
        "minMemorySpace": job.min_memory_space > 0,
        "minDiskSpace": job.min_disk_space > 0,
        "dispatchStrategy": job.dispatch_strategy is not DispatchStrategy.HEALTH_FIRST,
        # Type 1 is the online log, whose place the task's log takes; levels 1 and 2 are DEBUG and INFO.
        "logConfig": job.log_config.get("type") not in (None, 1) or job.log_config.get("level") not in (None, 1, 2),
    }


def _unused(fields: dict[str, bool], where: str) -> list[str]:
    return [f'"{name}" has no effect {where}' for name, is_set in fields.items() if is_set]
