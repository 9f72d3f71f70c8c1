"""Nodes that start after a failure, and decisions on a predecessor's status."""

import pytest

from powerdag_airflow import Execution, load
from tests.builders import bundle, decision, graph, job, nested, runs, workflow
from tests.runs.ways import statuses

ALWAYS, FAILED, TOLERATED = {"runWhen": "always"}, {"runWhen": "failed"}, {"skipWhenFailed": True}


@pytest.mark.parametrize(
    ("nodes", "edges", "run", "expected"),
    [
        ([job(1), job(2, ALWAYS), job(3)], None, "SUCCEED", "SUCCEED SUCCEED SUCCEED"),
        ([job(1, fail=1), job(2, ALWAYS), job(3)], None, "FAILED", "FAILED SUCCEED WAITING"),
        ([job(1, fail=1), job(2), job(3, FAILED), job(4, ALWAYS)], None, "FAILED", "FAILED WAITING SUCCEED SUCCEED"),
        ([job(1), job(2, FAILED), job(3)], None, "SUCCEED", "SUCCEED CANCELED CANCELED"),
        ([job(1), job(2, FAILED), job(3), job(4, ALWAYS)], None, "SUCCEED", "SUCCEED CANCELED CANCELED SUCCEED"),
        ([job(1, TOLERATED, fail=1), job(2), job(3, FAILED), job(4)], None, "SUCCEED", "FAILED" + " SUCCEED" * 3),
        ([job(1, fail=1), job(2, ALWAYS, fail=1), job(3, FAILED)], None, "FAILED", "FAILED FAILED SUCCEED"),
        ([job(1, skip=True), job(2, ALWAYS)], None, "SUCCEED", "CANCELED CANCELED"),
        ([job(1, fail=1), job(2, ALWAYS | {"enable": False}), job(3)], None, "FAILED", "FAILED SUCCEED WAITING"),
        (
            [decision(1, "true"), job(2, fail=1), job(3, ALWAYS), job(4, FAILED), job(5, ALWAYS)],
            [(1, 2, "true"), (1, 3, "false"), (3, 4), (2, 5), (4, 5)],
            "FAILED",
            "SUCCEED FAILED CANCELED CANCELED SUCCEED",
        ),
        (
            [decision(1, "1 / 0"), job(2), job(3, ALWAYS), job(4), job(5, FAILED), job(6, ALWAYS)],
            [(1, 2, "true"), (1, 3, "false"), (4, 5), (4, 6)],
            "FAILED",
            "FAILED WAITING SUCCEED WAITING CANCELED SUCCEED",
        ),
    ],
)
@pytest.mark.parametrize("go_on", [False, True])
def test_which_nodes_start(way, nodes, edges, run, expected, go_on):
    if len(nodes) == 6 and (go_on or way.execution == "tasks"):
        nodes, edges, expected = nodes[:3], edges[:2], "FAILED WAITING SUCCEED"  # There, node 4 may start first.
    report = way.run(workflow(nodes, edges, continueOnFailure=go_on))
    assert (report.status, statuses(report)) == (run, expected)
    assert report.failed_node == (expected.split().index("FAILED") + 1 if run == "FAILED" else None)


def test_a_clean_up_waits_for_all_that_still_runs_above_it(way, tmp_path):
    nodes = [job(1, fail=1), job(2, sleep=0.05, append={"slow": 1}), job(3), job(4, ALWAYS, journal=tmp_path / "j")]
    assert statuses(way.run(workflow(nodes, [(1, 3), (2, 3), (3, 4)]))) == "FAILED SUCCEED WAITING SUCCEED"
    assert [(each["context"], each["upstream"]) for each in runs(tmp_path / "j")] == [({"slow": "1"}, {})]


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("groovy", "status.load == 'FAILED' && status['node_2'] == 'WAITING'"),
        ("javascript", "status.load === 'FAILED' && status.node_2 === 'WAITING'"),
        ("jmespath", "status.load == 'FAILED' && context.status == 'mine'"),
    ],
)
def test_a_decision_reads_statuses(way, language, script):
    nodes = [job(1, {"nodeName": "load"}, fail=1), job(2), decision(3, script, language=language, **ALWAYS)]
    edges = [(1, 2), (1, 3), (2, 3), (3, 4, "true"), (3, 5, "false")]
    report = way.run(workflow([*nodes, job(4, ALWAYS), job(5, ALWAYS)], edges), {"status": "mine"})
    assert statuses(report) == "FAILED WAITING SUCCEED SUCCEED CANCELED"


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("groovy", "status = context.status; status.contains('ok')"),
        ("groovy", "def status = 1; status == 1"),
        ("javascript", "let status = 1; status == 1"),
        ("javascript", "var status = context.status; status.includes('ok')"),
        ("jmespath", "status.code == 'ok'"),
    ],
)
def test_a_script_keeps_a_status_of_its_own(way, language, script):
    nodes = [job(1), decision(2, script, language=language), job(3), job(4)]
    report = way.run(workflow(nodes, [(1, 2), (2, 3, "true"), (2, 4, "false")]), {"status": {"code": "ok"}})
    assert report.nodes[2].result == "true"


@pytest.mark.parametrize("button", ["retry", "clear failed"])
def test_a_retry_cleans_up_again_and_does_not_compensate_for_a_success(way, tmp_path, button):
    load_, undo, clean, child, done = (tmp_path / name for name in "abcde")
    nodes = [job(1, journal=load_, fail=2), job(2, FAILED, journal=undo), job(3, ALWAYS, journal=clean)]
    nodes += [nested(4, 2, **ALWAYS), job(5, journal=done)]
    way.run(bundle(graph(nodes, [(1, 2), (1, 3), (3, 4), (4, 5)]), graph([job(1, journal=child)])))

    def again():
        if button == "retry" or not hasattr(way, "started"):
            return way.retry()
        way.airflow.clear(way.started, only_failed=True)
        return way.airflow.finish(way.started)

    assert statuses(again()) == "FAILED SUCCEED SUCCEED SUCCEED WAITING"
    report = again()
    assert (report.status, statuses(report)) == ("SUCCEED", "SUCCEED CANCELED SUCCEED SUCCEED SUCCEED")
    assert [len(runs(each)) for each in (load_, undo, clean, child, done)] == [3, 2, 3, 3, 1]


def test_a_retry_asks_a_decision_on_the_status_again(way, tmp_path):
    nodes = [job(1, journal=tmp_path / "j", fail=1), decision(2, "status.node_1 == 'FAILED'", **ALWAYS)]
    document = workflow([*nodes, job(3, ALWAYS), job(4), job(5)], [(1, 2), (2, 3, "true"), (2, 4, "false"), (4, 5)])
    assert statuses(way.run(document)) == "FAILED SUCCEED SUCCEED CANCELED CANCELED"
    assert statuses(way.retry()) == "SUCCEED SUCCEED CANCELED SUCCEED SUCCEED"


def test_a_mark_leaves_a_clean_up_that_has_run(way, tmp_path):
    way.run(workflow([job(1, fail=1), job(2, ALWAYS, journal=tmp_path / "j"), job(3)]))
    way.mark(1)
    assert (way.retry().status, len(runs(tmp_path / "j"))) == ("SUCCEED", 1)


def test_a_stop_starts_nothing(airflow, tmp_path):
    nodes = [job(1), job(2), job(3, FAILED, journal=tmp_path / "j"), job(4, ALWAYS, journal=tmp_path / "j")]
    path = airflow.add("w", workflow(nodes))
    run = airflow.trigger("w")
    airflow.pause_at(run, "node_1")
    airflow.stop(run)
    assert airflow.finish(run).status == "STOPPED"
    execution = Execution(load(path), paused=True)
    execution.listeners.append(lambda event: execution.halt())
    execution.start()
    assert (execution.wait(10), execution.report.status, runs(tmp_path / "j")) == (True, "STOPPED", [])
    airflow.retry(run)
    assert statuses(airflow.finish(run)) == "SUCCEED SUCCEED CANCELED SUCCEED"
