import shutil
from pathlib import Path

import pytest

from powerdag_airflow.core.engine import killing
from powerdag_airflow.internals import worker
from powerdag_airflow.operators import child_run, inline_child, run_client
from tests.runs.simulation import SimulatedAirflow
from tests.runs.ways import way  # noqa: F401


@pytest.fixture
def airflow(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "send", lambda instance, request, patiently=True: instance.send(request, patiently))
    monkeypatch.setattr(worker, "has_scheduler", lambda: True)
    monkeypatch.setattr(child_run, "MOST_WATCH", 0)
    monkeypatch.setattr(inline_child, "LIVE_SECONDS", 600)
    # These would reach the whole test process.
    monkeypatch.setattr(killing, "all_children", set)
    monkeypatch.setattr(run_client, "mask_secret", lambda secret: None)
    (tmp_path / "dags").mkdir()
    shutil.copy(Path(__file__).parents[1] / "sample_jobs.py", tmp_path / "dags")
    simulation = SimulatedAirflow(tmp_path / "dags")
    yield simulation
    for left in simulation.workers.copy():
        simulation.kill(left)
