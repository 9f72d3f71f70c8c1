import os
import shutil
from pathlib import Path

import pytest

from tests.airflow_stack import Airflow
from tests.shared import CONFORMANCE


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    with Airflow(tmp_path_factory.mktemp("airflow"), {"PYTHONPATH": str(CONFORMANCE)}) as airflow:
        shutil.copy(Path(__file__).parents[1] / "sample_jobs.py", airflow.dags)
        yield airflow


@pytest.fixture
def airflow(stack):
    """Each test's files go when it ends, so that no parse has to read them all."""
    before = set(os.listdir(stack.dags))
    yield stack
    for path in stack.dags.iterdir():
        if path.name not in before:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
