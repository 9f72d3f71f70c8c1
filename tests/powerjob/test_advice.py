import re
from pathlib import Path

import pytest

from powerdag_airflow.core.catalog.advice import about_job, about_workflow
from powerdag_airflow.core.model import Edge, Job, Node, Workflow
from powerdag_airflow.powerjob import records
from tests.powerjob.app import NIGHTLY
from tests.powerjob.test_import import EVERY_JOB_FIELD


def named_in(advice):
    return {re.search(r'"(\w+)"|schedule', line)[0].strip('"') for line in advice}


@pytest.mark.parametrize("place", [None, "airflow", "workers", "server"])
def test_what_the_console_saves_by_default_gets_no_warning(app, place):
    job = app.client.job(app.job(**records.JOB_DEFAULTS | {"jobName": "j", "processorInfo": "p"}))
    assert about_job(Job.model_validate(job | {"runOn": place, "logConfig": {"type": 1}})) == []
    assert about_workflow(Workflow.model_validate(app.client.workflow(app.workflow(job["id"])))) == []


def test_each_place_warns_of_what_it_cannot_do():
    def warned(place, **fields):
        return named_in(about_job(Job.model_validate(EVERY_JOB_FIELD | NIGHTLY | {"runOn": place} | fields)))

    no_server = {"schedule", "notifyUserIds", "alarmConfig", "extra"}
    no_java = {"minCpuCores", "minMemorySpace", "minDiskSpace", "dispatchStrategy", "logConfig"}
    assert warned("server") == set()
    assert warned("server", retryDelay=5) == {"retryDelay"}
    assert warned("workers") == no_server - {"alarmConfig"}
    assert warned("airflow") == no_server | no_java
    assert "connId" in warned("workers", connId="pj", powerjob={"connId": "pj"})


def test_workflows():
    def warned(**fields):
        return named_in(about_workflow(Workflow.model_validate({"dag": {}, **fields})))

    assert warned(notifyUserIds=[1]) == {"notifyUserIds"}
    assert warned(notifyUserIds=[1], alarms=[{"type": "mail"}]) == set()
    assert warned(timeExpressionType="API", timeExpression="0 0 2 * * ?") == {"timeExpression"}


def test_the_guide_lists_every_field_that_the_server_sends(app):
    guide = (Path(__file__).parents[2] / "docs/migration.md").read_text("utf-8")
    job = app.job()
    workflow = app.client.workflow(app.workflow(job, job, edges=[(0, 1)]))
    graph = workflow["peworkflowDAG"]
    sections = {
        "Workflow": {*workflow, *Workflow.ignored} - {"jobs"},
        "Node": {*graph["nodes"][0], *Node.ignored},
        "Edge": {*graph["edges"][0], *Edge.ignored},
        "Job": {*app.client.job(job), *Job.ignored},
    }
    for title, fields in sections.items():
        table = guide.partition(f"### {title}\n")[2].partition("\n#")[0]
        listed = {
            name for row in table.splitlines() if "|" in row for name in re.findall(r"`(\w+)`", row.split("|")[1])
        }
        assert fields - listed == set(), title
