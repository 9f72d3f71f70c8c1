import pytest

from tests.builders import bundle, graph, job, nested, runs, statuses
from tests.waiting import until

pytestmark = pytest.mark.airflow


def child_runs(airflow, dag_id):
    return airflow.api("GET", f"/api/v2/dags/{dag_id}/dagRuns")["dag_runs"]


def test_a_parent_waits_in_the_triggerer_links_to_its_child_and_outlasts_a_failure_beside_it(airflow, tmp_path):
    gate, journal = tmp_path / "gate", tmp_path / "seen"
    parent = graph([nested(1, 2), job(2, {"nodeName": "Breaks"}, until=journal, fail=1)], [])
    airflow.add("waits", bundle(parent, graph([job(1, journal=journal, until=gate), job(2, append={"k": "v"})])))
    run_id = airflow.run("waits_1")
    waiting = {"node_1": "deferred", "node_2": "failed"}
    until(lambda: airflow.task_states("waits_1", run_id) == waiting, "the parent to wait")
    gate.touch()
    report = airflow.wait("waits_1", run_id)
    assert (statuses(report), report["context"]) == ({1: "SUCCEED", 2: "FAILED"}, {"k": "v"})
    assert (report["status"], report["failedNode"]) == ("FAILED", 2)
    assert "Breaks" in report["result"]
    links = airflow.api("GET", f"{airflow.run_url('waits_1', run_id)}/taskInstances/node_1/links")["extra_links"]
    [child] = child_runs(airflow, "waits_2")
    assert links["Child run"] == airflow.run_url("waits_2", child["dag_run_id"]).replace("dagRuns", "runs")[7:]


@pytest.mark.slow
def test_a_cleared_parent_resumes_its_child_and_twenty_more_runs_all_end(airflow, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    child = graph([job(1, journal=first), job(2, journal=second, fail=1)])
    airflow.add("again", bundle(graph([nested(1, 2)]), child), parse=False)
    airflow.add("twenty", bundle(graph([nested(1, 2)]), graph([job(1)]), maxWfInstanceNum=4))
    run_id = airflow.run("again_1")
    assert airflow.wait("again_1", run_id)["status"] == "FAILED"
    clear = {"dry_run": False, "dag_run_id": run_id, "task_ids": ["node_1"]}
    airflow.api("POST", "/api/v2/dags/again_1/clearTaskInstances", json=clear)
    assert airflow.wait("again_1", run_id)["status"] == "SUCCEED"
    assert (len(runs(first)), len(runs(second)), len(child_runs(airflow, "again_2"))) == (1, 2, 1)
    started = [airflow.run("twenty_1") for _ in range(20)]
    assert {airflow.wait("twenty_1", each)["status"] for each in started} == {"SUCCEED"}


def test_a_child_whose_schedule_is_off_runs_when_called_unless_it_is_paused(airflow):
    document = bundle(graph([nested(1, 2)]), graph([job(1)]))
    document["workflows"][1] |= {"enable": False, "timeExpressionType": "CRON", "timeExpression": "* * * * * ?"}
    document["workflows"][1] |= {"timezone": "UTC"}
    airflow.add("off", document)
    assert airflow.wait("off_1", airflow.run("off_1"))["status"] == "SUCCEED"
    assert len(child_runs(airflow, "off_2")) == 1
    airflow.pause("off_2")
    run_id = airflow.run("off_1")
    assert "the child off_2 is paused" in airflow.wait("off_1", run_id)["result"]
    airflow.pause("off_2", False)
    airflow.operate("off_1", run_id, "retry")
    assert airflow.wait("off_1", run_id)["status"] == "SUCCEED"


@pytest.mark.slow
def test_a_parent_says_that_its_child_is_at_its_cap_and_fails_if_it_is_paused_meanwhile(airflow, tmp_path):
    gate = tmp_path / "gate"
    airflow.add("capped", bundle(graph([nested(1, 2)]), graph([job(1, until=gate), job(2)])))
    airflow.run("capped_2")
    run_id = airflow.run("capped_1")
    said = until(lambda: airflow.report("capped_1", run_id)["nodes"]["1"].get("message"), "the parent to speak")
    assert "queued behind its other runs" in said
    airflow.pause("capped_2")
    gate.touch()
    assert "is paused" in airflow.wait("capped_1", run_id)["result"]


@pytest.mark.parametrize("execution", ["tasks", "fused"])
@pytest.mark.slow
def test_a_parent_that_is_cleared_in_mid_run_resumes_its_child(airflow, tmp_path, execution):
    first, second, gate = tmp_path / "first", tmp_path / "second", tmp_path / "gate"
    child = graph([job(1, journal=first, append={"k": "v"}), job(2, journal=second, fail=1)])
    parent = graph([nested(1, 2, execution=execution), job(2, until=gate), job(3, copy={"seen": "k"})], [(1, 3)])
    airflow.add(f"midrun_{execution}", bundle(parent, child))
    run = f"midrun_{execution}_1", airflow.run(f"midrun_{execution}_1")

    def clear_once(state, **options):
        until(lambda: airflow.task_states(*run)["node_3"] == state, f"node_3 to be {state}")
        clear = {"dry_run": False, "dag_run_id": run[1], "task_ids": ["node_1"], "include_downstream": True}
        airflow.api("POST", f"/api/v2/dags/{run[0]}/clearTaskInstances", json=clear | options)

    clear_once("upstream_failed")
    clear_once("success", only_failed=False)  # Now it has succeeded, so it starts afresh.
    until(lambda: len(runs(second)) == 3, "the child to run again")
    gate.touch()
    report = airflow.wait(*run)
    assert (report["status"], report["context"]) == ("SUCCEED", {"k": "v", "seen": "v"}), report
    assert (len(runs(first)), len(runs(second))) == (2, 3)
