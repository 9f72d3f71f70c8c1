"""What the run's page is told of time, from the records that real operators leave."""

import random
import time
from itertools import pairwise

import pytest

from powerdag_airflow.core import work
from powerdag_airflow.plugin import lanes
from powerdag_airflow.plugin.levels import Level
from powerdag_airflow.runs import ending
from tests.builders import JOBS, bundle, graph, job, nested, workflow
from tests.provider_operators import operator
from tests.runs.test_hosted import answer

BOTH = pytest.mark.parametrize("execution", ["tasks", "fused"])
RETRIED = [JOBS[0] | {"instanceRetryNum": 1, "retryDelay": 20}]


@pytest.fixture
def start(airflow):
    def start(document, init_params=None, **fields):
        document.get("workflows", [document])[0].update(dagId="top", **fields)
        airflow.add("top", document)
        run = airflow.trigger("top", init_params)
        run.start = time.time()
        return run

    return start


def retry(airflow, run):
    """Airflow gives the run a new start."""
    airflow.retry(run)
    run.start = time.time()


def level(airflow, run, *path):
    return Level.of(airflow.report(run), lambda *key: ending.reading(airflow.runs[key]).outline.data).at(list(path))


def timeline(airflow, run, *path):
    found = level(airflow, run, *path)
    return lanes.timeline(found.report, found.outline, time.time())


def kinds(airflow, run, *path):
    found = timeline(airflow, run, *path)["lanes"]
    return {int(lane["id"]): " ".join(span["kind"] for span in lane["spans"]) for lane in found}


@BOTH
def test_a_job_that_fails_once_has_two_bars_and_a_delay(airflow, start, tmp_path, execution):
    run = start(workflow([job(1, journal=tmp_path / "j", fail=1)], jobs=RETRIED), execution=execution)
    first, second = airflow.finish(run).nodes[1].attempts
    found = timeline(airflow, run)
    assert kinds(airflow, run) == {1: "queue running delay running"}
    assert found["lanes"][0]["ranSeconds"] == pytest.approx(first.end - first.start + second.end - second.start)
    assert found["workedSeconds"] == second.end - second.start


def test_a_retry_delay_grows_until_it_is_stopped(airflow, start, tmp_path):
    run = start(workflow([job(1, journal=tmp_path / "j", fail=1), job(2)], jobs=RETRIED))
    airflow.run_until(lambda: run.instances["node_1"].state == "up_for_retry")
    assert [(lane["id"], lane["now"]) for lane in timeline(airflow, run)["lanes"]] == [("1", "delay")]
    airflow.stop(run)
    assert timeline(airflow, run) == timeline(airflow, run)
    assert kinds(airflow, run) == {1: "queue running delay"}


@BOTH
def test_each_retry_in_place_keeps_the_start_and_shows_its_idle_time(airflow, start, tmp_path, execution):
    run = start(workflow([job(1, journal=tmp_path / "j", fail=2), job(2)]), execution=execution)
    began = airflow.finish(run).start
    for _ in range(2):
        retry(airflow, run)
        report = airflow.finish(run)
    assert (report.status, report.start) == ("SUCCEED", began)
    assert kinds(airflow, run) == {1: "queue running" + " idle queue running" * 2, 2: "queue running"}
    found = timeline(airflow, run)
    idle = [span["end"] - span["start"] for span in found["lanes"][0]["spans"] if span["kind"] == "idle"]
    assert found["idleSeconds"] == pytest.approx(sum(idle), abs=1e-5)
    assert found["workedSeconds"] == sum(node.end - node.attempts[-1].start for node in report.nodes.values())


def test_a_run_that_is_cleared_whole_has_a_new_start(airflow, start):
    run = start(workflow([job(1)]))
    airflow.finish(run)
    airflow.clear(run)
    run.start = time.time()
    assert (airflow.finish(run).start, kinds(airflow, run)) == (run.start, {1: "queue running"})


def test_a_node_that_waits_for_a_pool_has_a_row_that_grows(airflow, start):
    jobs = [JOBS[0] | {"pool": "数据库"}]
    run = start(workflow([job(1), job(2, {"enable": False}), job(3), job(4)], jobs=jobs, pools={"数据库": 1}))
    airflow.run_until(lambda: run.instances["node_1"].state == "success")
    before, after = (timeline(airflow, run)["lanes"] for _ in range(2))
    assert [(lane["id"], lane["now"]) for lane in after] == [("1", None), ("3", "pool")]
    assert after[1]["waitedSeconds"] > before[1]["waitedSeconds"]
    assert after[1]["spans"][0]["start"] == after[0]["spans"][-1]["end"]
    assert "数据库" in level(airflow, run).outline.nodes[3]["pool"]


def test_no_node_is_said_to_wait_once_a_failure_has_halted_the_run(airflow, start):
    nodes = [job(1, fail=1), job(2), job(3), job(4, {"runWhen": "always"})]
    run = start(workflow(nodes, [(1, 2), (1, 4)]))
    failing = airflow.pause_at(run, "node_1")
    airflow.advance(failing)
    assert {lane["id"]: lane["now"] for lane in timeline(airflow, run)["lanes"]} == {"1": None, "4": "queue"}


def test_an_approval_in_a_child_is_a_wait_for_a_person(airflow, start, monkeypatch):
    monkeypatch.setattr("airflow.providers.standard.operators.hitl.upsert_hitl_detail", lambda **_: None)
    jobs = [operator(2, "ApprovalOperator", subject="发布？")]
    run = start(bundle(graph([nested(5, 2)]), graph([{"nodeId": 1, "jobId": 2}]), jobs=jobs))
    airflow.run_until()
    child = list(airflow.runs.values())[-1]
    assert [(each.path, node_id) for each, node_id in level(airflow, run).asking()] == [((5,), 1)]
    assert [timeline(airflow, each)["lanes"][0]["now"] for each in (run, child)] == ["inside", "person"]
    [attempt] = answer(airflow, child, "Approve").nodes[1].attempts
    assert (kinds(airflow, child), list(level(airflow, run).asking())) == ({1: "queue running person running"}, [])
    worked = (attempt.asked - attempt.start) + (attempt.end - attempt.answered)
    assert timeline(airflow, run)["workedSeconds"] == worked


@BOTH
@pytest.mark.parametrize("inner", ["tasks", "fused"])
def test_a_child_is_running_from_the_moment_of_a_retry(airflow, start, tmp_path, execution, inner):
    failing = graph([job(1, journal=tmp_path / "j", fail=1)])
    top = graph([nested(3, 4, skipWhenFailed=True), nested(4, 2)])
    document = bundle(top, graph([nested(5, 3, execution=inner)]), failing, graph([job(1, fail=9)]))
    run = start(document, execution=execution)
    airflow.finish(run)

    def statuses():
        return [str(level(airflow, run, *path).report.status) for path in ([3], [4], [4, 5])]

    assert statuses() == ["FAILED"] * 3
    retry(airflow, run)
    while airflow.moves():
        tolerated, *retried = statuses()
        assert (tolerated, "FAILED" in retried) == ("FAILED", False)
        airflow.moves()[0]()
    assert statuses() == ["FAILED", "SUCCEED", "SUCCEED"]


@pytest.mark.parametrize("seed", range(8))
def test_a_lane_never_overlaps_itself_or_leaves_the_axis(airflow, start, tmp_path, seed):
    chance = random.Random(seed)
    nodes = [job(n, journal=tmp_path / str(n), fail=chance.choice([0, 0, 1, 2])) for n in range(1, 5)]
    nodes[chance.randrange(4)]["forEach"] = {"items": "`[1, 2]`"}
    edges = [(a, b) for b in range(2, 5) for a in range(1, b) if chance.random() < 0.4]
    run = start(workflow(nodes, edges, RETRIED), execution=chance.choice(["tasks", "fused"]))
    while moves := airflow.moves() or ([lambda: retry(airflow, run)] if run.state == "failed" else []):
        chance.choice(moves)()
        found = timeline(airflow, run)
        for lane in found["lanes"]:
            times = [0, *(each for span in lane["spans"] for each in (span["start"], span["end"])), found["seconds"]]
            assert all(earlier <= later + 1e-5 for earlier, later in pairwise(times)), lane
    bars = [(s["start"], s["end"]) for lane in found["lanes"] for s in lane["spans"] if s["kind"] == "running"]
    assert 0 < found["workedSeconds"] <= work.length(bars) + 1e-4
