"""Airflow's own operators and assets, under the real scheduler."""

import pytest

from tests.builders import JOBS, decision, job, statuses, workflow
from tests.postgres import Postgres
from tests.provider_operators import FILES, PATHS, WORKING, operator
from tests.waiting import until

pytestmark = pytest.mark.airflow

ORDINARY = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset

with DAG("follower", schedule=[Asset("sales")], is_paused_upon_creation=False):
    EmptyOperator(task_id="follow", outlets=[Asset("report")])
"""


def side_by_side(jobs, **fields):
    return workflow(
        [{"nodeId": each["id"], "jobId": each["id"]} for each in jobs], [], jobs, continueOnFailure=True, **fields
    )


def run_on(airflow, dag_id, day):
    airflow.wait_for_dag(dag_id)
    body = {"logical_date": f"{day}T00:00:00Z", "conf": {"initParams": {"day": day}}}
    return airflow.wait(dag_id, airflow.api("POST", f"/api/v2/dags/{dag_id}/dagRuns", json=body)["dag_run_id"], 120)


def test_a_person_approves_and_an_asset_starts_the_next_workflow(airflow):
    nodes = [{"nodeId": 1, "jobId": 2}, decision(2, "upstream.node_1.chosen_options[0] == 'Approve'"), job(3), job(4)]
    jobs = [*JOBS, operator(2, "ApprovalOperator", subject="Publish {{ workflow_context.day }}?", outlets=["approved"])]
    fused = [decision(1, "true"), job(2, {"outlets": ["taken"]}), job(3, {"outlets": ["not_taken"]})]
    yearly = {"timeExpressionType": "CRON", "timeExpression": "0 0 0 1 1 ? 2099", "timezone": "UTC"}
    edges = [(1, 2, "true"), (1, 3, "false")]
    airflow.add("after", workflow(fused, edges, execution="fused", startOn=["approved"], **yearly), parse=False)
    airflow.add("asking", workflow(nodes, [(1, 2), (2, 3, "true"), (2, 4, "false")], jobs))
    run = "asking", airflow.run("asking", {"day": "monday"})
    until(lambda: airflow.task_states(*run)["node_1"] == "awaiting_input", "the question")
    question = f"{airflow.run_url(*run)}/taskInstances/node_1/-1/hitlDetails"
    assert airflow.api("GET", question)["subject"] == "Publish monday?"
    airflow.approve(*run, "node_1")
    assert statuses(airflow.wait(*run)) == {1: "SUCCEED", 2: "SUCCEED", 3: "SUCCEED", 4: "CANCELED"}

    def events():
        return {each["name"] for each in airflow.api("GET", "/api/v2/assets/events")["asset_events"]}

    until(lambda: "taken" in events(), "the next workflow's event", 60)
    assert events() & {"approved", "not_taken"} == {"approved"}


@pytest.mark.slow
def test_workflows_and_ordinary_dags_follow_each_other(airflow):
    airflow.add("follower.py", ORDINARY)
    airflow.add("last", workflow([job(1)], startOn={"any": ["report", "never"]}))
    airflow.add("first", workflow([job(1, {"outlets": ["sales"]})]))
    airflow.refresh()
    airflow.wait("first", airflow.run("first"))

    def ended():
        return [
            (each["run_type"], each["state"]) for each in airflow.api("GET", "/api/v2/dags/last/dagRuns")["dag_runs"]
        ]

    until(lambda: ended() == [("asset_triggered", "success")], ended, 60)


@pytest.mark.slow
def test_each_way_to_pause_leaves_the_right_record(airflow):
    late = {"target_time": "2999-01-01T00:00:00+00:00"}
    waiting = {"wait_for_completion": True, "poke_interval": 1, "logical_date": None}
    rescheduling = {**late, "mode": "reschedule", "poke_interval": 1}
    deferring = {"filepath": "/no/such/file", "fs_conn_id": "nowhere", "deferrable": True, "timeout": 1}
    cases = [
        ("TriggerDagRunOperator", {}, {"trigger_dag_id": "passing", "logical_date": None}, "SUCCEED", "None"),
        ("TriggerDagRunOperator", {}, {"trigger_dag_id": "passing", **waiting, "deferrable": True}, "SUCCEED", "None"),
        ("TriggerDagRunOperator", {}, {"trigger_dag_id": "failing", **waiting, "deferrable": True}, "FAILED", "failed"),
        ("TriggerDagRunOperator", {}, {"trigger_dag_id": "failing", **waiting}, "FAILED", "ended as failed"),
        ("TriggerDagRunOperator", {}, {"trigger_dag_id": "absent"}, "FAILED", "not found"),
        ("DateTimeSensor", {}, {**rescheduling, "timeout": 3, "soft_fail": True}, "CANCELED", "None"),
        ("DateTimeSensor", {"instanceTimeLimit": 5000}, rescheduling, "FAILED", "timeout"),
        ("DateTimeSensorAsync", {"instanceTimeLimit": 5000}, late, "FAILED", "timeout"),
        ("FileSensor", {}, deferring, "FAILED", "AirflowSensorTimeout"),
        ("FileSensor", {}, {**deferring, "soft_fail": True}, "CANCELED", "None"),
        ("ApprovalOperator", {}, {"subject": "?", "response_timeout": 1}, "FAILED", "HITLTimeoutError"),
    ]
    airflow.api("POST", "/api/v2/connections", json={"connection_id": "nowhere", "conn_type": "fs"})
    airflow.add("passing", workflow([job(1)]), parse=False)
    airflow.add("failing", workflow([job(1, fail=1)]), parse=False)
    airflow.add("pauses", side_by_side([operator(n, *case[:2], **case[2]) for n, case in enumerate(cases)]))
    nodes = run_on(airflow, "pauses", "2020-01-02")["nodes"]
    got = [(nodes[str(n)]["status"], str(nodes[str(n)].get("result"))) for n in range(len(cases))]
    assert [
        (case, end) for case, end in zip(cases, got, strict=True) if end[0] != case[3] or case[4] not in end[1]
    ] == []


@pytest.mark.slow
def test_every_operator_of_the_standard_and_sql_providers(airflow, tmp_path):
    (tmp_path / "rows.tsv").write_text("3\n")
    arguments = {name: WORKING[name] for name in WORKING if name in PATHS}
    arguments["SQLBulkLoadOperator"] = WORKING["SQLBulkLoadOperator"] | {"tmp_file": str(tmp_path / "rows.tsv")}
    tables = [
        "create table copies (n int)",
        "create table sales (day text, amount int)",
        "insert into sales values ('2020-01-01', 3), ('2020-01-02', 4), ('2020-01-02', 5)",
    ]
    with Postgres() as database:
        airflow.cli("connections", "add", "warehouse", "--conn-uri", "postgres://" + database.uri.partition("://")[2])
        airflow.api("POST", "/api/v2/connections", json={"connection_id": "files", "conn_type": "fs"})
        for name, text in FILES.items():
            airflow.add(name, text, parse=False)
        seed = operator(1, "SQLExecuteQueryOperator", conn_id="warehouse", sql=tables, outlets=["seeded"])
        airflow.add("tables", side_by_side([seed]), parse=False)
        airflow.add("seed", workflow([job(1)]), parse=False)
        airflow.add("every", side_by_side([operator(n, name, **arguments[name]) for n, name in enumerate(arguments)]))
        assert [run_on(airflow, each, "2020-01-01")["status"] for each in ("tables", "seed")] == ["SUCCEED"] * 2
        nodes = run_on(airflow, "every", "2020-01-02")["nodes"]
    ends = {name: nodes[str(n)] for n, name in enumerate(arguments)}
    assert {name: end.get("result") for name, end in ends.items() if end["status"] != "SUCCEED"} == {}
    results = {name: ends[name]["result"] for name in ("BashOperator", "PythonOperator", "SQLExecuteQueryOperator")}
    assert results == {"BashOperator": "2020-01-02", "PythonOperator": 42, "SQLExecuteQueryOperator": [[2]]}
