"""The API server stays away for longer than Airflow, on its defaults, retries a call."""

import pytest

from tests.builders import bundle, graph, job, runs
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


def test_jobs_that_end_meanwhile_are_not_lost(airflow, tmp_path):
    started = {}
    for execution, task_id in (("tasks", "node_1"), ("fused", "workflow")):
        held = job(1, journal=tmp_path / execution, until=tmp_path / "gate", append={"a": 1})
        airflow.add(f"away_{execution}", bundle(graph([held, job(2, copy={"b": "a"})]), execution=execution))
        started[execution] = f"away_{execution}_1", airflow.run(f"away_{execution}_1"), task_id
    until(lambda: all((tmp_path / execution).exists() for execution in started), "the jobs to start")
    airflow.kill("api-server")
    try:
        (tmp_path / "gate").touch()
        until(lambda: all("waiting for it" in airflow.log(*task) for task in started.values()), "calls to fail", 60)
    finally:
        airflow.start("api-server")
        airflow.wait_for_api()
    for execution, (dag_id, run_id, _) in started.items():
        report = airflow.wait(dag_id, run_id)
        assert (report["status"], report["context"]) == ("SUCCEED", {"a": "1", "b": "1"}), report
        assert len(runs(tmp_path / execution)) == 1
