"""Schedules and alarms under a real scheduler, with a mock webhook on loopback."""

import json
import time
from datetime import datetime
from itertools import pairwise

import pendulum
import pytest

from tests.notifications.mocks import Web, serving
from tests.on_airflow.connections import connection
from tests.waiting import until

pytestmark = pytest.mark.airflow

JOBS = """
import pathlib, time

def fail(ctx):
    raise RuntimeError("cannot log in with " + ctx.job_params.partition("=")[2] + " {{ 7*7 }}")

def wait(ctx):
    while not pathlib.Path(ctx.job_params).exists():
        time.sleep(0.1)
"""
PAGER = """
import pathlib
from airflow.sdk import BaseNotifier

class Pager(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        pathlib.Path(__file__).with_name("paged.txt").write_text(self.text)
"""
HOOK = {"type": "webhook", "connId": "ops"}
BEAT = 3


def workflow(number, *nodes, **fields):
    graph = {"nodes": [{"nodeId": index, **node} for index, node in enumerate(nodes, 1)], "edges": []}
    return {"id": number, "peWorkflowDAG": graph, **fields}


@pytest.fixture
def web(airflow):
    """The folder's default channel, after one whose connection is missing."""
    defaults = {"timezone": "Asia/Shanghai", "alarms": [{"type": "webhook", "connId": "gone"}, HOOK]}
    jobs = [{"id": 1, "processorInfo": "alarm_jobs:fail"}, {"id": 2, "processorInfo": "alarm_jobs:wait"}]
    for name, document in {"powerdag": {"defaults": defaults}, "jobs": {"jobs": jobs}, "alarm_jobs.py": JOBS}.items():
        airflow.add(name, document, parse=False)
    with serving(Web) as server, connection(airflow, "ops", "http", host=f"{server.url}/alarm"):
        yield server


def told(web, dag_id, count):
    def bodies():
        return [request.body for request in web.received if request.body["dagId"] == dag_id]

    until(lambda: len(bodies()) >= count, lambda: f"{count} alarms of {dag_id}, with {bodies()}")
    return bodies()


def test_each_change_of_status_is_told_once(airflow, web, tmp_path):
    documents = {
        "told_child": workflow(1, {"jobId": 1, "nodeName": "copy", "nodeParams": "password=hunter2"}),
        "told_parent": workflow(2, {"nodeType": 3, "jobId": 1, "nodeName": "load"}),
        "told_tolerant": workflow(3, {"nodeType": 3, "jobId": 1, "execution": "fused", "skipWhenFailed": True}),
        "told_stopped": workflow(
            4, {"jobId": 2, "nodeParams": str(tmp_path / "never")}, alarms=[{**HOOK, "on": "RUNNING,FAILED,STOPPED"}]
        ),
    }
    for name, document in documents.items():
        airflow.add(name, document, parse=False)
    airflow.parse()
    runs = {dag_id: airflow.run(dag_id) for dag_id in ("told_parent", "told_tolerant", "told_stopped")}
    told(web, "told_stopped", 1)
    airflow.operate("told_stopped", runs["told_stopped"], "stop")
    (first,) = told(web, "told_parent", 1)
    assert (first["runId"], first["failedNode"]) == (runs["told_parent"], "load (node 1)")
    assert "node 1 (copy): RuntimeError: cannot log in with *** {{ 7*7 }}" in first["result"]

    airflow.operate("told_parent", runs["told_parent"], "retry")
    expected = {
        "told_parent": [(2, 3)] * 2,
        "told_child": [(1, 3)] * 2,
        "told_tolerant": [(1, 3)],
        "told_stopped": [(4, 2), (4, 10)],
    }
    for dag_id, alarms in expected.items():
        assert [(each["workflowId"], each["status"]) for each in told(web, dag_id, len(alarms))] == alarms
    assert "hunter2" not in json.dumps([request.body for request in web.received])
    statuses = [airflow.wait(dag_id, run_id)["status"] for dag_id, run_id in runs.items()]
    assert statuses == ["FAILED", "SUCCEED", "STOPPED"]


def test_an_alarm_outlasts_its_file_and_a_refusal_and_a_mark_sends_one(airflow, web, tmp_path):
    robot = {"type": "dingtalk", "connId": "robot"}
    with connection(airflow, "robot", "generic", host=web.url, password="the-token"):
        path = airflow.add("marked", workflow(6, {"jobId": 2, "nodeParams": str(tmp_path / "never")}, alarms=[robot]))
        run = "marked", airflow.run("marked")
        until(lambda: airflow.task_states(*run) == {"node_1": "running"}, "the job to start")
        path.write_text('{"id": 6, "peWorkflowDAG": {"nod')
        web.refusals = 1
        airflow.api("PATCH", airflow.run_url(*run), json={"state": "failed"})
        until(lambda: len(web.received) == 2, "the alarm and its second try")
    assert "Result: the run was marked as failed" in web.received[1].body["text"]["content"]
    assert "marked as failed" in airflow.api("GET", airflow.run_url(*run))["note"]


@pytest.mark.slow
def test_a_late_run_alarms_once_and_goes_on(airflow, web, tmp_path):
    airflow.add(
        "late", workflow(7, {"jobId": 2, "nodeName": "load", "nodeParams": str(tmp_path / "go")}, lateAfter=15_000)
    )
    run = "late", airflow.run("late")
    assert told(web, "late", 1)[0]["result"] == "still running: load"
    (tmp_path / "go").touch()
    assert (airflow.wait(*run)["status"], len(told(web, "late", 1))) == ("SUCCEED", 1)


@pytest.fixture
def ticking(airflow, web, tmp_path):
    own = {
        "type": "notifier",
        "notifier": "paging:Pager",
        "args": {"text": "P1: {{ alarm.title }}, {{ dag.dag_id }} {{ ti.task_id }} {{ dag_run.run_type.value }}"},
    }
    schedule = {"timeExpressionType": "CRON", "timeExpression": f"0/{BEAT} * * * * ?"}
    alarms = [{**HOOK, "on": "SUCCEED"}, {**own, "on": "SUCCEED"}]
    airflow.add("paging.py", PAGER, parse=False)
    airflow.add("ticking", workflow(5, {"jobId": 2, "nodeParams": str(tmp_path / "go")}, alarms=alarms, **schedule))
    airflow.wait_for_dag("ticking")
    yield
    airflow.pause("ticking")
    (tmp_path / "go").touch()


def test_a_schedule_fires_late_slots_and_none_from_a_pause(airflow, web, ticking, tmp_path):
    def slots():
        runs = airflow.api("GET", "/api/v2/dags/ticking/dagRuns", params={"limit": 100})["dag_runs"]
        return sorted(datetime.fromisoformat(run["logical_date"].replace("Z", "+00:00")).timestamp() for run in runs)

    def first_after(moment):
        return until(lambda: next((slot for slot in slots() if slot > moment), None), "a scheduled run")

    assert airflow.api("GET", "/api/v2/dags/ticking")["timetable_summary"] == f"0/{BEAT} * * * * ? (Asia/Shanghai)"
    time.sleep(BEAT)  # Its stored slot passes while it is paused.
    unpaused = time.time()
    airflow.pause("ticking", False)
    first = first_after(0)
    assert first > unpaused
    assert first % BEAT == 0

    # The first run holds the one place, so the next slot waits, through a parse too.
    waiting = airflow.api("GET", "/api/v2/dags/ticking")["next_dagrun_run_after"]
    time.sleep(2 * BEAT)
    parsed = airflow.api("GET", "/api/v2/dags/ticking")["last_parsed_time"]
    airflow.parse()
    until(lambda: airflow.api("GET", "/api/v2/dags/ticking")["last_parsed_time"] != parsed, "a parse")
    assert slots() == [first]
    (tmp_path / "go").touch()
    assert first_after(first) == datetime.fromisoformat(waiting.replace("Z", "+00:00")).timestamp()
    assert told(web, "ticking", 1)[0]["status"] == 4
    paged = airflow.dags / "paged.txt"
    assert (
        until(lambda: paged.exists() and paged.read_text(), "the page")
        == "P1: Workflow ticking succeeded, ticking node_1 scheduled"
    )

    airflow.kill("scheduler")
    down = time.time()
    stored = airflow.api("GET", "/api/v2/dags/ticking")["next_dagrun_run_after"]
    stored = datetime.fromisoformat(stored.replace("Z", "+00:00")).timestamp()
    time.sleep(BEAT + 2)
    back = time.time()
    airflow.start("scheduler")
    for run in airflow.api("GET", "/api/v2/dags/ticking/dagRuns", params={"state": "running"})["dag_runs"]:
        # Its task died with the scheduler, and Airflow would take minutes to notice.
        airflow.api("PATCH", airflow.run_url("ticking", run["dag_run_id"]), json={"state": "failed"})
    until(lambda: slots()[-1] > back, "the schedule to go on")
    assert len([slot for slot in slots() if down < slot < back]) <= 1
    assert stored in slots()


@pytest.mark.thorough
def test_a_fixed_delay_counts_from_each_runs_end(airflow):
    schedule = {"timeExpressionType": "FIXED_DELAY", "timeExpression": "2500", "maxWfInstanceNum": 0}
    airflow.add("delayed", workflow(90, {"jobId": 1}, jobs=[{"id": 1, "processorInfo": "builtins:print"}], **schedule))
    airflow.wait_for_dag("delayed")
    airflow.pause("delayed", False)

    def runs():
        return airflow.api("GET", "/api/v2/dags/delayed/dagRuns", params={"order_by": "id"})["dag_runs"]

    until(lambda: len(runs()) > 2)
    airflow.pause("delayed")
    for earlier, later in pairwise(runs()[:3]):
        assert (pendulum.parse(later["run_after"]) - pendulum.parse(earlier["end_date"])).total_seconds() >= 2.5
