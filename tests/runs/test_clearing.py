"""Airflow's Clear, a retry in place, marks and deaths."""

import pytest

from powerdag_airflow.runs import messages
from tests.builders import JOBS, bundle, decision, graph, job, nested, runs, workflow


def contexts(journal):
    return [seen["context"] for seen in runs(journal)]


def statuses(report):
    return [str(node.status) for node in report.nodes.values()]


@pytest.fixture
def regions(airflow):
    """Two branches give one key their own values, and each calls a child that reads it."""
    nodes = [job(1, append={"region": "eu"}), nested(2, 2), job(3, append={"region": "us"}), nested(4, 2)]
    airflow.add("twice", bundle(graph(nodes, [(1, 2), (3, 4)]), graph([job(1, echo="region")])))
    run = airflow.trigger("twice_1")
    airflow.finish(run)
    return run


@pytest.mark.parametrize(
    "cleared", [None, ["node_2"], ["node_4"], ["node_1", "node_2"], ["node_1", "node_2", "node_4"]]
)
def test_a_cleared_node_builds_what_it_built_before(airflow, regions, cleared):
    children = len(airflow.runs)
    airflow.clear(regions, cleared)
    report = airflow.finish(regions)
    assert (report.status, report.nodes[2].result, report.nodes[4].result) == ("SUCCEED", "eu", "us")
    assert len(airflow.runs) > children


def test_a_cleared_node_sees_its_ancestors_new_appends_and_no_others(airflow, tmp_path):
    other, above, reader = (tmp_path / name for name in ("other", "above", "reader"))
    nodes = [job(1, journal=other, count="other"), job(2, journal=above, count="above"), job(3, journal=reader)]
    airflow.add("w", workflow([*nodes, job(4, append={"below": 1})], [(2, 3), (3, 4)]))
    run = airflow.trigger("w")
    airflow.finish(run)
    airflow.clear(run, ["node_1", "node_2", "node_3"])
    assert airflow.finish(run).context == {"other": "2", "above": "2", "below": "1"}
    assert contexts(reader) == [{"other": "1", "above": "1"}, {"other": "1", "above": "2"}]


def test_a_node_that_is_cleared_alone_does_not_beat_its_descendant(airflow):
    airflow.add("w", workflow([job(1, append={"k": "first"}), job(2, append={"k": "second"})]))
    run = airflow.trigger("w")
    airflow.finish(run)
    airflow.clear(run, ["node_1"])
    assert airflow.finish(run).context == {"k": "second"}


def test_a_cleared_node_waits_for_a_cleared_ancestor_far_above_it(airflow, tmp_path):
    nodes = [job(1, journal=tmp_path / "first", count="n"), job(2), job(3, journal=tmp_path / "last")]
    airflow.add("w", workflow(nodes))
    run = airflow.trigger("w")
    airflow.finish(run)
    airflow.clear(run, ["node_1", "node_3"])
    airflow.run_until(lambda: run.instances["node_3"].state == "up_for_reschedule", choose=lambda moves: moves[-1])
    assert (airflow.finish(run).status, contexts(tmp_path / "last")) == ("SUCCEED", [{"n": "1"}, {"n": "2"}])


def test_a_node_that_fails_after_a_clear_fails_the_run_although_the_last_task_stands(airflow):
    airflow.add("w", workflow([job(1), job(2)]))
    run = airflow.trigger("w")
    airflow.finish(run)
    airflow.clear(run, ["node_1"])
    airflow.kill(airflow.pause_at(run, "node_1"))
    assert (airflow.finish(run).status, run.state) == ("FAILED", "failed")
    airflow.retry(run)
    assert airflow.finish(run).status == "SUCCEED"


@pytest.mark.parametrize("execution", ["tasks", "fused"])
@pytest.mark.parametrize(("only_failed", "first_runs", "seen"), [(False, 2, {}), (True, 1, {"tried": "1"})])
def test_a_whole_clear_starts_afresh_and_a_retry_goes_on(airflow, tmp_path, execution, only_failed, first_runs, seen):
    first, second = tmp_path / "first", tmp_path / "second"
    child = graph([job(1, journal=first), job(2, journal=second, fail=1, append={"tried": 1})])
    airflow.add("w", bundle(graph([nested(1, 2)]), child, execution=execution))
    run = airflow.trigger("w_1")
    assert airflow.finish(run).status == "FAILED"
    airflow.clear(run, only_failed=only_failed)
    assert (airflow.finish(run).status, len(runs(first)), contexts(second)[-1]) == ("SUCCEED", first_runs, seen)


def test_a_retry_in_place_sees_the_whole_context_and_leaves_a_tolerated_failure(airflow, tmp_path):
    breaks, tolerated = tmp_path / "breaks", tmp_path / "tolerated"
    nodes = [
        job(1, journal=breaks, fail=2),
        job(2, {"skipWhenFailed": True}, journal=tolerated, fail=9, append={"k": 1}),
    ]
    airflow.add("w", workflow(nodes, []))
    run = airflow.trigger("w")
    for retry in (airflow.retry, lambda run: airflow.clear(run, only_failed=True)):
        assert airflow.finish(run).status == "FAILED"
        retry(run)
    report = airflow.finish(run)
    assert (report.status, contexts(breaks), len(runs(tolerated))) == ("SUCCEED", [{}, {"k": "1"}, {"k": "1"}], 1)
    assert [str(attempt.status) for attempt in report.nodes[1].attempts] == ["FAILED", "FAILED", "SUCCEED"]
    airflow.clear(run, ["node_2"])  # Now a person asks for it.
    airflow.finish(run)
    assert len(runs(tolerated)) == 2


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_a_retry_keeps_the_run_key(airflow, tmp_path, execution):
    airflow.add("w", workflow([job(1, journal=tmp_path / "seen", fail=1)], execution=execution))
    for run in (airflow.trigger("w"), airflow.trigger("w")):
        if airflow.finish(run).status == "FAILED":
            airflow.retry(run)
    airflow.run_until()
    keys = [seen["run_key"] for seen in runs(tmp_path / "seen")]
    assert sorted(keys) == ["w/manual_0", "w/manual_0", "w/manual_1"]


@pytest.mark.parametrize("retries", [0, 1])
def test_a_worker_that_dies_once_its_job_is_on_record_does_not_run_it_again(airflow, tmp_path, retries):
    jobs = [JOBS[0] | {"instanceRetryNum": retries}]
    airflow.add(
        "w", workflow([job(1, journal=tmp_path / "once", result=7), job(2, journal=tmp_path / "next")], jobs=jobs)
    )
    run = airflow.trigger("w")
    worker = airflow.pause_at(run, "node_1")
    worker.step()
    airflow.kill(worker)
    if airflow.finish(run).status == "FAILED":
        airflow.clear(run, only_failed=True)
    assert (airflow.finish(run).status, len(runs(tmp_path / "once"))) == ("SUCCEED", 1)
    assert runs(tmp_path / "next")[0]["upstream"]["node_1"] == 7


@pytest.mark.parametrize("stop", ["stop", "mark_run_failed"])
def test_a_job_that_finishes_before_it_hears_of_a_stop_does_not_run_again(airflow, tmp_path, stop):
    airflow.add("w", workflow([job(1, journal=tmp_path / "once", append={"k": 1}), job(2)]))
    run = airflow.trigger("w")
    airflow.pause_at(run, "node_1")
    getattr(airflow, stop)(run)
    report = airflow.finish(run)
    assert (report.status, statuses(report)) == ("STOPPED", ["SUCCEED", "WAITING"])
    airflow.retry(run)
    assert (airflow.finish(run).context, len(runs(tmp_path / "once"))) == ({"k": "1"}, 1)


def test_a_task_that_is_cleared_while_it_runs_runs_again(airflow, tmp_path):
    airflow.add("w", workflow([job(1), job(2, journal=tmp_path / "seen", count="n")]))
    run = airflow.trigger("w")
    airflow.pause_at(run, "node_2")
    airflow.clear(run, ["node_2"])
    assert (airflow.finish(run).context, contexts(tmp_path / "seen")) == ({"n": "2"}, [{}, {}])


def test_tasks_that_a_person_marks(airflow, tmp_path):
    airflow.add("w", workflow([job(1, journal=tmp_path / "first"), job(2, fail=9, append={"k": 1}), job(3)]))
    run = airflow.trigger("w")
    airflow.finish(run)
    run.set_task_states({"node_1": "failed", "node_2": "success"})
    assert statuses(airflow.report(run)) == ["FAILED", "SUCCEED", "WAITING"]
    airflow.retry(run)
    report = airflow.finish(run)
    assert (report.status, report.context, len(runs(tmp_path / "first"))) == ("SUCCEED", {"k": "1"}, 2)


def test_a_decision_that_is_marked_as_a_success_takes_neither_side(airflow):
    airflow.add(
        "w", workflow([decision(1, "context.missing.size()"), job(2), job(3)], [(1, 2, "true"), (1, 3, "false")])
    )
    run = airflow.trigger("w")
    airflow.finish(run)
    run.set_task_states({"node_1": "success"})
    airflow.clear(run, only_failed=True)
    report = airflow.finish(run)
    assert (report.status, report.nodes[2].tries, "takes neither side" in report.nodes[2].message) == (
        "FAILED",
        0,
        True,
    )


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_a_job_that_skips_itself_is_cancelled_with_what_depends_on_it_alone(airflow, tmp_path, execution):
    nodes = [job(1, skip=True, journal=tmp_path / "skips"), job(2), job(3), job(4, journal=tmp_path / "join", fail=1)]
    airflow.add("w", workflow(nodes, [(1, 2), (2, 4), (3, 4)], execution=execution))
    run = airflow.trigger("w")
    airflow.finish(run)
    airflow.retry(run)
    assert statuses(airflow.finish(run)) == ["CANCELED", "CANCELED", "SUCCEED", "SUCCEED"]
    assert (len(runs(tmp_path / "skips")), list(runs(tmp_path / "join")[-1]["upstream"])) == (1, ["node_3"])


@pytest.mark.parametrize(("settings", "seen"), [({}, {}), ({"pool": "few"}, {"k": "1"})])
def test_time_in_airflows_queue_counts_only_for_a_job_with_a_pool(airflow, tmp_path, settings, seen):
    airflow.add("w", workflow([job(1, append={"k": 1}), job(2, {"airflow": settings}, journal=tmp_path / "late")], []))
    run = airflow.trigger("w")
    airflow.pause_at(run, "node_2", messages.Start)
    assert airflow.report(run).context == {"k": "1"}
    airflow.finish(run)
    assert contexts(tmp_path / "late") == [seen]


def test_a_stop_outlasts_a_task_that_was_just_starting(airflow, tmp_path):
    airflow.add("w", workflow([job(1, journal=tmp_path / "j")]))
    run = airflow.trigger("w")
    airflow.pause_at(run, "node_1", messages.Start)
    airflow.stop(run)
    run.instances["node_1"].state = "running"  # As Airflow's own route does on SQLite, having read it before the stop.
    assert (airflow.finish(run).status, runs(tmp_path / "j")) == ("STOPPED", [])
    airflow.retry(run)
    assert airflow.finish(run).status == "SUCCEED"
