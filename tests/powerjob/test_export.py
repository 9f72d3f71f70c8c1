import json
import random

import pytest

from powerdag_airflow.powerjob import records
from tests.powerjob.app import NIGHTLY, versions
from tests.powerjob.fake_server import FakePowerJob
from tests.powerjob.test_import import EVERY_JOB_FIELD

JOB = {"id": 1, "processorInfo": "demo.Mine", "runOn": "server"}
ONE_NODE = {"nodes": [{"nodeId": 1, "jobId": 1}]}


def decided_by(script, **fields):
    nodes = [{"nodeId": 1, "nodeType": 2, "nodeParams": script, **fields}, *({"nodeId": n, "jobId": 1} for n in (2, 3))]
    edges = [{"from": 1, "to": 2, "property": "true"}, {"from": 1, "to": 3, "property": "false"}]
    return {"nodes": nodes, "edges": edges, "jobs": [JOB]}


@versions
def test_what_was_imported_goes_back_unchanged(app, folder, powerdag):
    job = app.job(**EVERY_JOB_FIELD, **NIGHTLY)
    app.workflow(job, {"type": 3, "jobId": app.workflow(job)}, edges=[(0, 1)], **NIGHTLY)
    powerdag("import", folder, "--all")
    before = folder.contents()
    assert powerdag("export", *sorted(folder.root.iterdir())).count("unchanged") == 4
    assert folder.contents() == before


@pytest.mark.parametrize("seed", range(5))
def test_any_fields_of_a_job_can_be_set_and_cleared(app, folder, powerdag, seed):
    def some():
        return {"jobName": "j", "processorInfo": "demo.Work"} | dict(pick.sample(list(EVERY_JOB_FIELD.items()), 12))

    pick = random.Random(seed)
    job = app.job(**some(), **NIGHTLY)
    powerdag("import", folder, "--job", job)
    wanted, path = some(), folder.path(f"job_{job}")
    path.write_text(json.dumps(records.without(folder.read(f"job_{job}"), *EVERY_JOB_FIELD) | wanted))

    powerdag("export", path)

    theirs = records.of_job(app.client.job(job))
    assert records.without(theirs, "id", "appId") == wanted | NIGHTLY


def test_an_edited_graph_keeps_its_other_nodes_and_its_schedule(app, folder, powerdag):
    job = app.job()
    workflow = app.workflow(job, job, edges=[(0, 1)], **NIGHTLY)
    powerdag("import", folder, "--all")
    graph = folder.read(name := f"workflow_{workflow}")["peWorkflowDAG"]
    graph["nodes"][1]["nodeParams"] = "a=1"
    folder.edit(name, peWorkflowDAG=graph, airflow={"tags": ["x"]})

    assert 'does without "airflow"' in powerdag("export", folder.path(name))

    first, second = app.graph(workflow)["nodes"]
    assert (first["nodeId"], second["nodeParams"]) == (graph["nodes"][0]["nodeId"], "a=1")
    assert [(edge["from"], edge["to"]) for edge in app.graph(workflow)["edges"]] == [
        (first["nodeId"], second["nodeId"])
    ]
    assert app.client.workflow(workflow)["enable"]
    assert "unchanged" in powerdag("export", folder.path(name))


def test_a_new_bundle_is_made_once_and_touches_no_record_with_its_ids(app, folder, powerdag):
    others = app.job(), app.workflow(app.job())
    before = app.client.job(others[0]), app.client.workflow(others[1])
    child = {"id": others[1], "dag": {"nodes": [{"nodeId": 1, "jobId": others[0]}]}}
    parent = {"id": 987654, "dag": {"nodes": [{"nodeId": 1, "nodeType": 3, "jobId": others[1]}]}, "timezone": "PRC"}
    path = folder.write("mine.json", {"workflows": [parent | NIGHTLY, child], "jobs": [JOB | {"id": others[0]}]})

    assert powerdag("export", path).count("created") == 3
    assert powerdag("export", path).count("unchanged") == 3

    saved = json.loads(path.read_text())
    parent_id, child_id = (workflow["powerjob"]["id"] for workflow in saved["workflows"])
    assert app.graph(parent_id)["nodes"][0]["jobId"] == child_id
    assert app.client.job(app.graph(child_id)["nodes"][0]["jobId"])["processorInfo"] == "demo.Mine"
    assert not app.client.workflow(parent_id)["enable"]
    assert (app.client.job(others[0]), app.client.workflow(others[1])) == before


def test_a_bare_graph_is_linked_too(app, folder, powerdag):
    path = folder.write("mine.json", decided_by("context.upstream == 'wfContext' // upstream"))
    assert powerdag("export", path).count("created") == 2
    assert powerdag("export", path).count("unchanged") == 2


def test_a_change_on_the_server_is_not_overwritten_unasked(app, folder, powerdag):
    job = app.job()
    powerdag("import", folder, "--all")
    app.job(id=job, jobParams="theirs")
    assert "has changed on the server" in powerdag("export", folder.path(f"job_{job}"), status=2)
    assert app.client.job(job)["jobParams"] == "theirs"
    powerdag("export", folder.path(f"job_{job}"), "--force")
    assert not app.client.job(job)["jobParams"]


def test_params_that_stayed_on_the_server_are_kept(app, folder, powerdag):
    job = app.job(jobParams="password=hunter22")
    powerdag("import", folder, "--all")
    folder.edit(f"job_{job}", instanceRetryNum=2)
    assert "updated" in powerdag("export", folder.path(f"job_{job}"))
    assert app.client.job(job)["jobParams"] == "password=hunter22"


@pytest.mark.parametrize("enable", [True, False])
def test_a_schedule_added_in_the_file_does_not_start_firing_on_the_server(app, folder, powerdag, enable):
    workflow = app.workflow(app.job())
    powerdag("import", folder, "--all")
    folder.edit(f"workflow_{workflow}", enable=enable, **NIGHTLY)
    assert "off on the server" in powerdag("export", folder.path(f"workflow_{workflow}"))
    assert not app.client.workflow(workflow)["enable"]


def test_a_jobs_own_schedule_goes_back_to_the_job(app, folder, powerdag):
    job = app.job(**NIGHTLY)
    powerdag("import", folder, "--all")
    folder.edit(f"job_{job}_schedule", timeExpression="0 0 3 * * ?")
    powerdag("export", folder.path(f"job_{job}_schedule"), folder.path(f"job_{job}"))
    assert (app.client.job(job)["timeExpression"], app.client.job(job)["status"]) == ("0 0 3 * * ?", 1)
    assert list(app.client.workflows()) == []


def test_another_server_gets_a_copy_and_the_link_stays(server, app, folder, powerdag, monkeypatch):
    app.job()
    powerdag("import", folder, "--all")
    before = folder.contents()
    with FakePowerJob() as other:
        monkeypatch.setenv("AIRFLOW_CONN_OTHER", other.uri())
        assert "this is a copy" in powerdag("export", *folder.root.iterdir(), "--conn-id", "other")
        assert len(other.jobs) == 1
    assert folder.contents() == before


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (ONE_NODE | {"jobs": [{"id": 1, "processorInfo": "json:dumps"}]}, "is Python"),
        (ONE_NODE | {"jobs": [JOB], "continueOnFailure": True}, "continueOnFailure"),
        (ONE_NODE | {"jobs": [JOB], "timezone": "UTC"} | NIGHTLY, "its time zone is UTC"),
        (ONE_NODE | {"jobs": [JOB], "timezone": "PRC"} | NIGHTLY | {"timeExpression": "0 2 * * *"}, "Quartz"),
        (decided_by("a == 'b'", language="jmespath"), "in Groovy"),
        (decided_by("wfContext.a == 'b'"), "not `wfContext`"),
        (ONE_NODE, "export that file first"),
    ],
)
def test_what_powerjob_would_run_differently_is_refused(app, folder, powerdag, document, reason):
    folder.write("job.json", JOB)
    printed = powerdag("export", folder.write("mine.json", document), status=2)
    assert reason in printed and "Nothing was sent" in printed
    assert app.client.call("fetchAllJob") == []


def test_a_failure_half_way_makes_nothing_twice(server, app, folder, powerdag):
    path = folder.write("mine.json", ONE_NODE | {"jobs": [JOB]})
    server.faults["saveWorkflow"] = "refuse"
    powerdag("export", path, status=1)
    powerdag("export", path)
    assert (len(server.jobs), len(server.workflows)) == (1, 1)
