"""Nested nodes whose children have runs of their own."""

import pytest

from powerdag_airflow.operators import child_run
from powerdag_airflow.runs import messages
from tests.builders import bundle, graph, job, nested, runs


def child_of(airflow):
    return list(airflow.runs.values())[-1]


@pytest.mark.parametrize("moves_before_the_stop", range(14))
def test_a_retry_that_is_stopped_at_any_moment_runs_no_finished_job_again(airflow, tmp_path, moves_before_the_stop):
    done, ninth = tmp_path / "done", tmp_path / "ninth"
    child = graph([*(job(n, journal=done, result=n) for n in range(1, 9)), job(9, journal=ninth, fail=2)])
    airflow.add("w", bundle(graph([nested(1, 2)]), child))
    run = airflow.trigger("w_1")
    airflow.finish(run)
    airflow.retry(run)
    for _ in range(moves_before_the_stop):
        airflow.moves()[0]()
    airflow.stop(run)
    while (report := airflow.finish(run)).status != "SUCCEED":
        airflow.retry(run)
    assert (len(runs(done)), len(runs(ninth)), len(airflow.runs)) == (8, 3, 2)
    assert [node.result for node in report.nodes[1].child.nodes.values()] == [*range(1, 9), None]


def test_a_tolerated_nested_node_that_times_out_stops_its_child(airflow, tmp_path):
    parent = graph([nested(1, 2, skipWhenFailed=True, timeLimit=600_000), job(2)])
    airflow.add("w", bundle(parent, graph([job(1), job(2, journal=tmp_path / "never")])))
    run = airflow.trigger("w_1")
    airflow.run_until(lambda: run.instances["node_1"].state == "deferred")
    airflow.wake(run, "node_1", deadline=1)
    airflow.run_until(lambda: run.instances["node_1"].state == "failed")
    report = airflow.finish(run)
    assert (report.status, report.nodes[1].child.status, runs(tmp_path / "never")) == ("SUCCEED", "STOPPED", [])


def test_a_resumed_child_starts_nothing_once_its_parents_node_has_failed(airflow, tmp_path):
    journal = tmp_path / "seen"
    airflow.add("w", bundle(graph([nested(1, 2)]), graph([job(1, journal=journal, fail=1)])))
    run = airflow.trigger("w_1")
    airflow.finish(run)
    airflow.retry(run)
    airflow.run_until(lambda: run.instances["node_1"].state == "deferred")
    run.set_task_states({"node_1": "failed"})
    airflow.run_until(choose=lambda moves: moves[-1])
    assert (airflow.report(child_of(airflow)).status, len(runs(journal))) == ("STOPPED", 1)


def test_a_worker_that_dies_as_it_starts_the_child_starts_no_second_one(airflow, tmp_path):
    airflow.add("w", bundle(graph([nested(1, 2, airflow={"retries": 1})]), graph([job(1, journal=tmp_path / "once")])))
    run = airflow.trigger("w_1")
    worker = airflow.pause_at(run, "node_1", messages.StartChild)
    worker.step()
    airflow.kill(worker)
    assert (airflow.finish(run).status, len(airflow.runs), len(runs(tmp_path / "once"))) == ("SUCCEED", 2, 1)


def test_stopping_a_child_stops_its_parent_and_a_mark_reaches_into_it(airflow):
    airflow.add("w", bundle(graph([nested(1, 2), job(2)]), graph([job(1), job(2, append={"k": 1})])))
    run = airflow.trigger("w_1")
    airflow.run_until(lambda: len(airflow.runs) == 2)
    worker = airflow.pause_at(child_of(airflow), "node_1")
    airflow.stop(child_of(airflow))
    airflow.kill(worker)
    assert airflow.finish(run).status == "STOPPED"
    airflow.mark_success(run, [1, 1])
    airflow.retry(child_of(airflow))
    report = airflow.finish(run)
    assert (report.status, report.context, report.nodes[1].child.nodes[1].tries) == ("SUCCEED", {"k": "1"}, 1)


def test_a_parent_keeps_what_flowed_back_when_its_childs_run_is_deleted(airflow):
    airflow.add("w", bundle(graph([nested(1, 2)]), graph([job(1, append={"k": "长" * 999}, result="x" * 999)])))
    run = airflow.trigger("w_1")
    airflow.finish(run)
    child_of(airflow).sections.clear()
    report = airflow.report(run)
    assert (report.context, report.result) == ({"k": "长" * 999}, "x" * 999)


@pytest.mark.parametrize("parsed", [True, False])
def test_a_nested_node_waits_a_while_for_a_child_that_is_not_a_dag_yet(airflow, monkeypatch, parsed):
    airflow.add("new", bundle(graph([nested(1, 2)]), graph([job(1, result="done")])))
    del airflow.versions["new_2"]
    run = airflow.trigger("new_1")
    airflow.run_until(lambda: run.instances["node_1"].state == "up_for_reschedule")
    airflow.parse() if parsed else monkeypatch.setattr(child_run, "PARSE_PATIENCE", 0)
    assert ("done" if parsed else "Airflow has no DAG for the child new_2") in airflow.finish(run).result
