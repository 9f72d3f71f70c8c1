"""Where Airflow, left to itself, would give a wrong result. The logic has quick tests; these are the seams."""

import json
import re

import pytest

from tests.builders import JOBS, job, runs, workflow
from tests.provider_operators import operator
from tests.waiting import until

pytestmark = pytest.mark.airflow

YEARLY = {"timeExpressionType": "CRON", "timeExpression": "0 0 0 1 1 ?", "timezone": "UTC"}


@pytest.mark.slow
def test_a_backfill_waits_for_a_run_that_holds_the_one_place_and_unpauses_are_noted(airflow, tmp_path):
    def states():
        return sorted(run["state"] for run in airflow.api("GET", "/api/v2/dags/yearly/dagRuns")["dag_runs"])

    def unpauses():
        query = {"dag_id": "yearly", "event": "powerdag_unpaused"}
        return airflow.api("GET", "/api/v2/eventLogs", params=query)["total_entries"]

    airflow.add("yearly", workflow([job(1, journal=tmp_path / "runs", until=tmp_path / "gate")], **YEARLY))
    airflow.wait_for_dag("yearly")
    airflow.api("PATCH", "/api/v2/dags", params={"dag_id_pattern": "year%"}, json={"is_paused": False})
    assert unpauses() == 1
    airflow.run("yearly")
    until((tmp_path / "runs").exists, "the first run")
    airflow.pause("yearly")
    years = {"dag_id": "yearly", "from_date": "2020-01-01T00:00:00Z", "to_date": "2021-01-01T00:00:00Z"}
    until(lambda: airflow.http.post("/api/v2/backfills", json=years).is_success, "a backfill", 30, 1)
    airflow.cli("dags", "unpause", "year.*", "--treat-dag-id-as-regex", "--yes")
    assert unpauses() == 2
    airflow.add("other", workflow([job(1)]))
    airflow.wait("other", airflow.run("other"))  # So the scheduler has had its chance.
    assert states() == ["queued", "queued", "running"]
    (tmp_path / "gate").touch()
    until(lambda: states() == ["success"] * 3, states, 90)
    assert len(runs(tmp_path / "runs")) == 3


@pytest.mark.slow
def test_a_password_in_the_conf_of_a_backfill_or_a_command_reaches_the_job_and_no_table(airflow, tmp_path):
    def given(password):
        return {"initParams": json.dumps({"dbPassword": f"{password}-hunter2"})}

    def ended(count):
        found = airflow.api("GET", "/api/v2/dags/refilled/dagRuns")["dag_runs"]
        backfills = airflow.api("GET", "/api/v2/backfills", params={"dag_id": "refilled"})["backfills"]
        is_quiet = all(run["state"] == "success" for run in found) and all(each["completed_at"] for each in backfills)
        return is_quiet and len(runs(tmp_path / "runs")) == count

    airflow.add("refilled", workflow([job(1, journal=tmp_path / "runs")], **YEARLY))
    airflow.wait_for_dag("refilled")
    airflow.pause("refilled", False)
    years = {"dag_id": "refilled", "from_date": "2020-01-01T00:00:00Z", "to_date": "2021-01-01T00:00:00Z"}
    years["dag_run_conf"] = given("first")
    until(lambda: airflow.http.post("/api/v2/backfills", json=years).is_success, "a backfill", 30, 1)
    until(lambda: ended(2))
    again = ["--dag-id", "refilled", "--from-date", "2021-01-01", "--to-date", "2022-01-01"]
    airflow.cli(
        "backfill", "create", *again, "--reprocess-behavior", "completed", "--dag-run-conf", json.dumps(given("second"))
    )
    until(lambda: ended(4))
    airflow.cli("dags", "trigger", "refilled", "--conf", json.dumps(given("third")))
    until(lambda: ended(5))
    seen = re.findall(r"(\w+)-hunter2", (tmp_path / "runs").read_text())
    assert (seen, "hunter2" in airflow.dump_database()) == (["first"] * 2 + ["second"] * 2 + ["third"], False)


def test_a_hosted_operator_pulls_a_long_result_and_has_a_link(airflow):
    conf = {"initParams": "{{ ti.xcom_pull('node_1') | length }}"}
    trigger = operator(2, "TriggerDagRunOperator", trigger_dag_id="called", trigger_run_id="one", conf=conf)
    airflow.add("called", workflow([job(1)]), parse=False)
    airflow.add("calling", workflow([job(1, result="长" * 40_000), {"nodeId": 2, "jobId": 2}], jobs=[*JOBS, trigger]))
    run = "calling", airflow.run("calling")
    assert airflow.wait(*run)["status"] == "SUCCEED"
    assert airflow.wait("called", "one")["context"] == {"initParams": "40000"}
    links = airflow.api("GET", f"{airflow.run_url(*run)}/taskInstances/node_2/links")["extra_links"]
    assert links["Operator link"].endswith("/dags/called/runs/one")


@pytest.mark.slow
def test_a_variable_that_is_read_during_an_outage_is_waited_for(airflow, tmp_path):
    airflow.api("POST", "/api/v2/variables", json={"key": "schema", "value": "prod"})
    jobs = [{"id": 1, "processorInfo": "sample_jobs:variables_later", "jobParams": str(tmp_path)}]
    airflow.add("reading", workflow([{"nodeId": 1, "jobId": 1}], jobs=jobs))
    run = "reading", airflow.run("reading")
    until((tmp_path / "started").exists, "the job to start")
    airflow.kill("api-server")
    try:
        (tmp_path / "gate").touch()
        until(lambda: "waiting for it" in airflow.log(*run, "node_1"), "the look-up to fail", 60)
    finally:
        airflow.start("api-server")
        airflow.wait_for_api()
    assert airflow.wait(*run)["result"] == ["prod", "default"]
