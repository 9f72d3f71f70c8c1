import os
import shutil
import socketserver
import threading
from pathlib import Path

import pytest

from tests.airflow_stack import Airflow
from tests.conformance import CONFORMANCE


class Statsd(socketserver.DatagramRequestHandler):
    names = set()

    def handle(self):
        self.names.update(line.decode().partition(":")[0] for line in self.rfile)


@pytest.fixture
def statsd():
    """The names of the metrics that arrive from now on."""
    Statsd.names.clear()
    return Statsd.names


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    server = socketserver.UDPServer(("127.0.0.1", 0), Statsd)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    metrics = {"ON": "True", "HOST": "127.0.0.1", "PORT": str(server.server_address[1])}
    env = {f"AIRFLOW__METRICS__STATSD_{name}": value for name, value in metrics.items()}
    env |= {"AIRFLOW__METRICS__LEGACY_NAMES_ON": "False", "PYTHONPATH": str(CONFORMANCE)}
    with Airflow(tmp_path_factory.mktemp("airflow"), env) as airflow:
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
