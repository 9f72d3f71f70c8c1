"""Files as `powerdag import` writes them, for an app called shop."""

from powerdag_airflow.core.model import standalone
from tests.builders import workflow

PASSWORDS = {"shop": "芝麻 open&=", "bank": "another"}

# `started_with` gives what the gateway sends a Java worker as its instanceParams.
JOBS_MODULE = """
import json
from powerdag_airflow.core.processors.standalone import instance_params

def started_with(ctx):
    return json.dumps(instance_params(ctx))
"""


def job_file(job_id, app="shop", schedule=None, **fields):
    job = {"id": job_id, "appId": 1, "jobName": f"任务 {job_id}", "processorInfo": "shop_jobs:started_with"} | fields
    link = {"appName": app, "appId": 1, "jobId": job_id}
    return standalone.workflow_of(job, schedule or {}) | {"jobs": [job], "powerjob": link}


def acting(params):
    """The fields of a job that does what `sample_jobs.act` is told."""
    return {"processorInfo": "sample_jobs:act", "jobParams": params}


def workflow_file(workflow_id, nodes, edges=None, app="shop", **fields):
    link = {"appName": app, "appId": 1, "id": workflow_id}
    return workflow(nodes, edges, id=workflow_id, wfName="夜间结算", powerjob=link, **fields)
