"""A workflow in a subfolder runs and checks as it does on Airflow."""

import shutil

import pytest

import powerdag_airflow
from powerdag_airflow import BadInput, cli
from tests.builders import JOBS, graph, job, nested


@pytest.fixture
def deploy(folder, monkeypatch):
    def deploy(name):
        folder.write(f"{name}/jobs.json", JOBS)
        folder.write(f"{name}/shared/child.json", graph([job(1)]) | {"id": 5})
        folder.write(f"{name}/销售/daily.json", graph([job(1), nested(2, 5)]))
        shutil.move(folder.path / "sample_jobs.py", folder.path / name)
        monkeypatch.chdir(folder.path)
        return folder.path / name

    return deploy


@pytest.mark.parametrize(
    ("standing_in", "typed"), [(".", "dags/销售"), ("dags", "销售"), ("dags/销售", "."), ("dags/shared", "../销售")]
)
def test_it_finds_what_the_dags_folder_holds_from_wherever_it_is_named(deploy, monkeypatch, standing_in, typed):
    dags = deploy("dags")
    monkeypatch.chdir(standing_in)
    for path in (f"{typed}/daily.json", str(dags / "销售/daily.json")):
        assert (powerdag_airflow.run(path).status, cli.main(["check", path])) == ("SUCCEED", 0)


def test_a_folder_of_another_name_counts_if_it_is_airflows_and_not_everyones(deploy, monkeypatch):
    top = deploy("flows")
    with pytest.raises(BadInput, match="no job with id 1"):
        powerdag_airflow.load("flows/销售/daily.json")
    monkeypatch.setenv("AIRFLOW__CORE__DAGS_FOLDER", str(top))
    assert powerdag_airflow.load("flows/销售/daily.json").size == 3
    top.chmod(0o777)
    with pytest.raises(BadInput, match="no job with id 1"):
        powerdag_airflow.load("flows/销售/daily.json")


def test_a_folder_that_is_enough_in_itself_is_not_held_against_its_neighbours(deploy, folder):
    deploy("dags")
    folder.write("dags/own/jobs.json", [{"id": 1, "processorInfo": "builtins:repr"}])
    plan = powerdag_airflow.load(folder.write("dags/own/w.json", graph([job(1)])))
    assert plan.steps[1].job.processor_info == "builtins:repr"
