import time
from types import SimpleNamespace

import pytest

from powerdag_airflow.powerjob.openapi import logins
from tests.openapi.fake_airflow import FakeAirflow
from tests.openapi.gateways import Client, gateway
from tests.openapi.shop import JOBS_MODULE, job_file
from tests.runs.conftest import airflow  # noqa: F401


@pytest.fixture
def fake(airflow):  # noqa: F811
    """Job 7 is the shop's, and job 8 the bank's."""
    (airflow.folder / "shop_jobs.py").write_text(JOBS_MODULE)
    airflow.add("seven", job_file(7))
    airflow.add("eight", job_file(8, "bank"))
    return FakeAirflow(airflow)


@pytest.fixture
def shop(fake):
    return Client(gateway(fake)).log_in()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time())
    monkeypatch.setattr(logins, "time", SimpleNamespace(time=lambda: clock.now, monotonic=lambda: clock.now))
    return clock
