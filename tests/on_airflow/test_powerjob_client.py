"""The real powerjob-client, through a real gateway, on a real Airflow."""

import json

import pytest

from powerdag_airflow.powerjob import openapi
from tests.builders import job
from tests.gateway.rig import TOKEN, Gateway, JavaWorker, build_app
from tests.on_airflow.connections import connection
from tests.openapi.java_caller import IN_CI, JavaCaller, Refused, versions
from tests.openapi.shop import JOBS_MODULE, PASSWORDS, job_file, workflow_file
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]


def gateway_for(app, airflow, folder, monkeypatch):
    monkeypatch.setenv(openapi.APPS, json.dumps({app: PASSWORDS["shop"]}))
    monkeypatch.setenv(openapi.PASSWORD, airflow.passwords["admin"])
    return Gateway(folder, "--airflow-url", airflow.url, "--airflow-user", "admin")


@versions("4.3.6", "5.1.2")
def test_a_service_operates_its_jobs_and_workflows(airflow, tmp_path, monkeypatch, version):
    app, names = f"shop {version}", [f"{name}_{version.replace('.', '')}" for name in ("任务", "nightly", "bank")]
    airflow.add("shop_jobs.py", JOBS_MODULE, parse=False)
    airflow.add(names[0], job_file(7, app), parse=False)
    airflow.add(names[1], workflow_file(3, [job(1, fail=9), job(2, echo="城市")], app=app), parse=False)
    airflow.add(names[2], job_file(8, "bank"))

    with gateway_for(app, airflow, tmp_path, monkeypatch) as gateway, JavaCaller(tmp_path, version) as client:
        for name in names:
            airflow.wait_for_dag(name)
        client.logIn([f"127.0.0.1:{gateway.port}"], app, PASSWORDS["shop"])
        assert [each["jobName"] for each in client.fetchAllJob()] == ["任务 7"]
        assert client.fetchWorkflow(3)["wfName"] == "夜间结算"
        with pytest.raises(Refused, match="has no job 8"):
            client.runJob(8)

        delayed = client.runJob(7, None, 3_600_000)
        flow = client.runWorkflow(3, '{"城市": "杭州"}', 0)
        started = {text: client.runJob(7, text, 500) for text in (None, "{订单 42, password=hunter22")}
        gateway.kill()
        gateway.start()

        until(lambda: client.fetchWorkflowInstanceInfo(flow)["status"] == 3, pause=0.5)
        client.markWorkflowNodeAsSuccess(flow, 1)
        client.retryWorkflowInstance(flow)
        until(lambda: all(client.fetchInstanceStatus(each) == 5 for each in started.values()), pause=0.5)
        seen = [json.loads(client.fetchInstanceInfo(each)["result"]) for each in started.values()]
        assert seen == [None, "{订单 42, password=***"]
        assert "hunter22" not in str(airflow.api("GET", "/api/v2/eventLogs", params={"dag_id": names[0], "limit": 100}))
        client.retryInstance(started[None])

        assert client.fetchInstanceStatus(delayed) == 1
        client.cancelInstance(delayed)
        assert client.fetchInstanceStatus(delayed) == 9
        until(lambda: client.fetchWorkflowInstanceInfo(flow)["status"] == 4, pause=0.5)
        assert client.fetchWorkflowInstanceInfo(flow)["result"] == "杭州"
        until(lambda: client.fetchInstanceStatus(started[None]) == 5, pause=0.5)
        assert airflow.api("GET", f"/api/v2/dags/{names[0]}/dagRuns")["total_entries"] == 3

        airflow.pause(names[0])
        with pytest.raises(Refused, match="is paused"):
            client.runJob(7)
        if version.startswith("5"):
            by_hand = airflow.run(names[0], "by hand")
            [found] = client.queryInstanceInfo({"statusIn": [1]})["data"]
            client.stopInstance(found["instanceId"])
            assert airflow.report(names[0], by_hand)["status"] == "STOPPED"
            page = client.queryInstanceInfo({"statusIn": [9, 10], "sortBy": "gmtCreate"})
            assert [each["instanceId"] for each in page["data"]] == [delayed, found["instanceId"]]
        if version == "5.1.2":
            airflow.pause(names[0], False)
            keyed = client.runJob({"jobId": 7, "outerKey": "订单", "extendValue": "附言", "delay": 3_600_000})
            client.cancelInstance(keyed)
            [found] = client.queryInstanceInfo({"outerKeyEq": "订单"})["data"]
            assert (found["instanceId"], found["extendValue"], found["status"]) == (keyed, "附言", 9)


@pytest.mark.slow
def test_a_java_processor_gets_what_a_java_caller_sent(airflow, tmp_path, monkeypatch):
    on_workers = {"runOn": "workers", "appName": "shop", "processorInfo": "App$Started", "jobParams": "usual"}
    airflow.add("called_in_java", job_file(7, **on_workers))
    with (
        gateway_for("shop", airflow, tmp_path, monkeypatch) as gateway,
        connection(airflow, "powerdag_gateway", "http", host="127.0.0.1", port=gateway.port, password=TOKEN),
        JavaWorker(build_app(tmp_path, "5.1.1"), tmp_path, gateway, "east"),
        JavaCaller(tmp_path, IN_CI) as client,
    ):
        airflow.wait_for_dag("called_in_java")
        until(gateway.workers)
        client.logIn([f"127.0.0.1:{gateway.port}"], "shop", PASSWORDS["shop"])
        texts = (None, "订单 🚚 {{ ds }}", '{"a": 1.50, "b": null}', '{"initParams":"x"}', "长" * 100_000)
        started = {text: client.runJob(7, text, 0) for text in texts}
        until(lambda: all(client.fetchInstanceStatus(each) in (4, 5) for each in started.values()), pause=0.5)
        for text, instance in started.items():
            info = client.fetchInstanceInfo(instance)
            assert info.get("instanceParams") == text
            assert info["result"][:1000] == f"usual with {text or 'null'}"[:1000]  # A worker cuts a long result.
