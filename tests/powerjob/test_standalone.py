"""Jobs that PowerJob starts on their own: by a schedule, or when called."""

import json
from pathlib import Path

import pytest

from powerdag_airflow.core import catalog, engine
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.powerjob import remote
from tests.powerjob.app import NIGHTLY, versions

OFFICIAL = "tech.powerjob.official.processors.impl"
EXPORT = json.loads((Path(__file__).parent / "console_export.json").read_text())
EVERY_5_SECONDS = {"timeExpressionType": "FIXED_RATE", "timeExpression": "5000"}


@pytest.fixture
def imported(app, folder, powerdag):
    """Imports a job, and returns a function that runs its DAG in process."""

    def make(*options, **fields):
        job = app.job(**{"timeExpressionType": "API"} | fields)
        powerdag("import", folder, "--job", job, *options)
        (path,) = folder.root.glob(f"*_job_{job}_*.json")
        return lambda init_params=None: engine.run(catalog.load(path), init_params)

    return make


def test_a_job_of_type_api_gets_a_dag_unless_only_a_workflow_was_asked_for(app, folder, powerdag):
    called = app.job(timeExpressionType="API", maxInstanceNum=2)
    workflow = app.workflow(called, app.job())
    assert "3 written" in powerdag("import", folder, "--workflow", workflow)
    assert "1 written" in powerdag("import", folder, "--all")
    plan = catalog.load(folder.path(f"job_{called}_api"))
    assert (plan.workflow.time_expression, plan.workflow.max_wf_instance_num) == ("", 2)
    assert not any(step.job.standalone for step in catalog.load(folder.path(f"workflow_{workflow}")).steps.values())


@versions
@pytest.mark.parametrize(
    ("given", "seen"),
    [
        (None, None),
        ("", None),
        ("order-42", "order-42"),
        ("[1, 2]", "[1, 2]"),
        ({"to": {"ids": [1]}, "note": "{x"}, '{"to":{"ids":[1]},"note":"{x"}'),
        ({"initParams": '{"n": 5}'}, '{"n": 5}'),
    ],
)
def test_on_the_server_it_gets_just_what_it_was_started_with(server, imported, given, seen):
    assert imported(jobParams="rows=5", **NIGHTLY)(given).result == f"did {seen or 'rows=5'}"
    (instance,) = server.instances.values()
    assert (instance["jobId"], instance["instanceParams"], server.runs) == (1, seen, {})


def test_on_the_server_it_can_fail_be_stopped_and_be_lost(server, app):
    job = Job(id=app.job(), processor_info="demo.Work", run_on="server", standalone=True)

    def start(text):
        return remote.start(job, JobContext("", {"initParams": text}, {}), "key")

    failed = remote.poll(start("fail"))
    assert (failed.done, failed.succeeded, failed.result) == (True, False, "boom")
    handle = start("sleep=60000")
    assert not remote.poll(handle).done
    remote.stop(handle)
    remote.stop(handle)
    assert remote.poll(handle).result == "stopped by user"
    server.instances.clear()
    with pytest.raises(JobFailed, match="invalid instanceId"):
        remote.poll(handle)
    server.faults["runJob"] = "drop"
    with pytest.raises(JobFailed, match="see in the console"):
        start("once")
    assert len(server.instances) == 1


def test_parameters_that_were_edited_in_the_file_reach_the_server(server, imported, folder):
    run = imported(jobParams="rows=5")
    folder.edit("job_1", jobParams="rows=6")
    assert (run().result, server.jobs[1]["jobParams"]) == ("did rows=6", "rows=5")


@pytest.mark.parametrize("standalone", [True, False])
@pytest.mark.parametrize("fields", [EVERY_5_SECONDS, EVERY_5_SECONDS | {"enable": False}, NIGHTLY | {"enable": False}])
def test_a_job_that_the_server_would_retry_wrongly_runs_as_a_copy(server, app, folder, powerdag, fields, standalone):
    original = app.job(instanceRetryNum=1, **fields)
    job = Job(id=original, processor_info="demo.Work", run_on="server", standalone=standalone)

    def started(key):
        remote.start(job, JobContext("", {}, {}), key)
        return server.jobs[[*server.instances.values(), *server.runs.values()][-1]["jobId"]]

    copy = started("first")
    assert (copy["status"], copy["timeExpressionType"], copy["instanceRetryNum"]) == (1, 1, 1)
    assert copy["id"] != original
    server.calls.clear()
    assert started("second") is copy and "saveJob" not in server.calls
    app.job(id=original, instanceRetryNum=4, **fields)
    assert started("third") is copy and copy["instanceRetryNum"] == 4
    assert "2 written" in powerdag("import", folder, "--all")


def test_a_password_that_stayed_on_the_server_is_hidden(app, imported, folder, powerdag):
    assert imported(jobParams="password=left-behind-1")().result == "did password=***"
    workflow = app.workflow(app.job(jobParams="token=left-behind-2"))
    powerdag("import", folder, "--workflow", workflow)
    report = engine.run(catalog.load(folder.path(f"workflow_{workflow}")))
    assert report.result == "did token=***" and "left-behind" not in json.dumps(report.to_json())


def test_on_airflow_the_text_overrides_an_official_processors_parameters(imported):
    run = imported("--run-on", "airflow", processorInfo=f"{OFFICIAL}.script.ShellProcessor", jobParams="echo usual")
    assert "usual" in run().result
    assert "order-42" in run("echo order-42").result


def test_import_names_the_jobs_that_text_overrides_and_keeps_the_answer(server, app, folder, powerdag):
    job = app.job(timeExpressionType="API", processorInfo=f"{OFFICIAL}.script.ShellProcessor", jobParams="echo usual")
    app.job(timeExpressionType="API")
    assert powerdag("import", folder, "--all").count('"allowOverride": false') == 1
    folder.edit(f"job_{job}", allowOverride=False)
    assert "4 unchanged" in powerdag("import", folder, "--all")
    for place in ("server", "airflow"):
        assert "allowOverride" not in powerdag("import", folder, "--job", job, "--run-on", place)
        plan = catalog.load(folder.path(f"job_{job}_api"))
        assert plan.steps[1].job.run_on == place
        assert "does not allow" in engine.run(plan, "echo other").nodes[1].result
    assert not server.instances
    assert "usual" in engine.run(plan).result


def test_the_injection_processor_keeps_its_own_as_in_powerjob(imported):
    inject = f"{OFFICIAL}.context.InjectWorkflowContextProcessor"
    assert imported("--run-on", "airflow", processorInfo=inject, jobParams='{"a": "1"}')("text").context["a"] == "1"


def test_whoever_starts_an_http_job_cannot_choose_a_connection(server, imported):
    call = {"method": "GET", "url": f"http://127.0.0.1:{server.port}/server/hello"}
    run = imported("--run-on", "airflow", processorInfo=f"{OFFICIAL}.HttpProcessor", jobParams=json.dumps(call))
    assert run(call).status == "SUCCEED"
    assert 'cannot set "connId"' in run(call | {"connId": "powerjob_default"}).nodes[1].result


def test_each_job_that_the_console_exported_has_a_dag(folder, powerdag):
    folder.write("powerdag.json", {"defaults": {"timezone": "Asia/Shanghai", "runOn": "airflow"}})
    ping = folder.write("ping.json", EXPORT | {"instanceTimeLimit": 0})
    folder.write("called.json", EXPORT | {"timeExpressionType": "API", "timeExpression": None, "maxInstanceNum": 2})
    folder.write("beat.json", {"success": True, "data": EXPORT | EVERY_5_SECONDS | {"enable": False}})
    checked = catalog.Catalog(folder.root).check()
    assert checked.faults == []
    assert ['"allowOverride": false' in str(warning) for warning in checked.warnings] == [True] * 3
    found = {plan.dag_id: plan.workflow for plan in checked.plans}
    assert {name: (each.time_expression, each.enabled, each.max_wf_instance_num) for name, each in found.items()} == {
        "ping": ("0/30 * * * * ?", True, 0),
        "called": ("", True, 2),
        "beat": ("5000", False, 0),
    }
    assert engine.run(catalog.load(ping)).status == "SUCCEED"
    assert "the console can import it" in powerdag("export", ping, status=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"timezone": None}, "needs the time zone"),
        ({"timeExpressionType": "FIXED_DELAY", "timeExpression": "5"}, "a whole number of milliseconds"),
        ({"timeExpression": "0 0 22-2 * * ?"}, '"0 0 22 * * ?"'),
    ],
)
def test_an_export_whose_schedule_cannot_be_kept_is_refused(folder, powerdag, changes, message):
    assert message in powerdag("check", folder.write("ping.json", EXPORT | {"timezone": "UTC"} | changes), status=2)


def test_a_workflow_that_wants_an_exported_job_is_told_to_give_it_its_id(folder, powerdag):
    folder.write("ping.json", EXPORT)
    path = folder.write("flow.json", {"nodes": [{"nodeId": 1, "jobId": 7}]})
    assert 'has no "id"' in powerdag("check", path, status=2)


def test_export_refuses_a_standalone_node_and_a_range_that_wraps(server, folder, powerdag):
    job = {"id": 1, "processorInfo": "demo.Work", "runOn": "server"}
    schedule = {"timeExpressionType": "CRON", "timeExpression": "0 0 22-2 * * ?", "timezone": "Asia/Shanghai"}
    workflow = {"jobs": [job], "nodes": [{"nodeId": 1, "jobId": 1, "standalone": True}], **schedule}
    printed = powerdag("export", folder.write("mine.json", workflow), status=2)
    assert 'no "standalone" node' in printed and 'write "0 0 22-23,0-2 * * ?"' in printed


def test_a_job_whose_parameters_stayed_on_the_server_cannot_run_elsewhere_without_them(imported, folder, powerdag):
    imported(processorInfo=f"{OFFICIAL}.VerificationProcessor", jobParams='{"token": "left-behind"}')
    folder.edit("job_1", runOn="airflow")
    assert "it would run without them" in powerdag("check", folder.root, status=2)
    folder.edit("job_1", jobParams="{}")
    powerdag("check", folder.root)


def test_a_time_limit_stops_a_job_on_the_server_that_asked_for_a_process(server, imported, folder):
    imported()
    folder.edit("job_1", process=True)
    assert engine.run(catalog.load(folder.path("job_1_api")), "sleep=60000", time_limit=0.5).status == "FAILED"
    assert [instance["result"] for instance in server.instances.values()] == ["stopped by user"]
