"""A job or a child for each item of a list."""

import json
import threading

import pytest

import powerdag_airflow
from powerdag_airflow import BadInput, Flow
from powerdag_airflow.runs import messages
from tests.builders import JOBS, bundle, decision, graph, job, nested, runs, workflow
from tests.runs.ways import statuses

EACH = {"forEach": {"items": "regions", "as": "item"}}
REGIONS = {"regions": ["eu", "us", "亚洲"]}


def items_in(journal):
    return sorted(each["context"]["item"] for each in runs(journal))


def failing(tmp_path, fields=EACH, times=1, **params):
    """Item "us" fails at first."""
    us = {"journal": tmp_path / "us", "fail": times}
    return job(1, fields, journal=tmp_path / "rest", echo="item", **{"for": {"us": us}}, **params)


@pytest.mark.parametrize(
    ("items", "results"),
    [
        (["eu", "亚洲"], ["eu", "亚洲"]),
        ([1, {"a": [None]}, None, "长" * 300, "{{ 1 }}"], ["1", '{"a":[null]}', "null", "长" * 300, "{{ 1 }}"]),
        ([], []),
    ],
)
def test_the_result_is_the_list_of_results(way, tmp_path, items, results):
    each = job(2, {"forEach": {"items": "upstream.node_1"}}, echo="item", append={"own": 1}, journal=tmp_path / "i")
    report = way.run(workflow([job(1, result=items), each, job(3, journal=tmp_path / "j")]))
    assert (report.status, report.nodes[2].result, report.context) == ("SUCCEED", results, {})
    assert [seen["upstream"]["node_2"] for seen in runs(tmp_path / "j")] == [results]
    assert all(seen["upstream"]["node_1"] == items and "own" not in seen["context"] for seen in runs(tmp_path / "i"))
    assert list(report.nodes[2].child.items.values()) == results


def test_a_retry_runs_only_the_items_that_did_not_succeed(way, tmp_path):
    report = way.run(workflow([failing(tmp_path, times=2, append={"own": 1}), job(2)]), REGIONS)
    assert report.result.endswith("1 of 3 items did not succeed; item 1: RuntimeError: on purpose")
    assert (statuses(report), statuses(report.nodes[1].child)) == ("FAILED WAITING", "SUCCEED FAILED SUCCEED")
    assert way.retry().status == "FAILED"
    assert way.retry().nodes[1].result == REGIONS["regions"]
    assert items_in(tmp_path / "rest") == ["eu", "亚洲"]
    assert ["own" in each["context"] for each in runs(tmp_path / "us")] == [False, True, True]


def test_each_item_has_its_own_attempts(way, tmp_path):
    jobs = [JOBS[0] | {"instanceRetryNum": 1, "retryDelay": 0}]
    report = way.run(workflow([failing(tmp_path)], jobs=jobs), REGIONS)
    assert (report.status, [item.tries for item in report.nodes[1].child.nodes.values()]) == ("SUCCEED", [1, 2, 1])


def test_a_mended_job_runs_only_for_the_failed_item_and_another_list_is_refused(way, tmp_path):
    way.run(workflow([failing(tmp_path, times=9)]), REGIONS)
    way.save(workflow([failing(tmp_path, {"forEach": {"items": "reverse(regions)"}})]))
    with pytest.raises(BadInput, match='"items" of its "forEach" have changed'):
        way.retry()
    way.save(workflow([job(1, EACH, result="mended")]))
    assert way.retry().result == ["eu", "mended", "亚洲"]


@pytest.mark.parametrize("path", [(1,), (1, 1)])
def test_marking_the_node_or_an_item(way, tmp_path, path):
    way.run(workflow([failing(tmp_path), job(2)]), REGIONS)
    way.mark(*path)
    report, marked = way.retry(), "mark as successful node"
    assert (report.status, report.nodes[1].result) == ("SUCCEED", marked if path == (1,) else ["eu", marked, "亚洲"])
    assert len(runs(tmp_path / "us")) == 1


def test_a_tolerated_failure_is_not_retried(way, tmp_path):
    nodes = [failing(tmp_path, EACH | {"skipWhenFailed": True}), job(2, journal=tmp_path / "j", fail=1)]
    assert statuses(way.run(workflow(nodes), REGIONS)) == "FAILED FAILED"
    assert (way.retry().status, len(runs(tmp_path / "us"))) == ("SUCCEED", 1)


@pytest.mark.parametrize(("given", "kind"), [({}, "null"), ({"regions": "eu"}, "text"), ({"regions": {}}, "an object")])
def test_anything_but_a_list_fails_the_node(way, given, kind):
    report = way.run(workflow([job(1, EACH), job(2, {"runWhen": "failed"})]), given or None)
    assert statuses(report) == "FAILED SUCCEED"
    assert report.result.endswith(f'"items" of "forEach" gave {kind}; it must give a list')


def test_an_item_that_skips_itself_gives_null(way):
    assert way.run(workflow([job(1, EACH, result=1, **{"for": {"us": {"skip": True}}})]), REGIONS).result == [
        1,
        None,
        1,
    ]


@pytest.mark.parametrize("answer", ["true", "false"])
def test_after_a_decision(way, answer):
    nodes = [decision(1, answer), job(2, EACH), job(3, EACH | {"enable": False}), job(4)]
    report = way.run(workflow(nodes, [(1, 2, "true"), (1, 3, "false"), (2, 4), (3, 4)]), REGIONS)
    assert (
        statuses(report) == "SUCCEED " + ("SUCCEED CANCELED" if answer == "true" else "CANCELED SUCCEED") + " SUCCEED"
    )


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_a_child_for_each_item_is_resumed_where_it_failed(way, tmp_path, execution):
    child = graph([job(2, journal=tmp_path / "first", copy={"leaked": "table"}), failing(tmp_path, None)])
    each = nested(1, 2, params={"table": "sales_${item}"}, execution=execution, **EACH)
    report = way.run(bundle(graph([each]), child), REGIONS)
    assert statuses(report.nodes[1].child.nodes[1].child) == "SUCCEED FAILED"
    report = way.retry()
    assert (report.result, list(report.context)) == (REGIONS["regions"], ["regions"])
    assert sorted(each["context"]["table"] for each in runs(tmp_path / "first")) == [
        "sales_eu",
        "sales_us",
        "sales_亚洲",
    ]


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_marking_a_node_in_an_items_child(way, tmp_path, execution):
    way.run(
        bundle(graph([nested(7, 2, execution=execution, **EACH)]), graph([failing(tmp_path, None), job(2)])), REGIONS
    )
    way.mark(7, 1, 1)
    assert (way.retry().status, len(runs(tmp_path / "us"))) == ("SUCCEED", 1)


def test_a_clean_up_for_each_item_runs_again_after_a_retry(way, tmp_path):
    nodes = [job(1, journal=tmp_path / "j", fail=1), job(2, EACH | {"runWhen": "always"}, journal=tmp_path / "i")]
    way.run(workflow(nodes), REGIONS)
    assert (way.retry().status, len(runs(tmp_path / "i"))) == ("SUCCEED", 6)


def test_a_password_in_an_item_is_stored_nowhere(way, tmp_path):
    url = "postgresql://me:hunter22@db/eu"
    report = way.run(workflow([job(1, EACH, echo="item"), job(2, journal=tmp_path / "j")]), {"regions": [url]})
    assert runs(tmp_path / "j")[0]["upstream"]["node_1"] == [url]
    stored = [(run.sections, run.instances) for run in way.airflow.runs.values()]
    assert "hunter22" not in json.dumps(report.to_json()) + repr(stored)


class TestOnAirflow:
    @pytest.fixture
    def run(self, airflow, tmp_path):
        airflow.add("w", workflow([job(1, EACH, journal=tmp_path / "j", echo="item")]))
        return airflow.trigger("w", REGIONS)

    @pytest.mark.parametrize(
        ("cleared", "again"),
        [
            (["node_1_item[1]"], ["us"]),
            (["node_1_list"], ["eu", "us", "亚洲"]),
            (["node_1"], []),
            (None, ["eu", "us", "亚洲"]),
        ],
    )
    def test_clearing(self, airflow, run, tmp_path, cleared, again):
        airflow.finish(run)
        (tmp_path / "j").unlink()
        airflow.clear(run, cleared, downstream=True)
        assert (airflow.finish(run).result, items_in(tmp_path / "j")) == (REGIONS["regions"], again)

    def test_a_new_list_runs_every_item_although_they_were_not_cleared(self, airflow, run, tmp_path):
        airflow.finish(run)
        airflow.clear(run, ["node_1_list", "node_1"])
        assert (airflow.finish(run).result, len(runs(tmp_path / "j"))) == (REGIONS["regions"], 6)

    @pytest.mark.parametrize("how", ["stop", "mark_run_failed"])
    @pytest.mark.parametrize("at", ["node_1_list", "node_1_item[0]", "node_1_item[2]", "node_1"])
    def test_a_stop_and_a_retry_run_each_item_once(self, airflow, run, tmp_path, how, at):
        airflow.pause_at(run, at, messages.Update if at.endswith("list") else messages.End)
        getattr(airflow, how)(run)
        assert airflow.finish(run).status == "STOPPED"
        airflow.retry(run)
        assert (airflow.finish(run).result, items_in(tmp_path / "j")) == (REGIONS["regions"], ["eu", "us", "亚洲"])

    def test_a_dead_worker_fails_its_item(self, airflow, run):
        airflow.kill(airflow.pause_at(run, "node_1_item[1]"))
        assert "item 1: the task ended with no result" in airflow.finish(run).result

    def test_a_stop_reaches_the_children(self, airflow):
        airflow.add("w", bundle(graph([nested(1, 2, **EACH)]), graph([job(1), job(2)])))
        run = airflow.trigger("w_1", REGIONS)
        airflow.run_until(lambda: len(airflow.runs) == 4)
        airflow.stop(run)
        assert [item.child.status for item in airflow.finish(run).nodes[1].child.nodes.values()] == ["STOPPED"] * 3

    def test_a_list_past_airflows_limit_says_what_to_do(self, airflow):
        airflow.add("w", workflow([job(1, EACH)]))
        assert "raise [core] max_map_length" in airflow.finish(airflow.trigger("w", {"regions": [0] * 1025})).result

    def test_the_dag_holds_no_parameters_of_the_job(self, airflow):
        from airflow.serialization.serialized_objects import DagSerialization

        airflow.add("w", workflow([job(1, {"forEach": {"items": "r", "maxParallel": 4}}, password="hunter22")]))
        dag = airflow.on_workers["w"]
        assert dag.task_dict["node_1_item"].max_active_tis_per_dagrun == 4
        assert "hunter22" not in json.dumps(DagSerialization.to_dict(dag))


def test_no_more_than_max_parallel_items_run_at_once():
    together, running, most = threading.Barrier(3, timeout=10), [], []

    def item(ctx):
        running.append(1)
        most.append(len(running))
        together.wait()
        running.pop()

    flow = Flow()
    flow.job(item, for_each={"items": "list", "maxParallel": 3})
    assert (flow.run({"list": list(range(12))}).status, max(most)) == ("SUCCEED", 3)


def test_a_hundred_thousand_items_in_process():
    flow = Flow()
    flow.job(lambda ctx: int(ctx.workflow_context["n"]) * 2, for_each={"items": "list", "as": "n"})
    assert flow.run({"list": list(range(100_000))}).result == list(range(0, 200_000, 2))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (job(1, {"forEach": {"items": "a["}}), '"items" of "forEach" is not JMESPath'),
        (job(1, {"forEach": {"as": "a"}}), '"forEach.items" is missing'),
        (job(1, {"forEach": {"items": "a", "maxParalel": 2}}), 'did you mean "maxParallel"'),
        (decision(1, "true", **EACH), 'cannot have "forEach"'),
        (job(1, {"runWhen": "failed"}), "no node is above it"),
        (job(1, {"runWhen": "never"}), "'succeeded', 'always' or 'failed'"),
    ],
)
def test_faults_in_a_file(tmp_path, node, message):
    (tmp_path / "w.json").write_text(json.dumps(workflow([node])))
    with pytest.raises(BadInput, match=message):
        powerdag_airflow.load(tmp_path / "w.json")
