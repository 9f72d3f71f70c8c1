"""The one-node workflows in which jobs run on the server.

PowerJob gives a job that is started on its own no context and no node params, and drops its appends. A job inside a
workflow has all three, so each pair of job and params gets an uncapped workflow that is never scheduled: its carrier.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from powerdag_airflow.powerjob import records
from powerdag_airflow.powerjob.client import Client, Entity, Refused

PREFIX = "powerdag: "
RECENT_RUNS = 50


def carrier_of(client: Client, job: Entity, params: str) -> int:
    """The id of the workflow that runs this job with these params, which is made if there is none."""
    # The OpenAPI can search jobs but not workflows, so the id is kept in a deleted job, which nobody sees.
    label = f"{PREFIX}job {job['id']} #{tag_of(params)}"
    notes = client.call("queryJob", {"appIdEq": client.app_id, "jobNameEq": label})
    for note in sorted(notes, key=lambda note: note["id"]):
        if str(note["extra"]).isdecimal() and _carries(client, int(note["extra"]), job["id"], params):
            return int(note["extra"])
    workflow_id = _create(client, label, job, params)
    note = {
        "appId": client.app_id,
        "jobName": label,
        "extra": str(workflow_id),
        "enable": False,
        "timeExpressionType": "API",
        "executeType": "STANDALONE",
        "processorType": "BUILT_IN",
        "processorInfo": "none",
    }
    client.call("deleteJob", jobId=client.call("saveJob", note))
    return workflow_id


def tag_of(params: str) -> str:
    return hashlib.sha256(params.encode(errors="replace")).hexdigest()[:8]


def _create(client: Client, label: str, job: Entity, params: str) -> int:
    node = {"appId": client.app_id, "type": 1, "jobId": job["id"], "nodeName": job["jobName"], "nodeParams": params}
    (saved,) = client.call("addWorkflowNode", [node])
    workflow = {
        "appId": client.app_id,
        "wfName": label,
        "wfDescription": "Runs one job for Airflow. Do not edit.",
        "timeExpressionType": "API",
        "maxWfInstanceNum": 0,
        "dag": {"nodes": [{"nodeId": saved["id"]}], "edges": []},
    }
    return int(client.call("saveWorkflow", workflow))


def _carries(client: Client, workflow_id: int, job_id: int, params: str) -> bool:
    """Whether the workflow is still as it was made; anyone can edit it in the console."""
    try:
        workflow = records.of_workflow(client.workflow(workflow_id))
    except Refused as error:
        if "can't find workflow" in str(error):
            return False
        raise
    nodes = [records.without(node, "nodeId", "nodeName") for node in workflow["peWorkflowDAG"]["nodes"]]
    wanted = records.without(records.of_node({"jobId": job_id, "nodeParams": params}), "nodeId")
    return nodes == [wanted] and workflow["maxWfInstanceNum"] == 0


def find_run(client: Client, workflow_id: int, job_id: int, mark: str) -> int | None:
    """The recent run whose init params hold `mark`, if the server lets us look."""
    for runs in (_runs_by_open_api(client, job_id), _runs_by_console(client, workflow_id)):
        with suppress(Refused):
            return next((int(run_id) for run_id, params in runs if run_id and mark in (params or "")), None)
    return None


def _runs_by_open_api(client: Client, job_id: int) -> Iterator[tuple[int | None, str | None]]:
    """Works from 5.1.1 on, which sorts oldest first whatever it is asked."""
    query = {"appIdEq": client.app_id, "jobIdEq": job_id, "sortBy": "id", "asc": True}
    total = client.call("queryInstance", {**query, "index": 0, "pageSize": 1})["totalItems"]
    for index in range(max(0, total - RECENT_RUNS) // RECENT_RUNS, -(-total // RECENT_RUNS)):
        for run in client.call("queryInstance", {**query, "index": index, "pageSize": RECENT_RUNS})["data"]:
            yield run["wfInstanceId"], run["instanceParams"]


def _runs_by_console(client: Client, workflow_id: int) -> Iterator[tuple[int | None, str | None]]:
    page = client.console("/wfInstance/list", {"workflowId": workflow_id, "index": 0, "pageSize": RECENT_RUNS})
    for run in page["data"]:
        yield run["wfInstanceId"], run["wfInitParams"]
