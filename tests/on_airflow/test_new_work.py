"""Parameters, for-each, clean-up and the late alarm, under the real scheduler."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.builders import JOBS, bundle, graph, job, nested, runs, statuses, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow

EXAMPLES = Path(__file__).parents[2] / "dags"
NIGHTLY = "example_nightly_load"


def test_the_nightly_load_backfills_three_days_and_reruns_one(airflow, tmp_path):
    for name in ("example_warehouse.py", f"{NIGHTLY}.json", "example_sales_report.py"):
        shutil.copy(EXAMPLES / name, airflow.dags)
    airflow.api("POST", "/api/v2/variables", json={"key": "example_folder", "value": str(tmp_path)})
    airflow.refresh()
    airflow.wait_for_dag(NIGHTLY)

    def approve_until_all_succeed():
        asked = airflow.api("GET", f"/api/v2/dags/{NIGHTLY}/dagRuns/~/hitlDetails", params={"response_received": False})
        for task in (each["task_instance"] for each in asked["hitl_details"]):
            if task["state"] == "awaiting_input":
                airflow.approve(NIGHTLY, task["dag_run_id"], "node_6")
        found = airflow.api("GET", f"/api/v2/dags/{NIGHTLY}/dagRuns", params={"order_by": "logical_date"})["dag_runs"]
        assert "failed" not in [each["state"] for each in found], [
            airflow.report(NIGHTLY, each["dag_run_id"]) for each in found
        ]
        return [each["state"] for each in found] == ["success"] * 3 and [each["dag_run_id"] for each in found]

    def rows(query):
        with closing(sqlite3.connect(tmp_path / "warehouse.db")) as database:
            return database.execute(query).fetchall()

    days = {"from_date": "2026-03-02T00:00:00+08:00", "to_date": "2026-03-04T23:00:00+08:00"}
    # While it is still paused. On SQLite Airflow may have to undo a backfill, and dies if its runs have begun by then.
    until(
        lambda: airflow.http.post("/api/v2/backfills", json={"dag_id": NIGHTLY, **days}).is_success, "a backfill", 30, 1
    )
    airflow.pause(NIGHTLY, False)
    _, second, _ = until(approve_until_all_succeed, "three runs", 240, 1)
    expected = [
        (f"2026-03-0{n}", region, total, 1) for n in (1, 2, 3) for region, total in (("eu", n + 10), ("us", n * 2))
    ]
    assert rows("select * from totals order by 1, 2") == expected
    assert airflow.report(NIGHTLY, second)["nodes"]["5"]["result"] == [12, 4]

    (tmp_path / "sales-2026-03-02.csv").write_text("eu,1\n亚洲,2\nus,3\n")
    airflow.clear_run(NIGHTLY, second)
    until(approve_until_all_succeed, "the rerun", 240, 1)
    expected[2:4] = [("2026-03-02", "eu", 1, 1), ("2026-03-02", "us", 3, 1), ("2026-03-02", "亚洲", 2, 1)]
    assert rows("select * from totals order by 1, 2") == expected
    assert (rows("select count(*) from sales"), list(tmp_path.glob("*.csv"))) == ([(9,)], [])
    reports = "/api/v2/dags/example_sales_report/dagRuns"
    until(lambda: airflow.api("GET", reports, params={"state": "success"})["dag_runs"], "the ordinary DAG", 60)


def test_items_are_mapped_tasks_and_a_retry_cleans_up_again(airflow, tmp_path):
    rest, us, cleaned = (tmp_path / name for name in ("rest", "us", "cleaned"))
    each = {"forEach": {"items": "regions", "maxParallel": 2}}
    nodes = [job(1, each, journal=rest, echo="item", **{"for": {"us": {"journal": us, "fail": 1}}})]
    nodes += [job(2, {"runWhen": "failed"}), job(3, {"runWhen": "always"}, journal=cleaned, shown="{{ 1 + 1 }}")]
    params = {"regions": ["eu"], "mode": {"default": "quick", "enum": ["quick", "full"]}}
    airflow.add("mapped", workflow(nodes, params=params))
    airflow.wait_for_dag("mapped")
    start = "/powerdag/api/dags/mapped/runs"
    assert airflow.http.post(start, json={"params": {"mode": "slow"}}).status_code == 400
    run = "mapped", airflow.api("POST", start, json={"params": {"regions": ["eu", "us", "{{ 亚洲 }}"]}})["runId"]
    report = airflow.wait(*run)
    assert (report["status"], statuses(report)) == ("FAILED", {1: "FAILED", 2: "SUCCEED", 3: "SUCCEED"})
    tasks = f"{airflow.run_url(*run)}/taskInstances"
    items = airflow.api("GET", f"{tasks}/node_1_item/listMapped")["task_instances"]
    assert [(item["rendered_map_index"], item["state"]) for item in items] == [
        ("eu", "success"),
        ("us", "failed"),
        ("{{ 亚洲 }}", "success"),
    ]
    assert "{{ 1 + 1 }}" in airflow.api("GET", f"{tasks}/node_3")["rendered_fields"]["parameters"]

    airflow.clear_run(*run, only_failed=True)
    report = airflow.wait(*run)
    assert (report["status"], statuses(report)) == ("SUCCEED", {1: "SUCCEED", 2: "CANCELED", 3: "SUCCEED"})
    assert report["nodes"]["1"]["result"] == ["eu", "us", "{{ 亚洲 }}"]
    assert [len(runs(journal)) for journal in (rest, us, cleaned)] == [2, 2, 2]


@pytest.mark.slow
def test_a_stop_ends_the_items_children_and_a_retry_resumes_them(airflow, tmp_path):
    first, go = tmp_path / "first", tmp_path / "go"
    parent = [nested(1, 2, forEach={"items": "regions"}, params={"table": "t_${item}"})]
    parent += [job(2, {"forEach": {"items": "`[]`"}})]
    child = graph([job(1, journal=first), job(2, until=go, echo="table")])
    airflow.add("kids", bundle(graph(parent), child, maxWfInstanceNum=0))
    run = "kids_1", airflow.run("kids_1", {"regions": ["eu", "us"]})

    def children():
        items = airflow.report(*run)["nodes"]["1"].get("child", {"nodes": {}})["nodes"].values()
        return [item.get("child", {"nodes": {}}) for item in items]

    until(lambda: [statuses(each) for each in children()] == [{1: "SUCCEED", 2: "RUNNING"}] * 2, children)
    airflow.operate(*run, "stop")
    assert airflow.wait(*run)["status"] == "STOPPED"
    assert [each["status"] for each in children()] == ["STOPPED"] * 2
    go.touch()
    airflow.operate(*run, "retry")
    nodes = airflow.wait(*run)["nodes"]
    assert (nodes["1"]["result"], nodes["2"]["result"], len(runs(first))) == (["t_eu", "t_us"], [], 2)
    links = airflow.api("GET", f"{airflow.run_url(*run)}/taskInstances/node_1_item/links", params={"map_index": 0})
    assert "/dags/kids_2/runs/nested__" in links["extra_links"]["Child run"]


def test_a_fused_job_in_a_process_of_its_own_reads_a_variable(airflow):
    airflow.api("POST", "/api/v2/variables", json={"key": "colour", "value": "蓝"})
    jobs = [*JOBS, {"id": 2, "processorInfo": "sample_jobs:variable", "jobParams": "colour", "process": True}]
    airflow.add("own_process", workflow([{"nodeId": 1, "jobId": 2}], jobs=jobs, execution="fused"))
    assert airflow.wait("own_process", airflow.run("own_process"))["result"] == "蓝"
