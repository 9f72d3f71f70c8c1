"""Stop, retry in place and mark as success: by command, by REST and with Airflow's own buttons."""

import json
import subprocess
import sys

import pytest

from tests.airflow_stack import gone
from tests.builders import bundle, graph, job, nested, runs, statuses, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow


def three_levels(*innermost, **fields):
    return bundle(graph([nested(1, 2), job(2)]), graph([nested(1, 3)]), graph(list(innermost)), **fields)


def innermost(report):
    return report["nodes"]["1"]["child"]["nodes"]["1"]["child"]


def test_the_commands_reach_through_two_levels(airflow, tmp_path):
    first, broken, last = (tmp_path / name for name in ("first", "broken", "last"))
    nodes = job(1, journal=first), job(2, journal=broken, fail=9, append={"kept": 1}), job(3, journal=last)
    airflow.add("deep", three_levels(*nodes))
    airflow.wait_for_dag("deep_1")
    run_id = airflow.powerdag("run-now", "deep_1", "--init-params", "text", check=True).stdout.strip()
    airflow.wait("deep_1", run_id)
    status = airflow.powerdag("status", "deep_1", run_id, "--json")
    assert (status.returncode, statuses(innermost(json.loads(status.stdout)))[2]) == (1, "FAILED")
    airflow.powerdag("mark-success", "deep_1", run_id, "1/1/2", check=True)
    airflow.powerdag("retry", "deep_1", run_id, check=True)
    report = airflow.wait("deep_1", run_id)
    assert (report["status"], report["context"]) == ("SUCCEED", {"initParams": "text", "kept": "1"})
    assert [len(runs(each)) for each in (first, broken, last)] == [1, 1, 1]
    refused = airflow.powerdag("stop", "deep_1", run_id)
    assert (refused.returncode, "nothing to stop" in refused.stderr) == (2, True)


@pytest.mark.parametrize("how", ["parent", "child", "button"])
def test_a_stop_ends_every_level_and_its_processes(airflow, tmp_path, how):
    first, pid, name = tmp_path / "first", tmp_path / "pid", f"stop-{how}"
    airflow.add(name, three_levels(job(1, journal=first), job(2, spawn=pid)))
    run = f"{name}_1", airflow.run(f"{name}_1")
    process = int(until(lambda: pid.exists() and pid.read_text(), "the job to start"))
    if how == "button":
        airflow.api("PATCH", airflow.run_url(*run), json={"state": "failed"})
    else:
        inner = innermost(airflow.report(*run))
        airflow.operate(*(run if how == "parent" else (inner["dagId"], inner["runId"])), "stop")
    until(lambda: gone(process), "the job's process to end")
    report = airflow.wait(*run)
    assert (report["status"], statuses(report)) == ("STOPPED", {1: "STOPPED", 2: "WAITING"})
    assert (innermost(report)["status"], statuses(innermost(report))) == ("STOPPED", {1: "SUCCEED", 2: "STOPPED"})

    if how != "child":
        airflow.add(name, three_levels(job(1, journal=first), job(2)))
        if how == "button":
            airflow.api("POST", f"{airflow.run_url(*run)}/clear", json={"dry_run": False, "only_failed": True})
        else:
            airflow.operate(*run, "retry")
        assert (airflow.wait(*run)["status"], len(runs(first))) == ("SUCCEED", 1)


@pytest.mark.slow
def test_a_stop_during_a_tolerated_node_starts_no_successor(airflow, tmp_path):
    first, second, gate = (tmp_path / name for name in ("first", "second", "gate"))
    airflow.add(
        "lenient", workflow([job(1, {"skipWhenFailed": True}, journal=first, until=gate), job(2, journal=second)])
    )
    run = "lenient", airflow.run("lenient")
    until(first.exists, "the job to start")
    airflow.operate(*run, "stop")
    report = airflow.wait(*run)
    assert (report["status"], statuses(report), runs(second)) == ("STOPPED", {1: "STOPPED", 2: "WAITING"}, [])
    until(lambda: gone(runs(first)[0]["pid"]), "the job to end")
    assert airflow.report(*run)["status"] == "STOPPED"
    gate.touch()
    airflow.operate(*run, "retry")
    assert (airflow.wait(*run)["status"], len(runs(first)), len(runs(second))) == ("SUCCEED", 2, 1)


@pytest.mark.slow
def test_a_retry_is_refused_once_the_failed_node_is_deleted(airflow):
    airflow.add("edited", workflow([job(1), job(2, {"nodeName": "Breaks"}, fail=1)]))
    run_id = airflow.run("edited")
    airflow.wait("edited", run_id)
    airflow.add("edited", workflow([job(1)]))
    until(lambda: airflow.api("GET", "/api/v2/dags/edited/tasks")["total_entries"] == 1, "the edit")
    refused = airflow.powerdag("retry", "edited", run_id)
    assert refused.returncode == 2
    assert "node 2 (Breaks) is FAILED in that run" in refused.stderr


@pytest.mark.slow
def test_a_task_that_a_person_clears_runs_again(airflow, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    airflow.add("cleared", workflow([job(1, journal=first, append={"a": 1}), job(2, journal=second)]))
    run_id = airflow.run("cleared")
    airflow.wait("cleared", run_id)
    clear = {"dry_run": False, "dag_run_id": run_id, "task_ids": ["node_2"], "only_failed": False}
    airflow.api("POST", "/api/v2/dags/cleared/clearTaskInstances", json=clear)
    assert airflow.wait("cleared", run_id)["status"] == "SUCCEED"
    assert (len(runs(first)), [seen["context"] for seen in runs(second)]) == (1, [{"a": "1"}] * 2)


STOP_UNDER_A_SCHEDULER_PASS = """
import sys
from airflow.models import DagRun
from airflow.utils.session import create_session
from powerdag_airflow import listeners
from powerdag_airflow.internals import control

with create_session(scoped=False) as session:
    [run] = DagRun.find(dag_id=sys.argv[1], session=session)
    control.stop(run.dag_id, run.run_id)
    listeners.on_dag_run_failed(run, "task_failure")
"""


def test_a_stop_outlasts_a_scheduler_that_read_the_run_just_before_it(airflow, tmp_path):
    first = tmp_path / "first"
    airflow.add("raced", workflow([job(1, {"skipWhenFailed": True}, journal=first, until=tmp_path / "never"), job(2)]))
    run = "raced", airflow.run("raced")
    until(first.exists, "the job to start")
    subprocess.run([sys.executable, "-c", STOP_UNDER_A_SCHEDULER_PASS, "raced"], env=airflow.env, check=True)
    report = airflow.wait(*run)
    assert (report["status"], statuses(report)) == ("STOPPED", {1: "STOPPED", 2: "WAITING"})


@pytest.mark.slow
def test_a_retry_that_fails_anew_does_not_rerun_a_tolerated_failure(airflow, tmp_path):
    tolerated = job(1, {"skipWhenFailed": True}, journal=tmp_path / "tolerated", fail=9)
    breaks = job(2, {"airflow": {"priority_weight": 99}}, journal=tmp_path / "breaks", fail=9)
    airflow.add("anew", bundle(graph([tolerated, breaks], []), airflow={"max_active_tasks": 1}))  # Node 2 goes first.
    run = "anew_1", airflow.run("anew_1")

    def runs_after_clearing(**which):
        airflow.wait(*run)
        airflow.api(
            "POST", "/api/v2/dags/anew_1/clearTaskInstances", json={"dry_run": False, "dag_run_id": run[1], **which}
        )
        assert airflow.wait(*run)["status"] == "FAILED"
        return [len(runs(tmp_path / name)) for name in ("tolerated", "breaks")]

    assert runs_after_clearing() == [1, 2]
    assert runs_after_clearing(task_ids=["node_1"]) == [2, 2]


@pytest.mark.slow
def test_a_tolerated_failure_can_be_cleared_after_a_retry(airflow, tmp_path):
    tolerated = job(1, {"skipWhenFailed": True}, journal=tmp_path / "tolerated", fail=1)
    airflow.add("later", workflow([tolerated, job(2, journal=tmp_path / "breaks", fail=1)]))
    run = "later", airflow.run("later")
    airflow.wait(*run)
    airflow.operate(*run, "retry")
    assert statuses(airflow.wait(*run)) == {1: "FAILED", 2: "SUCCEED"}
    clear = {"dry_run": False, "dag_run_id": run[1], "task_ids": ["node_1"]}
    airflow.api("POST", "/api/v2/dags/later/clearTaskInstances", json=clear)
    assert statuses(airflow.wait(*run)) == {1: "SUCCEED", 2: "SUCCEED"}
