import pytest

from powerdag_airflow.core import catalog, engine
from powerdag_airflow.core.model import Job
from powerdag_airflow.powerjob import carrier
from powerdag_airflow.powerjob.gateway import remote as gateway
from tests.gateway.rig import Gateway
from tests.powerjob.app import NIGHTLY, versions
from tests.powerjob.fake_server import APP, CONSOLE, PASSWORD

EVERY_JOB_FIELD = {
    "jobName": "对账",
    "jobDescription": "daily",
    "jobParams": '{"a": "{{ x }}"}',
    "executeType": "MAP_REDUCE",
    "processorType": "EXTERNAL",
    "processorInfo": "1#demo.Work",
    "maxInstanceNum": 2,
    "concurrency": 7,
    "instanceTimeLimit": 9000,
    "instanceRetryNum": 3,
    "taskRetryNum": 1,
    "minCpuCores": 0.5,
    "minMemorySpace": 1.5,
    "minDiskSpace": 2.5,
    "designatedWorkers": "blue",
    "maxWorkerCount": 4,
    "notifyUserIds": [4, 5],
    "extra": "x",
    "dispatchStrategy": "SPECIFY",
    "dispatchStrategyConfig": "tagEquals:a",
    "alarmConfig": {"alertThreshold": 1, "statisticWindowLen": 2, "silenceWindowLen": 3},
    "tag": "money",
    "logConfig": {"type": 2, "level": 3, "loggerName": "mine"},
    "advancedRuntimeConfig": {"taskTrackerBehavior": 11},
}


@versions
def test_a_whole_app_has_each_record_once(server, app, folder, powerdag):
    shared, lone = app.job(), app.job(**NIGHTLY)
    app.client.call("deleteJob", jobId=app.job())
    child = app.workflow(shared, shared, edges=[(0, 1)])
    parents = [app.workflow(shared, {"type": 3, "jobId": child}, edges=[(0, 1)], **NIGHTLY) for _ in range(2)]
    carrier.carrier_of(app.client, app.client.job(shared), "")

    printed = powerdag("import", folder, "--all")

    names = [f"job_{shared}", f"job_{lone}", f"job_{lone}_schedule", *(f"workflow_{n}" for n in (child, *parents))]
    assert sorted(folder.contents()) == sorted(folder.path(name).name for name in names)
    assert f'needs the PowerJob server of connection "powerjob_default", for job {shared}' in printed
    checked = catalog.Catalog(folder.root).check()
    assert (len(checked.plans), checked.faults, checked.warnings) == (4, [], [])
    scheduled = [plan.workflow for plan in checked.plans if plan.workflow.time_expression]
    assert [(each.enabled, each.timezone) for each in scheduled] == [(False, "Asia/Shanghai")] * 3
    assert app.client.workflow(parents[0])["enable"] and app.client.job(lone)["status"] == 1
    everything = printed + b"".join(folder.contents().values()).decode()
    assert PASSWORD not in everything and CONSOLE["console_password"] not in everything


def test_by_id_brings_what_it_uses_and_runs_as_it_would_have(app, folder, powerdag):
    job = app.job(jobParams="from=job")
    app.workflow(app.job())
    child = app.workflow({"jobId": job, "nodeParams": "echo=n"})
    nodes = [
        {"jobId": job, "nodeParams": "n=3"},
        {"type": 2, "nodeParams": 'context.get("n") == "3"'},
        {"type": 3, "jobId": child},
        {"jobId": job, "nodeParams": "fail"},
    ]
    parent = app.workflow(*nodes, edges=[(0, 1), (1, 2, "true"), (1, 3, "false")])
    folder.write("powerdag.json", {"defaults": {"language": "jmespath", "runOn": "airflow"}})

    assert "3 written" in powerdag("import", folder, "--workflow", parent)
    report = engine.run(catalog.load(folder.path(f"workflow_{parent}")))

    assert (report.status, report.result, report.context) == ("SUCCEED", "3", {"n": "3"})
    assert [node.status for node in report.nodes.values()] == ["SUCCEED"] * 3 + ["CANCELED"]


def test_no_field_is_lost(app, folder, powerdag):
    job = app.job(**EVERY_JOB_FIELD)
    node = {"jobId": job, "nodeName": "n", "nodeParams": "p", "enable": False, "skipWhenFailed": True}
    fields = {"wfName": "w", "wfDescription": "d", "maxWfInstanceNum": 0, "notifyUserIds": [4], **NIGHTLY}
    fields["lifeCycle"] = {"start": 1_700_000_000_000, "end": 4_100_000_000_000}
    workflow = app.workflow(node, **fields)

    printed = powerdag("import", folder, "--workflow", workflow)

    assert folder.read(f"job_{job}").items() >= EVERY_JOB_FIELD.items()
    assert folder.read(f"workflow_{workflow}").items() >= fields.items()
    assert folder.read(f"workflow_{workflow}")["peWorkflowDAG"]["nodes"][0].items() >= node.items()
    assert 'warning: "notifyUserIds"' in printed


def test_a_field_of_a_newer_server_is_kept_and_reported(server, app, folder, powerdag):
    server.jobs[app.job()]["quota"] = 5
    assert 'unknown field "quota"' in powerdag("import", folder, "--all")
    assert folder.read("job_1")["quota"] == 5


@pytest.mark.parametrize("kind", ["FIXED_RATE", "FIXED_DELAY"])
def test_a_frequent_job_keeps_its_period(app, folder, powerdag, kind):
    job = app.job(timeExpressionType=kind, timeExpression="1500", enable=False)
    powerdag("import", folder, "--job", job)
    workflow = folder.read(f"job_{job}_schedule")
    assert (workflow["timeExpressionType"], workflow["timeExpression"], workflow["enable"]) == (kind, "1500", False)
    assert "unchanged" in powerdag("export", folder.path(f"job_{job}_schedule"))


def test_runs_of_a_fixed_delay_job_never_overlap(app, folder, powerdag):
    job = app.job(timeExpressionType="FIXED_DELAY", timeExpression="5000", maxInstanceNum=3)
    powerdag("import", folder, "--all")
    assert folder.read(f"job_{job}_schedule")["maxWfInstanceNum"] == 1


def test_a_range_that_wraps_keeps_the_times_at_which_it_fired(app, folder, powerdag):
    job = app.job(timeExpressionType="CRON", timeExpression="0 0 22-2 * * ?")
    workflow = app.workflow(job, timeExpressionType="CRON", timeExpression="0 0 22-2,12 * * ?")
    printed = powerdag("import", folder, "--all")
    assert folder.read(f"job_{job}_schedule")["timeExpression"] == "0 0 22 * * ?"
    assert folder.read(f"workflow_{workflow}")["timeExpression"] == "0 0 12 * * ?"
    assert 'became "0 0 22 * * ?"' in printed and 'write "0 0 22-23,0-2 * * ?"' in printed
    assert "unchanged" in powerdag("export", folder.path(f"job_{job}_schedule"))


def test_jobs_move_to_workers_only_once_they_can_run_there(app, folder, powerdag, tmp_path):
    moving, secret = app.job(), app.job(jobParams="password=hunter22")
    powerdag("import", folder, "--all")
    move = ["import", folder, "--all", "--run-on", "workers"]
    before = folder.contents()
    assert f'no Airflow connection "{gateway.DEFAULT_CONN_ID}"' in powerdag(*move, status=2)
    assert folder.contents() == before
    with Gateway(tmp_path) as running:
        folder.write("powerdag.json", {"defaults": {"connId": running.conn_id}})
        assert f'no worker of app "{APP}"' in powerdag(*move, status=2)
        running.http.post(
            "/server/workerHeartbeat", json={"workerAddress": f"127.0.0.1:{running.port}", "appName": APP}
        )
        printed = powerdag(*move, status=1)
    assert folder.read(f"job_{moving}")["runOn"] == "workers"
    assert printed.count("still runs on") == 1 and f"job {secret} (work): still runs on the PowerJob server" in printed


def test_jobs_state_their_place_and_keep_it(app, folder, powerdag):
    job = app.job()
    app.workflow(job)
    assert "Java workers" in powerdag("import", folder, "--all", "--run-on", "workers", "--force")
    assert "2 unchanged" in powerdag("import", folder, "--all")
    read = Job.model_validate(folder.read(f"job_{job}"))
    assert (read.run_on, read.app_name, read.conn_id) == ("workers", app.client.settings.app_name, "")
    assert 'nothing here can run "demo.Work"' in powerdag("import", folder, "--all", "--run-on", "airflow", status=1)


def test_a_second_import_follows_the_server_but_never_overwrites_an_edit(app, folder, powerdag):
    jobs = [app.job() for _ in range(3)]
    powerdag("import", folder, "--all")
    (folder.root / "sub").mkdir()
    folder.path(f"job_{jobs[0]}").rename(folder.root / "sub" / f"moved_job_{jobs[0]}.json")
    folder.edit(f"job_{jobs[1]}", jobParams="mine")
    folder.edit(f"job_{jobs[2]}", jobParams="mine")
    for job in jobs[:2]:
        app.job(id=job, instanceRetryNum=4)
    edited = [folder.path(f"job_{job}").read_bytes() for job in jobs[1:]]

    printed = powerdag("import", folder, "--all")

    assert "1 updated, 1 kept, 1 unchanged" in printed and "differs in instanceRetryNum, jobParams" in printed
    assert folder.read(f"job_{jobs[0]}")["instanceRetryNum"] == 4
    assert [folder.path(f"job_{job}").read_bytes() for job in jobs[1:]] == edited


def test_files_that_import_did_not_write_are_left_alone(app, folder, powerdag):
    saved, clashing = app.job(), app.job()
    folder.write("reply.json", {"success": True, "data": [app.client.job(saved)]})
    folder.write(f"{app.client.settings.app_name}_job_{clashing}.json", {"notes": "mine"})
    before = folder.contents()
    assert "1 kept, 1 skipped" in powerdag("import", folder, "--all", status=1)
    assert folder.contents() == before


def test_secrets_in_params_stay_out_of_files(app, folder, powerdag):
    job = app.job(jobParams="password=hunter22")
    workflow = app.workflow({"jobId": job, "nodeParams": "token=hunter33"})

    printed = powerdag("import", folder, "--all", status=1)
    assert "stay on the server" in printed and "--with-secrets" in printed
    assert "hunter" not in printed + b"".join(folder.contents().values()).decode()
    assert len(folder.contents()) == 1
    assert "skipped" in powerdag("import", folder, "--job", job, "--run-on", "workers", "--force", status=1)

    assert "hunter" not in powerdag("import", folder, "--all", "--with-secrets")
    assert "hunter33" in folder.path(f"workflow_{workflow}").read_text()


def test_what_is_deleted_but_still_used_is_an_error_as_in_powerjob(app, folder, powerdag):
    job, child = app.job(), app.workflow(app.job())
    app.workflow(job, {"type": 3, "jobId": child})
    app.client.call("deleteJob", jobId=job)
    app.client.call("deleteWorkflow", workflowId=child)
    printed = powerdag("import", folder, "--all", status=1)
    assert f"job {job} is deleted" in printed and f"workflow {child} is deleted" in printed


@pytest.mark.parametrize(
    ("name", "zone", "recorded"),
    [
        ("中国标准时间", "PRC", "Asia/Shanghai"),
        ("Coordinated Universal Time", "UTC", "UTC"),
        ("GMT+08:00", "PRC", "Etc/GMT-8"),
        ("GMT-05:00", "America/Panama", "Etc/GMT+5"),
    ],
)
def test_the_time_zone_is_recorded(server, app, folder, powerdag, name, zone, recorded):
    server.zone_name, server.zone = name, zone
    app.workflow(app.job(), **NIGHTLY)
    powerdag("import", folder, "--all")
    assert folder.read("workflow_1")["timezone"] == recorded


def test_a_time_zone_is_never_guessed(server, app, folder, powerdag):
    server.zone_name, server.zone = "Greenwich Mean Time", "Europe/London"
    app.workflow(app.job(), **NIGHTLY)
    assert "--timezone" in powerdag("import", folder, "--all", status=2)
    assert "which Asia/Tokyo is not" in powerdag("import", folder, "--all", "--timezone", "Asia/Tokyo", status=2)
    assert "not an IANA" in powerdag("import", folder, "--all", "--timezone", "London", status=2)
    assert not folder.root.exists()
    powerdag("import", folder, "--all", "--timezone", "Europe/London")
    assert "2 unchanged" in powerdag("import", folder, "--all")


def test_bad_arguments_write_nothing(app, folder, powerdag):
    assert "say what to import" in powerdag("import", folder, status=2)
    assert "workflow 987654" in powerdag("import", folder, "--job", app.job(), "--workflow", 987654, status=1)
    assert not folder.root.exists()


def test_a_job_that_is_gone_holds_up_only_its_own_workflow(server, app, folder, powerdag):
    app.workflow(gone := app.job())
    app.workflow(app.job())
    del server.jobs[gone]
    printed = powerdag("import", folder, "--all", status=1)
    assert f"there is no job with id {gone}" in printed and "3 written" in printed
