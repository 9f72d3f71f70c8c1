"""Each fault strikes while a parent waits on its child, whose second job is under way."""

import psutil
import pytest

from tests.builders import bundle, graph, job, nested, runs
from tests.production.cluster import WORKERS
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]

JOBS = ("before", "first", "held", "last", "after")


class Scene:
    def __init__(self, airflow, folder, name):
        self.airflow, self.folder, self.name = airflow, folder, name
        self.path = airflow.add(name, self.document())
        self.run = f"{name}_1", airflow.run(f"{name}_1")
        until((folder / "held").exists, "the child's job to start", 240)
        until(lambda: airflow.task_states(*self.run)["node_2"] == "deferred", "the parent to wait")

    def document(self, *added):
        def step(node_id, name, **params):
            return job(node_id, journal=self.folder / name, append={name: node_id}, **params)

        child = graph([step(1, "first"), step(2, "held", until=self.folder / "gate"), step(3, "last")])
        return bundle(graph([step(1, "before"), nested(2, 2), *added, step(3, "after")]), child)

    def release(self):
        (self.folder / "gate").touch()

    def fails(self, cause):
        report = self.airflow.wait(*self.run)
        assert (report["status"], cause in report["result"]) == ("FAILED", True), report

    def ends_right(self, held=1, **more):
        report = self.airflow.wait(*self.run)
        assert report["status"] == "SUCCEED", report
        assert report["context"] == {"before": "1", "first": "1", "held": "2", "last": "3", "after": "3", **more}
        assert {name: len(runs(self.folder / name)) for name in JOBS} == dict.fromkeys(JOBS, 1) | {"held": held}
        assert self.airflow.api("GET", f"/api/v2/dags/{self.name}_2/dagRuns")["total_entries"] == 1


@pytest.fixture
def scene(airflow, tmp_path, request):
    return Scene(airflow, tmp_path, request.node.name.replace("[", "_").strip("]"))


@pytest.mark.slow
def test_a_worker_is_killed(airflow, scene):
    above = {process.pid for process in psutil.Process(runs(scene.folder / "held")[0]["pid"]).parents()}
    [worker] = [name for name in WORKERS if airflow.processes[name].pid in above]
    airflow.kill(worker)
    airflow.start(worker)
    scene.fails("its worker died")
    scene.release()
    airflow.operate(*scene.run, "retry")
    scene.ends_right(held=2)


@pytest.mark.parametrize("service", ["scheduler", "triggerer", "api-server"])
def test_a_service_is_killed(airflow, scene, service):
    airflow.kill(service)
    scene.release()
    airflow.start(service)
    until(airflow.answers, "the API server")
    scene.ends_right()


def test_the_database_restarts(airflow, scene):
    airflow.database.stop("immediate")
    scene.release()
    airflow.database.start()
    until(airflow.answers, "the API server")
    scene.ends_right()


def test_the_file_is_edited(airflow, scene):
    airflow.add(scene.name, scene.document(job(4, append={"added": 4})))
    until(lambda: "node_4" in airflow.task_states(*scene.run), "the run to take up the edit")
    scene.release()
    scene.ends_right(added="4")


@pytest.mark.slow
def test_the_file_is_deleted(airflow, scene):
    scene.path.unlink()

    def gone():
        airflow.parse()
        return airflow.api("GET", f"/api/v2/dags/{scene.name}_1")["is_stale"]

    until(gone, "the DAG to go", pause=3)
    scene.release()
    scene.fails("the workflow's file was deleted")
    airflow.add(scene.name, scene.document())
    airflow.wait_for_dag(f"{scene.name}_1")
    airflow.operate(*scene.run, "retry")
    scene.ends_right()
