import pytest

from tests.builders import bundle, graph, job, nested, runs, statuses, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow


def test_a_killed_task_resumes_after_the_nodes_that_finished(airflow, tmp_path):
    first, inner, dies = (tmp_path / name for name in ("first", "inner", "dies"))
    child = graph([job(1, journal=inner, append={"b": 2}), job(2, journal=dies, die=1)])
    airflow.add(
        "killed", bundle(graph([job(1, journal=first, append={"a": 1}), nested(2, 2)]), child, execution="fused")
    )
    run = "killed_1", airflow.run("killed_1")
    report = airflow.wait(*run)
    assert (report["status"], "its worker died" in report["result"]) == ("FAILED", True)
    airflow.api("POST", "/api/v2/dags/killed_1/clearTaskInstances", json={"dry_run": False, "dag_run_id": run[1]})
    report = airflow.wait(*run)
    assert (report["status"], report["context"]) == ("SUCCEED", {"a": "1", "b": "2"})
    assert [len(runs(each)) for each in (first, inner, dies)] == [1, 1, 2]
    assert runs(dies)[-1]["context"] == {"a": "1", "b": "2"}


def test_it_shows_each_node_live_and_can_be_stopped_marked_and_retried(airflow, tmp_path):
    first, last = tmp_path / "first", tmp_path / "last"
    nodes = [job(1, journal=first), job(2, until=tmp_path / "never"), job(3, journal=last)]
    airflow.add("live", workflow(nodes, execution="fused"))
    run = "live", airflow.run("live")
    until(lambda: statuses(airflow.report(*run)) == {1: "SUCCEED", 2: "RUNNING", 3: "WAITING"}, "the live view")
    airflow.operate(*run, "stop")
    report = airflow.wait(*run)
    assert (report["status"], statuses(report)) == ("STOPPED", {1: "SUCCEED", 2: "STOPPED", 3: "WAITING"})
    airflow.operate(*run, "nodes/2/mark-success")
    airflow.operate(*run, "retry")
    assert (airflow.wait(*run)["status"], len(runs(first)), len(runs(last))) == ("SUCCEED", 1, 1)


@pytest.mark.slow
def test_a_fused_nested_node_starts_no_run(airflow, tmp_path):
    journal = tmp_path / "seen"
    parent = graph([nested(1, 2, execution="fused"), job(2, journal=journal)])
    airflow.add("inside", bundle(parent, graph([job(1, append={"k": "v"}, result=5)])))
    report = airflow.wait("inside_1", airflow.run("inside_1"))
    assert statuses(report["nodes"]["1"]["child"]) == {1: "SUCCEED"}
    assert [(seen["context"], seen["upstream"]["node_1"]) for seen in runs(journal)] == [({"k": "v"}, 5)]
    assert airflow.api("GET", "/api/v2/dags/inside_2/dagRuns")["total_entries"] == 0
