"""A Java job under the real scheduler and triggerer."""

import json

import pytest

from tests.gateway.rig import TOKEN, Gateway, JavaWorker, build_app, until
from tests.on_airflow.connections import connection

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]


def workflow(events):
    job = {"runOn": "workers", "appName": "shop"}
    return {
        "jobs": [job | {"id": 1, "processorInfo": "App$Wait"}, job | {"id": 2, "processorInfo": "App$Echo"}],
        "nodes": [{"nodeId": 1, "jobId": 1, "nodeParams": str(events)}, {"nodeId": 2, "jobId": 2, "nodeParams": "bye"}],
        "edges": [{"from": 1, "to": 2}],
    }


def test_only_a_long_job_is_deferred_and_each_task_has_the_workers_log(airflow, tmp_path):
    class_path = build_app(tmp_path, "5.1.1")
    released, stopped = tmp_path / "released", tmp_path / "stopped"
    with (
        Gateway(tmp_path) as gateway,
        connection(airflow, "powerdag_gateway", "http", host="127.0.0.1", port=gateway.port, password=TOKEN),
        JavaWorker(class_path, tmp_path, gateway, "east"),
    ):
        airflow.add("java_released", workflow(released), parse=False)
        echo = workflow("") | {"nodes": [{"nodeId": 2, "jobId": 2, "nodeParams": "inside"}], "edges": []}
        airflow.add("java_fused", echo | {"execution": "fused"}, parse=False)
        airflow.add("java_stopped", workflow(stopped))
        until(gateway.workers)
        fused_run = airflow.run("java_fused")
        run, stopped_run = airflow.run("java_released", {"city": "杭州"}), airflow.run("java_stopped")

        until(stopped.exists)  # Its task has not deferred yet.
        airflow.operate("java_stopped", stopped_run, "stop")
        until(lambda: stopped.read_text().split() == ["started", "interrupted"])

        until(lambda: "INFO waiting on east" in airflow.log("java_released", run, "node_1"))
        until(lambda: airflow.task_states("java_released", run)["node_1"] == "deferred")
        released.with_suffix(".go").touch()

        report = airflow.wait("java_released", run)
        assert (report["status"], report["result"]) == ("SUCCEED", "bye")
        assert json.loads(report["context"]["seen"]) == {"city": "杭州", "waited": "yes"}
        assert released.read_text().split() == ["started", "finished"]
        until(lambda: "WARN echo of bye" in airflow.log("java_released", run, "node_2"))
        log = airflow.log("java_released", run, "node_2")
        assert "DEFERRED" in airflow.log("java_released", run, "node_1") and "DEFERRED" not in log
        assert TOKEN not in log

        assert airflow.wait("java_fused", fused_run)["result"] == "inside"
        (task,) = airflow.task_states("java_fused", fused_run)
        until(lambda: "WARN echo of inside" in airflow.log("java_fused", fused_run, task))
