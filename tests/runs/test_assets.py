"""Airflow records an event for each outlet that a task has at the moment when it succeeds."""

import json

import jsonschema
import pytest
from airflow.serialization.serialized_objects import DagSerialization

from powerdag_airflow import Flow, run
from powerdag_airflow.cli import main
from powerdag_airflow.cli.schema import schema
from powerdag_airflow.core.catalog import Catalog, load
from powerdag_airflow.powerjob import portability
from powerdag_airflow.timetables.powerjob import PowerJobTimetable
from tests import sample_jobs
from tests.builders import JOBS, bundle, decision, graph, job, nested, workflow

CRON = {"timeExpressionType": "CRON", "timeExpression": "0 0 9 * * ?", "timezone": "UTC"}
BASH = "airflow.providers.standard.operators.bash.BashOperator"


def outlets(airflow, dag_id, task_id):
    return sorted(asset.name for asset in airflow.on_workers[dag_id].task_dict[task_id].outlets)


def stored_timetable(airflow, **fields):
    document = workflow([job(1)], **fields)
    jsonschema.validate(document, schema())
    airflow.add("flow", document)
    dag = airflow.on_workers["flow"]
    assert dag.is_paused_upon_creation is False
    return DagSerialization.from_dict(DagSerialization.to_dict(dag)).timetable


def test_a_task_has_the_outlets_of_its_node_job_and_operator_once_each(airflow):
    params = {"bash_command": "true", "outlets": [{"name": "c", "uri": "x-lake://c"}, "a"]}
    jobs = [{"id": 1, "processorType": "OPERATOR", "processorInfo": BASH, "jobParams": params, "outlets": "b"}]
    nodes = [{"nodeId": 1, "jobId": 1, "outlets": ["a"]}, {"nodeId": 2, "jobId": 1, "outlets": ["a"], "enable": False}]
    jsonschema.validate(workflow(nodes, jobs=jobs), schema())
    airflow.add("flow", workflow(nodes, jobs=jobs))
    assert (outlets(airflow, "flow", "node_1"), outlets(airflow, "flow", "node_2")) == (["a", "b", "c"], [])


@pytest.mark.parametrize(
    ("dag_id", "task_id", "own"), [("flow_2", "workflow", []), ("flow_1", "node_1", ["of_the_nested_node"])]
)
def test_a_fused_task_updates_only_the_assets_of_nodes_that_succeeded(airflow, dag_id, task_id, own):
    nodes = [
        decision(1, "true"),
        job(2, {"outlets": ["taken"]}),
        job(3, {"outlets": ["not_taken"]}),
        job(4, {"outlets": ["failed"], "skipWhenFailed": True}, fail=1),
        nested(5, 3),
    ]
    inner = graph(nodes, [(1, 2, "true"), (1, 3, "false"), (2, 4), (4, 5)])
    document = bundle(graph([nested(1, 2, outlets=own)]), inner, graph([job(1, {"outlets": ["deep"]})]))
    document["workflows"][1]["execution"] = "fused"
    airflow.add("flow", document)
    assert outlets(airflow, dag_id, task_id) == sorted(["deep", "failed", "not_taken", "taken", *own])
    assert airflow.finish(airflow.trigger(dag_id)).status == "SUCCEED"
    assert outlets(airflow, dag_id, task_id) == sorted(["deep", "taken", *own])


def test_a_fused_node_that_was_marked_as_a_success_updates_nothing(airflow):
    nodes = [job(1, {"outlets": ["before"]}), job(2, {"outlets": ["marked"]}, fail=1), job(3, {"outlets": "after"})]
    airflow.add("flow", workflow(nodes, execution="fused"))
    started = airflow.trigger("flow")
    airflow.finish(started)
    airflow.mark_success(started, [2])
    airflow.retry(started)
    assert airflow.finish(started).status == "SUCCEED"
    assert outlets(airflow, "flow", "workflow") == ["after", "before"]


@pytest.mark.parametrize("schedule", [{}, CRON])
@pytest.mark.parametrize(("start_on", "kind"), [(["a", "b"], "all"), ({"any": ["a", {"uri": "b"}]}, "any")])
def test_a_workflow_starts_on_assets_unpaused(airflow, schedule, start_on, kind):
    timetable = stored_timetable(airflow, startOn=start_on, **schedule)
    assert [each["asset"]["name"] for each in timetable.asset_condition.as_expression()[kind]] == ["a", "b"]
    assert isinstance(getattr(timetable, "timetable", None), PowerJobTimetable) == bool(schedule)


def test_a_schedule_beside_assets_still_judges_its_own_slots(airflow, monkeypatch):
    monkeypatch.setattr(PowerJobTimetable, "next_run_info_from_dag_model", lambda self, dag_model: ("asked", dag_model))
    timetable = stored_timetable(airflow, startOn="a", **CRON)
    assert timetable.next_run_info_from_dag_model(dag_model="row") == ("asked", "row")


@pytest.mark.parametrize("schedule", [{}, CRON])
def test_a_disabled_workflow_starts_on_nothing(airflow, schedule):
    assert type(stored_timetable(airflow, startOn=["a"], enable=False, **schedule)).__name__ == "NullTimetable"


@pytest.mark.parametrize(
    ("start_on", "fault"),
    [
        ([""], "should be an asset's name or URI"),
        (["self"], "Airflow reserves"),
        (["x" * 1501], "1,500"),
        (["postgres://me:hunter2@db/sales"], "holds a password"),
        (["sales_${day}"], "placeholder"),
        ({"any": []}, "should be a list of assets"),
        ({"any": ["a"], "all": ["b"]}, "should be a list of assets"),
    ],
)
def test_a_bad_asset_is_a_fault(tmp_path, start_on, fault):
    jobs = [{"id": 1, "processorInfo": "builtins:print"}]
    (tmp_path / "flow.json").write_text(json.dumps(workflow([job(1)], jobs=jobs, startOn=start_on)))
    [found] = map(str, Catalog(tmp_path).check().faults)
    assert fault in found
    assert "hunter2" not in found


def test_the_builder_saves_them_the_graph_draws_them_and_in_process_they_do_nothing(tmp_path, capsys):
    flow = Flow("nightly", start_on={"any": ["raw"]})
    flow.job(sample_jobs.act, params={}, outlets=["sales"])
    flow.save(path := tmp_path / "nightly.json")
    jsonschema.validate(json.loads(path.read_text()), schema())
    assert run(path).status == "SUCCEED"
    main(["graph", str(path)])
    assert capsys.readouterr().out.splitlines()[-4:] == [
        '    asset_1[("raw")]',
        '    asset_2[("sales")]',
        "    asset_1 -.-> node_1",
        "    node_1 -.-> asset_2",
    ]
    main(["graph", str(path), "--format", "dot"])
    assert "node_1 -> asset_2 [style=dotted]" in capsys.readouterr().out


def test_export_refuses_them(airflow):
    jobs = [JOBS[0] | {"outlets": ["b"]}]
    plan = load(airflow.add("flow", workflow([job(1, {"outlets": ["a"]})], jobs=jobs, startOn=["c"])))
    assert list(portability.workflow_faults(plan, None)) == [
        'PowerJob has no "startOn"',
        'node 1: PowerJob has no "outlets"',
    ]
    assert 'PowerJob has no "outlets"' in portability.job_faults(plan.steps[1].job)


def test_the_task_of_a_node_that_was_marked_as_a_success_does_not_run_again(airflow):
    """If it did, Airflow would record its outlets."""
    airflow.add("flow", workflow([job(1, {"outlets": ["marked"]}, fail=1), job(2)]))
    started = airflow.trigger("flow")
    airflow.finish(started)
    airflow.mark_success(started, [1])
    airflow.retry(started)
    assert (airflow.finish(started).status, started.instances["node_1"].try_number) == ("SUCCEED", 1)
