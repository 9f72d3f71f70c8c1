"""A Java job under the real scheduler and triggerer."""

import json
import os
import signal
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote

import pytest

from powerdag_airflow.powerjob.gateway import remote
from powerdag_airflow.powerjob.gateway.messages import SUCCEED
from tests.gateway.rig import TOKEN, Gateway, JavaWorker, build_app, until
from tests.gateway.stand_in import RUNNING, StandIn
from tests.on_airflow.connections import connection

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]


@contextmanager
def java_worker(airflow, folder):
    with (
        Gateway(folder) as gateway,
        connection(airflow, "powerdag_gateway", "http", host="127.0.0.1", port=gateway.port, password=TOKEN),
        JavaWorker(build_app(folder, "5.1.1"), folder, gateway, "east"),
    ):
        yield gateway


def workflow(events):
    job = {"runOn": "workers", "appName": "shop"}
    return {
        "jobs": [job | {"id": 1, "processorInfo": "App$Wait"}, job | {"id": 2, "processorInfo": "App$Echo"}],
        "nodes": [{"nodeId": 1, "jobId": 1, "nodeParams": str(events)}, {"nodeId": 2, "jobId": 2, "nodeParams": "bye"}],
        "edges": [{"from": 1, "to": 2}],
    }


def test_only_a_long_job_is_deferred_and_each_task_has_the_workers_log(airflow, tmp_path):
    released, stopped = tmp_path / "released", tmp_path / "stopped"
    with java_worker(airflow, tmp_path) as gateway:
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


@pytest.mark.slow
def test_a_stop_reaches_a_job_while_the_triggerer_and_the_gateway_are_away(airflow, tmp_path):
    events = tmp_path / "events"
    with java_worker(airflow, tmp_path) as gateway:
        airflow.add("java_unwatched", workflow(events))
        until(gateway.workers)
        airflow.kill("triggerer")
        try:
            run = airflow.run("java_unwatched")
            until(lambda: airflow.task_states("java_unwatched", run)["node_1"] == "deferred")
            gateway.kill()
            airflow.operate("java_unwatched", run, "stop")
            until(lambda: "Could not deliver the stop" in (airflow.home / "dag-processor.log").read_text())
            gateway.start()
            until(lambda: events.read_text().split() == ["started", "interrupted"])
        finally:
            airflow.start("triggerer")


@pytest.mark.slow
def test_a_deferred_map_job_shows_its_progress_and_a_fused_task_that_is_killed_takes_its_job_up(airflow, tmp_path):
    job = {"id": 1, "runOn": "workers", "appName": "shop", "processorInfo": "App$Split", "executeType": "MAP"}
    flow = {"jobs": [job], "nodes": [{"nodeId": 1, "jobId": 1}], "edges": []}
    with (
        Gateway(tmp_path, "--worker-timeout", "600") as gateway,
        connection(airflow, "powerdag_gateway", "http", host="127.0.0.1", port=gateway.port, password=TOKEN),
        StandIn(gateway, "shop") as worker,
    ):
        airflow.add(
            "java_killed", flow | {"execution": "fused", "airflow": {"retries": 1, "retry_delay": 1}}, parse=False
        )
        airflow.add("java_map", flow)
        worker.beat()
        run = airflow.run("java_map")
        until(lambda: airflow.task_states("java_map", run)["node_1"] == "deferred")
        worker.report(RUNNING, totalTaskNum=8, succeedTaskNum=2)
        until(lambda: airflow.report("java_map", run)["nodes"]["1"].get("progress") == 0.25)
        until(lambda: airflow.task_states("java_map", run)["node_1"] == "deferred")
        worker.report(SUCCEED, result="mapped")
        assert airflow.wait("java_map", run)["result"] == "mapped"

        run = airflow.run("java_killed")
        task = partial(airflow.api, "GET", f"/api/v2/dags/java_killed/dagRuns/{quote(run)}/taskInstances/workflow")
        until(lambda: len(worker.runs) == 2)
        os.kill(task()["pid"], signal.SIGKILL)
        until(lambda: (task()["try_number"], task()["state"]) == (2, "running"))
        worker.report(SUCCEED, result="taken up")
        assert (airflow.wait("java_killed", run)["result"], len(worker.runs)) == ("taken up", 2)


@pytest.mark.slow
def test_a_worker_keeps_a_beat_under_one_run_through_a_failure_an_edit_and_a_pause(airflow, tmp_path):
    ticks, edited = tmp_path / "ticks", tmp_path / "edited"

    def beating(file):
        job = {"id": 1, "runOn": "workers", "appName": "shop", "processorInfo": "App$Tick", "jobParams": str(file)}
        schedule = {"timeExpressionType": "FIXED_RATE", "timeExpression": "200", "maxWfInstanceNum": 0}
        nodes = [{"nodeId": 1, "jobId": 1, "standalone": True}]
        return {"jobs": [job | {"instanceRetryNum": 2, "instanceTimeLimit": 9000}], "nodes": nodes, **schedule}

    def beats():
        found = airflow.api("GET", "/api/v2/dags/java_beat/dagRuns", params={"order_by": "id"})["dag_runs"]
        return [run["dag_run_id"] for run in found if run["run_type"] == "scheduled"]

    def is_watched(count):
        return len(runs := beats()) == count and airflow.task_states("java_beat", runs[-1])["node_1"] == "deferred"

    def lines(file):
        return file.read_text().split() if file.exists() else []

    with java_worker(airflow, tmp_path) as gateway:
        airflow.add("java_beat", beating(ticks))
        airflow.wait_for_dag("java_beat")
        until(gateway.workers)
        airflow.pause("java_beat", False)
        until(lambda: is_watched(1) and len(lines(ticks)) > 20)
        assert airflow.wait("java_beat", airflow.run("java_beat", "by-hand"))["status"] == "SUCCEED"

        ticks.with_suffix(".fail").touch()
        assert airflow.wait("java_beat", beats()[0])["result"].endswith("): a beat failed: 库存不足")
        until(lambda: is_watched(2))
        assert sorted(line.split(":")[2] for line in set(lines(ticks))) == ["by-hand", "null"]

        airflow.add("java_beat", beating(edited))
        until(lambda: is_watched(3) and lines(edited))
        old = len(lines(ticks))
        assert airflow.report("java_beat", beats()[1])["status"] == "STOPPED"

        airflow.pause("java_beat")
        until(lambda: remote.workers(gateway.conn_id)[0].jobs == 0)
        assert (airflow.state("java_beat", beats()[2]), len(lines(ticks))) == ("failed", old)
