"""What a DAG says of the PowerJob job or workflow that it stands for. The gateway reads no file, only this."""

import hashlib
import re
from typing import Any, Literal

from powerdag_airflow.core import masking
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.model.fields import as_id
from powerdag_airflow.core.rules import Plan

Kind = Literal["job", "workflow"]

OUTLINE_KEY = "powerjob"

_JOB_FIELDS = {
    "job_description",
    "execute_type",
    "processor_type",
    "max_instance_num",
    "concurrency",
    "instance_time_limit",
    "instance_retry_num",
    "task_retry_num",
    "min_cpu_cores",
    "min_memory_space",
    "min_disk_space",
    "designated_workers",
    "max_worker_count",
    "dispatch_strategy",
    "dispatch_strategy_config",
    "alarm_config",
    "log_config",
    "advanced_runtime_config",
    "job_name",
    "tag",
}


def app_tag(app: str) -> str:
    """A digest stands for a name that a tag could not hold on every database."""
    fits = re.fullmatch(r"[!-~\u00a1-\ud7ff]{1,80}", app)
    return f"powerjob-app:{app if fits else hashlib.sha256(app.encode(errors='replace')).hexdigest()}"


def id_tag(kind: Kind, number: int) -> str:
    return f"powerjob-{kind}:{number}"


def id_in(tags: set[str], kind: Kind) -> int | None:
    found = (re.fullmatch(rf"powerjob-{kind}:([0-9]{{1,19}})", tag) for tag in tags)
    return min((int(match[1]) for match in found if match), default=None)


def tags_of(plan: Plan) -> set[str]:
    """Those of an imported workflow. Any other can list them itself."""
    link = plan.workflow.powerjob
    kind: Kind = "job" if "jobId" in link else "workflow"
    number = as_id(link.get("jobId" if kind == "job" else "id"))
    # Where the link has no "appName", the name that import gave the file has it.
    named = re.fullmatch(rf"(.+)_{kind}_{number}(_api|_schedule)?", plan.path.stem)
    app = link.get("appName") or (named and named[1])
    return {app_tag(app), id_tag(kind, number)} if isinstance(app, str) and number is not None else set()


def for_outline(plan: Plan, tags: set[str]) -> dict[str, Any]:
    """The fields that a client can fetch and an outline lacks. Nothing for a DAG that no client can reach."""
    if id_in(tags, "job") is None and id_in(tags, "workflow") is None:
        return {}
    workflow = plan.workflow
    about: dict[str, Any] = {
        "timeExpressionType": workflow.time_expression_type.value,
        "timeExpression": workflow.time_expression,
        "lifeCycle": workflow.life_cycle and workflow.life_cycle.model_dump(),
        "enable": workflow.enabled,
        "maxWfInstanceNum": workflow.max_wf_instance_num,
        "jobIds": {str(step.id): step.node.job_id for step in plan.steps.values()},
        "withNodeParams": [str(step.id) for step in plan.steps.values() if step.node.node_params.strip()],
    }
    if id_in(tags, "job") is not None and (job := next(iter(plan.steps.values())).job):
        about["job"] = _job_fields(job)
    return {OUTLINE_KEY: about}


def _job_fields(job: Job) -> dict[str, Any]:
    extra = masking.mask(job.extra, masking.secrets_in(job.extra), connections=False)
    return job.model_dump(mode="json", by_alias=True, include=_JOB_FIELDS) | {"extra": extra}
