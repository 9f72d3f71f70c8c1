"""A job that PowerJob starts on its own, by its schedule or when called, is a workflow of one node here."""

from typing import Any

Raw = dict[str, Any]

SCHEDULE = ("timeExpressionType", "timeExpression", "lifeCycle")
FREQUENT = ("FIXED_RATE", "FIXED_DELAY")
"""The schedules whose beat a worker keeps, inside one instance that never ends."""

EXPORTED_ID = 0
"""Stands for the ids that the console's export leaves out. PowerJob's own start at 1."""


def schedule_of(job: Raw) -> Raw:
    return {key: job[key] for key in SCHEDULE if key in job}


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
    workflow = workflow_of(job, schedule_of(job))
    of_workflow = ("enable", "timezone", "dagId", "alarms")
    workflow |= {key: job[key] for key in of_workflow if key in job} | {"wfDescription": job.get("jobDescription")}
    # Its cap goes with the workflow: as a pool, named after the id, it would be shared with every other export.
    moved = (*SCHEDULE, *of_workflow, "maxInstanceNum")
    return workflow, {key: value for key, value in job.items() if key not in moved}
