"""The reference workflows under the real scheduler. Many run at once, since each alone would mostly wait."""

import time

import pytest

from tests.conformance import Trial, all_cases

NAMED, RANDOM = all_cases("named"), all_cases("random")
AT_ONCE = 8

pytestmark = [pytest.mark.airflow, pytest.mark.skipif(not NAMED, reason="../shared/conformance is missing")]


def clear_failed_tasks(airflow, dag_id, run_id):
    airflow.api("POST", f"{airflow.run_url(dag_id, run_id)}/clear", json={"dry_run": False, "only_failed": True})


def retry_in_place(airflow, dag_id, run_id):
    airflow.operate(dag_id, run_id, "retry")


def faults_of(airflow, cases, folder, prefix, **workflow_fields):
    """Every other case is retried with Airflow's own button."""
    waiting, running, faults = [], {}, {}
    for number, case in enumerate(cases):
        name = f"{prefix}-{case['name']}"
        trial = Trial(case, folder / name, **workflow_fields)
        airflow.add(name, trial.bundle, parse=False)
        waiting.append((f"{name}_1", trial, clear_failed_tasks if number % 2 else retry_in_place))
    airflow.parse()
    deadline = time.monotonic() + 300
    while waiting or running:
        while waiting and len(running) < AT_ONCE:
            dag_id, trial, retry = waiting.pop()
            running[dag_id, airflow.run(dag_id, trial.case["initParams"])] = trial, retry
        time.sleep(0.5)
        under_way = airflow.api("GET", "/api/v2/dags/~/dagRuns", params={"state": ["queued", "running"], "limit": 100})
        for run in running.keys() - {(each["dag_id"], each["dag_run_id"]) for each in under_way["dag_runs"]}:
            deadline = time.monotonic() + 300
            trial, retry = running[run]
            try:
                if trial.wants_retry(airflow.report(*run)):
                    retry(airflow, *run)
                    continue
            except AssertionError as fault:
                faults[run[0]] = repr(fault)
            del running[run]
        assert time.monotonic() < deadline, {run: airflow.task_states(*run) for run in running}
    return faults


def test_each_rule_holds_with_a_task_per_node(airflow, tmp_path):
    assert faults_of(airflow, NAMED, tmp_path, "named") == {}


def test_each_rule_holds_fused(airflow, tmp_path):
    assert faults_of(airflow, NAMED, tmp_path, "fused", execution="fused") == {}


@pytest.mark.slow
@pytest.mark.parametrize("execution", ["tasks", "fused"])
@pytest.mark.parametrize("first", range(0, len(RANDOM), 50))
def test_every_generated_case(airflow, tmp_path, first, execution):
    assert faults_of(airflow, RANDOM[first : first + 50], tmp_path, execution, execution=execution) == {}
