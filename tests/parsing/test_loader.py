"""The loader as Airflow imports it, with no service running."""

import json

import pytest
from airflow.dag_processing.dagbag import DagBag

from powerdag_airflow.cli.init import FILES
from tests.builders import decision, graph, job

JOBS = [{"id": 1, "processorInfo": "tests.sample_jobs:act"}]


def bag_of(folder, graphs):
    for name, text in {**FILES, "jobs.json": json.dumps(JOBS)}.items():
        (folder / name).write_text(text)
    for number, each in enumerate(graphs):
        (folder / f"f{number}.json").write_text(json.dumps(each))
    bag = DagBag(dag_folder=folder)
    assert bag.import_errors == {}
    return bag


@pytest.mark.slow
def test_a_thousand_files_load_within_airflows_own_import_limit(tmp_path):
    assert len(bag_of(tmp_path, [graph([job(n) for n in range(20)])] * 1000).dags) == 1000


def test_a_task_builds_its_own_dag_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "f1")
    assert list(bag_of(tmp_path, [graph([job(1)]), graph([job(1)]), graph([job(1), job(1)])]).dags) == ["f1"]


@pytest.mark.parametrize(
    ("nodes", "edges", "rules"),
    [
        ([job(1), job(2), job(3)], [(1, 3), (2, 3)], {"node_3": "none_failed_min_one_success"}),
        ([job(1, {"skipWhenFailed": True}), job(2)], None, {"node_2": "all_done"}),
        ([job(1, {"skipWhenFailed": True})], None, {"end": "all_done"}),
        (
            [decision(1, "true"), job(2), job(3), job(4)],
            [(1, 2, "true"), (1, 3, "false"), (2, 4), (3, 4)],
            {"node_2": "all_success", "node_4": "none_failed_min_one_success"},
        ),
    ],
)
def test_each_task_has_the_tightest_rule(tmp_path, nodes, edges, rules):
    tasks = bag_of(tmp_path, [graph(nodes, edges)]).dags["f0"].task_dict
    assert {name: tasks[name].trigger_rule for name in rules} == rules


def test_a_disabled_node_costs_no_hop(tmp_path):
    tasks = bag_of(tmp_path, [graph([job(1), job(2, {"enable": False}), job(3)])]).dags["f0"].tasks
    assert [task.task_type for task in tasks] == ["JobOperator", "EmptyOperator", "JobOperator"]
