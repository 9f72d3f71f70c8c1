"""The reference workflows under the real scheduler. Many run at once, since each alone would mostly wait."""

import time

import pytest

from tests.conformance import Trial, all_cases

NAMED, RANDOM = all_cases("named"), all_cases("random")
AT_ONCE = 8

pytestmark = pytest.mark.airflow


def clear_failed_tasks(airflow, dag_id, run_id):
    airflow.api("POST", f"/api/v2/dags/{dag_id}/clearTaskInstances", json={"dry_run": False, "dag_run_id": run_id})


def clear_run(airflow, dag_id, run_id):
    airflow.api("POST", f"{airflow.run_url(dag_id, run_id)}/clear", json={"dry_run": False, "only_failed": True})


def retry_in_place(airflow, dag_id, run_id):
    airflow.operate(dag_id, run_id, "retry")


def faults_of(airflow, cases, folder, prefix, **workflow_fields):
    """Two cases in three are retried with Airflow's own buttons."""
    waiting, running, faults = [], {}, {}
    # A case that races a failure against a sleep goes last and alone, where no queue for a slot can decide it.
    cases = sorted(cases, key=lambda case: not case["expected"]["neverStart"] or "sleep" not in str(case["bundle"]))
    for number, case in enumerate(cases):
        name = f"{prefix}-{case['name']}"
        trial = Trial(case, folder / name, **workflow_fields)
        airflow.add(name, trial.bundle, parse=False)
        waiting.append((f"{name}_1", trial, (clear_failed_tasks, clear_run, retry_in_place)[number % 3]))
    airflow.parse()
    deadline = time.monotonic() + 300
    while waiting or running:
        while waiting and len(running) < (AT_ONCE if len(waiting) > 1 else 1):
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
