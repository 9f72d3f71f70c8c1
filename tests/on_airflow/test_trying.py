"""`airflow tasks test` and `airflow dags test`, beside a live scheduler."""

import json

import pytest

from tests.builders import bundle, decision, graph, job, nested, runs

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]


@pytest.fixture
def journals(airflow, tmp_path):
    found = {name: tmp_path / name for name in ("first", "second", "other", "inner")}
    nodes = [
        job(1, {"nodeName": "First"}, journal=found["first"], append={"n": 9}),
        job(2, journal=found["second"], append={"seen": "yes"}, result="done", sleep=2),
        decision(3, "context.n.toInteger() > 5"),
        nested(4, 2),
        job(5, journal=found["other"]),
    ]
    parent = graph(nodes, [(1, 2), (2, 3), (3, 4, "true"), (3, 5, "false")])
    airflow.add("tried", bundle(parent, graph([job(1, journal=found["inner"], append={"from": "child"})])))
    airflow.wait_for_dag("tried_1")
    return found


def try_task(airflow, task_id, params):
    done = airflow.cli("tasks", "test", "tried_1", task_id, "--task-params", json.dumps(params))
    return done.stdout + done.stderr


def test_each_kind_of_node_can_be_tried_alone(airflow, journals):
    said = try_task(airflow, "node_2", {"initParams": {"n": 1}, "upstream": {"First": [1]}})
    assert "SUCCEED: done" in said, said
    [seen] = runs(journals["second"])
    assert (seen["context"], seen["upstream"]) == ({"n": "1"}, {"node_1": [1], "First": [1]})
    assert "__airflow_temporary_run_" not in (airflow.home / "scheduler.log").read_text()
    assert "Appended: {'n': '9'}" in try_task(airflow, "node_1", {})
    assert "SUCCEED: false" in try_task(airflow, "node_3", {"n": "2"})
    assert "'from': 'child'" in try_task(airflow, "node_4", {"initParams": '{"n": 3}'})
    assert [seen["context"] for seen in runs(journals["inner"])] == [{"n": "3"}]
    assert {name: len(runs(path)) for name, path in journals.items()} == {
        "first": 1,
        "second": 1,
        "other": 0,
        "inner": 1,
    }


@pytest.mark.slow
def test_a_whole_dag_can_be_tried(airflow, journals):
    airflow.cli("dags", "test", "tried_1", "--conf", '{"initParams": {"a": "b"}}')
    assert [seen["context"] for seen in runs(journals["inner"])] == [{"a": "b", "n": "9", "seen": "yes"}]
    assert {name: len(runs(path)) for name, path in journals.items()} == {
        "first": 1,
        "second": 1,
        "other": 0,
        "inner": 1,
    }
