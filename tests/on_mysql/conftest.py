"""An Airflow that differs from the usual one: on MySQL, with `clear_on_success`, and with a second bundle in git."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from powerdag_airflow.cli.init import FILES
from tests.airflow_stack import Airflow
from tests.mysql import MySQL

SAMPLE_JOBS = Path(__file__).parents[1] / "sample_jobs.py"


class Repository:
    def __init__(self, path):
        self.path = path
        self._git("init", "--initial-branch=main")
        self.commit(FILES | {"sample_jobs.py": SAMPLE_JOBS.read_text()})

    def commit(self, files):
        for name, content in files.items():
            (self.path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        self._git("add", ".")
        self._git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Change")
        return self._git("rev-parse", "HEAD").strip()

    def _git(self, *args):
        return subprocess.run(["git", *args], cwd=self.path, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="package")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="package")
def airflow(tmp_path_factory, repository):
    home = tmp_path_factory.mktemp("airflow")
    git = {"repo_url": str(repository.path), "tracking_ref": "main", "refresh_interval": 2}
    bundles = [
        {"name": "dags-folder", "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle", "kwargs": {}},
        {"name": "git", "classpath": "airflow.providers.git.bundles.git.GitDagBundle", "kwargs": git},
    ]
    env = {
        "AIRFLOW__STATE_STORE__CLEAR_ON_SUCCESS": "True",
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(bundles),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(home / "bundles"),
        "AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "1",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "5",
    }
    with MySQL() as database, Airflow(home, env, database=database) as found:
        shutil.copy(SAMPLE_JOBS, found.dags)
        yield found
