"""A move from a PowerJob server, under the real scheduler."""

import json

import pytest

from powerdag_airflow.powerjob.client import Client, Settings
from tests.on_airflow.connections import connection
from tests.powerjob.app import NIGHTLY, App
from tests.powerjob.fake_server import APP, CONSOLE, PASSWORD, FakePowerJob
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


@pytest.fixture
def server(airflow):
    login = {"host": "127.0.0.1", "login": APP, "password": PASSWORD, "extra": json.dumps(CONSOLE)}
    with FakePowerJob() as fake, connection(airflow, "powerjob_default", "powerjob", port=fake.port, **login):
        yield fake


def test_import_run_cut_over_and_go_back(airflow, server):
    app = App(Client(Settings((f"http://127.0.0.1:{server.port}",), APP, PASSWORD)))
    job = app.job()
    steps = [{"jobId": job, "nodeParams": params} for params in ("sleep=4000;n=3", "echo=n")]
    quick = app.workflow(*steps, edges=[(0, 1)], **NIGHTLY)
    slow = app.workflow({"jobId": job, "nodeParams": "sleep=600000"})
    quick_dag, slow_dag = f"orders_workflow_{quick}", f"orders_workflow_{slow}"
    slow_task = f"node_{app.graph(slow)['nodes'][0]['nodeId']}"

    airflow.powerdag("import", airflow.dags, "--all", check=True)
    airflow.parse()
    quick_run, slow_run = airflow.run(quick_dag, {"day": "mon"}), airflow.run(slow_dag)

    # It waits without a worker slot, and killing the task stops the job.
    until(lambda: airflow.task_states(slow_dag, slow_run).get(slow_task) == "deferred", "the task to defer")
    task_url = f"{airflow.run_url(slow_dag, slow_run)}/taskInstances/{slow_task}"
    until(lambda: "starting" in airflow.log(slow_dag, slow_run, slow_task), "the trigger to start")
    (run,) = (run for run in server.runs.values() if run["params"] == "sleep=600000")
    assert run["status"] == 2
    airflow.api("PATCH", task_url, json={"new_state": "failed"})
    until(lambda: run["status"] == 10, "the job to be stopped", 60)

    report = airflow.wait(quick_dag, quick_run)
    assert (report["status"], report["result"], report["context"]) == ("SUCCEED", "3", {"day": "mon", "n": "3"})
    assert len(server.runs) == 3
    logs = "".join(path.read_text(errors="replace") for path in airflow.home.rglob("*.log"))
    assert PASSWORD not in logs and CONSOLE["console_password"] not in logs

    # Going back waits until Airflow has read the file.
    path = airflow.dags / f"{quick_dag}.json"

    def next_run():
        return airflow.api("GET", f"/api/v2/dags/{quick_dag}")["next_dagrun_run_after"]

    assert next_run() is None
    airflow.powerdag("cutover", path, check=True)
    airflow.parse()
    assert until(next_run, "the schedule to reach Airflow").startswith("2098-12-31T18:00")
    assert "has not read it yet" in airflow.powerdag("cutover", path, "--back", "--wait", 0).stderr
    assert not app.client.workflow(quick)["enable"] and not json.loads(path.read_text())["enable"]
    airflow.parse()
    airflow.powerdag("cutover", path, "--back", "--wait", 100, check=True)
    assert app.client.workflow(quick)["enable"] and next_run() is None
