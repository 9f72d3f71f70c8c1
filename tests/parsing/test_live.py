"""Both doors under the real DAG processor and scheduler."""

import json
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.airflow_stack import HAS_IMPORTERS, IMPORTER, SERVICES, Airflow
from tests.builders import JOBS, bundle, graph, job, nested, workflow
from tests.mysql import MySQL
from tests.waiting import until

pytestmark = pytest.mark.airflow

FAB = {"AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"}
# No file comes round in its turn, so each parse after the first is one that we asked for.
ON_CHANGE_ALONE = {"AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600"}
EVERY_4_S = {"timeExpressionType": "CRON", "timeExpression": "0/4 * * * * ?", "timezone": "UTC"}
IDLE = graph([job(1, {"enable": False})])
needs_importers = pytest.mark.skipif(not HAS_IMPORTERS, reason="Airflow 3.3 has no importers")


def stack(folder, env, *names, database=None):
    airflow = Airflow(folder, env, database=database, services={name: SERVICES[name] for name in names})
    airflow.dags.mkdir()
    shutil.copy(Path(__file__).parents[1] / "sample_jobs.py", airflow.dags)
    airflow.add("jobs", JOBS, parse=False)
    return airflow


def errors(airflow):
    return {each["filename"] for each in airflow.api("GET", "/api/v2/importErrors")["import_errors"]}


def noted_missing(airflow):
    logs = airflow.api("GET", "/api/v2/eventLogs", params={"event": "powerdag_file_missing"})["event_logs"]
    return [each["dag_id"] for each in logs]


@needs_importers
def test_files_come_change_and_go_through_the_importer(tmp_path):
    airflow = stack(tmp_path, IMPORTER | ON_CHANGE_ALONE, "api-server", "scheduler", "dag-processor")
    airflow.add("team/child", {**graph([job(1, result=7, password="hunter2")]), "id": 5, "colour": "red"})
    airflow.add("parent", graph([nested(1, 5, execution="fused")]))
    airflow.add("mixed", bundle(IDLE, graph([job(1), job(1)]), jobs=[]))
    airflow.add("nightly", {**IDLE, **EVERY_4_S, "timeExpression": "0 0 0 * * ?"})
    with airflow:
        assert airflow.wait("parent", airflow.run("parent"))["result"] == 7
        assert json.loads(airflow.api("GET", "/api/v2/dagSources/child")["content"].replace("***", "x"))["id"] == 5
        assert "hunter2" not in airflow.api("GET", "/api/v2/dagSources/child")["content"]
        [warning] = airflow.api("GET", "/api/v2/dagWarnings")["dag_warnings"]
        assert warning["message"] == 'team/child.json:1: unknown field "colour" is ignored'
        airflow.wait_for_dag("mixed_1")
        assert errors(airflow) == {"mixed.json/faults"}

        days = {"dag_id": "nightly", "from_date": "2020-01-01T00:00:00Z", "to_date": "2020-01-05T00:00:00Z"}
        assert airflow.api("POST", "/api/v2/backfills", json=days)["max_active_runs"] == 1

        airflow.add("jobs", [{**JOBS[0], "jobName": "renamed"}])
        airflow.add("mixed", bundle(IDLE, IDLE, jobs=[]))
        until(lambda: airflow.api("GET", "/api/v2/dags/child/tasks/node_1")["task_display_name"] == "renamed")
        until(lambda: not errors(airflow), "the mended file's error to go")
        (airflow.dags / "team/child.json").unlink()
        until(lambda: errors(airflow) == {"parent.json"}, "the parent to miss its child")
        assert until(lambda: noted_missing(airflow)) == ["child"]


@pytest.mark.slow
@pytest.mark.parametrize("door", ["loader", pytest.param("importer", marks=needs_importers)])
def test_a_slot_fires_once_after_its_file_was_broken_and_not_after_it_was_gone(tmp_path, door):
    env = {
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "2",
    }
    names = ("api-server", "scheduler", "dag-processor")
    airflow = stack(tmp_path, env | (IMPORTER if door == "importer" else {}), *names)

    def slots(dag_id):
        runs = airflow.api("GET", f"/api/v2/dags/{dag_id}/dagRuns", params={"limit": 100})["dag_runs"]
        return [datetime.fromisoformat(run["logical_date"].replace("Z", "+00:00")).timestamp() for run in runs]

    def write_both():
        for name in ("broken", "gone"):
            airflow.add(name, {**IDLE, **EVERY_4_S, "maxWfInstanceNum": 0})

    with airflow:
        write_both()
        for name in ("broken", "gone"):
            airflow.wait_for_dag(name)
        airflow.add("broken", '{"nodes": [{"nodeId": 1')
        (airflow.dags / "gone.json").unlink()
        until(lambda: noted_missing(airflow) == ["gone"] and airflow.api("GET", "/api/v2/dags/broken")["is_stale"])
        before = {name: len(slots(name)) for name in ("broken", "gone")}
        time.sleep(9)
        back = time.time()
        write_both()
        until(lambda: all(max(slots(name), default=0) > back for name in before), "both schedules to go on")
        late = {name: len([slot for slot in slots(name) if slot < back]) - before[name] for name in before}
        assert (late, noted_missing(airflow)) == ({"broken": 1, "gone": 0}, ["gone"])


@pytest.mark.slow
@pytest.mark.parametrize("door", ["loader", pytest.param("importer", marks=needs_importers)])
def test_mysql_and_fab_refuse_only_the_workflows_at_fault(tmp_path, door):
    refused = {
        "role": {"access_control": {"Nobody": ["can_read"]}},
        "tag": {"tags": ["PowerDag"]},
        "size": {"max_active_tasks": 99999999999999999999},
    }
    java = workflow([job(1, {"jobId": 2})], jobs=[{"id": 2, "processorInfo": f"com.{'订单' * 99}.Job"}])
    with MySQL() as database:
        airflow = stack(tmp_path, FAB | (IMPORTER if door == "importer" else {}), database=database)
        for name, settings in {**refused, "good": {"access_control": {"Viewer": ["can_read"]}}}.items():
            airflow.add(name, {**IDLE, "airflow": settings}, parse=False)
        airflow.add("z java", {"workflows": [{**java, "id": number} for number in range(200)]}, parse=False)
        with airflow:
            airflow.cli("roles", "create", "Viewer")
            airflow.cli("dag-processor", "--num-runs", "1")
            assert [tuple(row) for row in database.query("select dag_id from dag where not is_stale")] == [("good",)]
            text = "\n".join(row[0] for row in database.query("select stacktrace from import_error"))
            assert "z java.json:1" in text
            assert all(f"{name}.json:1" in text for name in refused)
