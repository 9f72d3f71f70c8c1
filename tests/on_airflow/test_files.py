"""Files in the dags folder, as the real DAG processor and scheduler see them."""

import json
import shutil
from pathlib import Path

import pytest

from tests.builders import bundle, decision, graph, job, runs, statuses, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow


def task_ids(airflow, dag_id):
    return [task["task_id"] for task in airflow.api("GET", f"/api/v2/dags/{dag_id}/tasks")["tasks"]]


def test_a_file_that_is_added_edited_and_deleted_shows_at_the_next_parse(airflow, tmp_path):
    journal = tmp_path / "seen"
    path = airflow.add("team a/订单 flow", workflow([job(1, append={"n": 1}), job(2, journal=journal, result=[7])]))
    report = airflow.wait("订单_flow", airflow.run("订单_flow", {"day": "一"}))
    assert (report["status"], report["result"], report["context"]) == ("SUCCEED", [7], {"day": "一", "n": "1"})
    assert [seen["context"] for seen in runs(journal)] == [{"day": "一", "n": "1"}]

    airflow.add("team a/订单 flow", workflow([job(1), job(2), job(3)]))
    until(lambda: "node_3" in task_ids(airflow, "订单_flow"), "the edit")
    path.unlink()

    def gone():
        airflow.parse()
        return airflow.api("GET", "/api/v2/dags/订单_flow")["is_stale"]

    until(gone, "the DAG to go", pause=3)


def test_broken_files_are_named_while_the_good_ones_run(airflow):
    good, cyclic = graph([job(1)]), graph([job(1), job(2)], [(1, 2), (2, 1)])
    airflow.add("half.json", json.dumps(workflow([job(1)]))[:-20], parse=False)
    airflow.add("other tool.json", '{"nodes": [{"id": "a"}], "edges": [{"source": "a", "target": "a"}]}', parse=False)
    script = workflow([decision(7, "result > 0"), job(2), job(3)], [(7, 2, "true"), (7, 3, "false")])
    airflow.add("script", script, parse=False)
    airflow.add("executor", workflow([job(1)], airflow={"executor": "NoSuchExecutor"}), parse=False)
    airflow.add("mixed", bundle(good, cyclic))
    assert airflow.wait("mixed_1", airflow.run("mixed_1"))["status"] == "SUCCEED"
    errors = until(lambda: "mixed.json" in (found := airflow.import_errors()) and found, "the import error")
    assert "half.json:1: not valid JSON: the file ends too soon" in errors
    assert "mixed.json:1: workflow 2: node 1: the edges form a cycle" in errors
    assert "script.json:1: node 7: " in errors
    assert "executor.json:1: Airflow refuses" in errors
    assert "other tool" not in errors


def test_the_graph_shows_names_labels_and_descriptions(airflow):
    nodes = [decision(1, "true", nodeName="是 VIP?"), job(2, {"nodeName": "Yes"}), job(3)]
    jobs = [{"id": 1, "processorInfo": "sample_jobs:act", "jobDescription": "<b>as</b> *typed*"}]
    fields = {"wfName": "会员", "wfDescription": "Routes customers"}
    airflow.add("shown", workflow(nodes, [(1, 2, "true"), (1, 3, "FALSE")], jobs, **fields))
    airflow.wait_for_dag("shown")
    details = airflow.api("GET", "/api/v2/dags/shown/details")
    assert (details["dag_display_name"], details["description"]) == ("会员", "Routes customers")
    assert list(details["params"]) == ["initParams"]
    structure = airflow.api("GET", "/ui/structure/structure_data", params={"dag_id": "shown"})
    assert {node["id"]: node["label"] for node in structure["nodes"]}["node_1"] == "是 VIP?"
    assert {edge["target_id"]: edge["label"] for edge in structure["edges"]} == {"node_2": "true", "node_3": "false"}
    assert airflow.api("GET", "/api/v2/dags/shown/tasks/node_2")["doc_md"] == r"\<b\>as\<\/b\> \*typed\*"


def test_the_examples_end_as_they_do_in_process(airflow):
    examples = Path(__file__).parents[2] / "dags"
    shutil.copytree(examples, airflow.dags / "examples", ignore=shutil.ignore_patterns("__pycache__"))
    airflow.parse()
    routing = airflow.run("example_vip_routing", '{"customer": "C-2"}')
    report = airflow.wait("example_close_of_day", airflow.run("example_close_of_day"))
    assert report["status"] == "SUCCEED"
    assert "last order 50.00" in report["result"]
    sales = report["nodes"]["1"]["child"]["nodes"]["2"]["child"]
    assert (sales["status"], statuses(sales)[2]) == ("SUCCEED", "FAILED")
    report = airflow.wait("example_vip_routing", routing)
    assert (statuses(report)[3], report["context"]["queue"]) == ("CANCELED", "standard")
