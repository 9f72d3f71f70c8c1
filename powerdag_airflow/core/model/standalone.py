"""A job that PowerJob starts on its own, by its schedule or when called, is a workflow of one node here."""

from typing import Any

Raw = dict[str, Any]

SCHEDULE = ("timeExpressionType", "timeExpression", "lifeCycle")
FREQUENT = ("FIXED_RATE", "FIXED_DELAY")
"""The schedules whose beat a worker keeps, inside one instance that never ends."""

EXPORTED_ID = 0
"""Stands for the ids that the console's export leaves out. PowerJob's own start at 1."""


def schedule_of(job: Raw) -> Raw:
    """A job's own schedule as a workflow can have it; empty where no cron expression says the same."""
    schedule = {key: job[key] for key in SCHEDULE if key in job}
    kind, expression = schedule.get("timeExpressionType"), str(schedule.get("timeExpression")).strip()
    if kind not in FREQUENT:
        return schedule
    if kind == "FIXED_RATE" and expression.isdecimal() and len(expression) < 10:
        for unit, cron in ((1000, "0/{} * * * * ?"), (60_000, "0 0/{} * * * ?")):
            step, rest = divmod(int(expression), unit)
            if not rest and 0 < step < 60 and 60 % step == 0:
                return schedule | {"timeExpressionType": "CRON", "timeExpression": cron.format(step)}
    return {}


def workflow_of(job: Raw, schedule: Raw) -> Raw:
    name = job.get("jobName") or ""
    one_at_a_time = job.get("timeExpressionType") == "FIXED_DELAY"  # Each run starts after the last has ended.
    node = {"nodeId": 1, "jobId": job["id"], "nodeName": name, "standalone": True}
    return {
        "wfName": name,
        "appId": job["appId"],
        **schedule,
        "maxWfInstanceNum": 1 if one_at_a_time else job.get("maxInstanceNum") or 0,
        "peWorkflowDAG": {"nodes": [node], "edges": []},
    }


def is_console_export(job: Raw) -> bool:
    return "id" in job and job["id"] is None


def split_console_export(export: Raw) -> tuple[Raw, Raw]:
    """The workflow and the job. No node can call a job that has no id, so it is meant to run on its own."""
    job = export | {"id": EXPORTED_ID, "appId": export.get("appId") or EXPORTED_ID}
    # A schedule that no cron expression says is passed on as it is, to be refused with the reason.
    workflow = workflow_of(job, schedule_of(job) or {key: job[key] for key in SCHEDULE if key in job})
    of_workflow = ("enable", "timezone", "dagId", "alarms")
    workflow |= {key: job[key] for key in of_workflow if key in job} | {"wfDescription": job.get("jobDescription")}
    # Its cap goes with the workflow: as a pool, named after the id, it would be shared with every other export.
    moved = (*SCHEDULE, *of_workflow, "maxInstanceNum")
    return workflow, {key: value for key, value in job.items() if key not in moved}
