"""The reference workflows on the operators and the run store, with the tasks in a random order."""

import random
import shutil

import pytest

from tests.conformance import CONFORMANCE, Trial, all_cases

# The one that races a failure against a sleep needs real time.
CASES = [case for case in all_cases("named") + all_cases("random") if "sleep" not in str(case["bundle"])]


@pytest.mark.parametrize("execution", ["tasks", "fused"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_workflow_ends_as_powerjob_ended_it(airflow, tmp_path, case, execution):
    rng, trial = random.Random(case["name"]), Trial(case, tmp_path / "journals", execution=execution)
    shutil.copy(CONFORMANCE / "probe.py", airflow.folder)
    airflow.add("case", trial.bundle)
    run = airflow.trigger("case_1", case["initParams"])
    airflow.run_until(choose=rng.choice)
    while trial.wants_retry(airflow.report(run).to_json()):
        airflow.retry(run) if rng.random() < 0.5 else airflow.clear(run, only_failed=True)
        airflow.run_until(choose=rng.choice)
