import json

import pytest

from powerdag_airflow import cli
from powerdag_airflow.powerjob import remote
from powerdag_airflow.powerjob.client import client_for, connect
from tests.powerjob.app import App
from tests.powerjob.fake_server import FakePowerJob


@pytest.fixture
def server(request, monkeypatch):
    """The server of the connection powerjob_default. Parametrize it indirectly for another version."""
    with FakePowerJob(getattr(request, "param", "5.1.1")) as fake:
        monkeypatch.setenv("AIRFLOW_CONN_POWERJOB_DEFAULT", fake.uri())
        yield fake
    client_for.cache_clear()
    remote._polling_client.cache_clear()


@pytest.fixture
def app(server):
    return App(connect("powerjob_default"))


@pytest.fixture
def powerdag(capsys):
    """Runs a command, checks its exit status, and returns all that it printed."""

    def run(*args, status=0):
        found = cli.main([str(arg) for arg in args])
        printed = "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run


class Folder:
    """The files of an import, by kind and id."""

    def __init__(self, root):
        self.root = root

    def __str__(self):
        return str(self.root)

    def path(self, name):
        (path,) = self.root.rglob(f"*_{name}.json")
        return path

    def read(self, name):
        return json.loads(self.path(name).read_text("utf-8"))

    def edit(self, name, **changes):
        self.path(name).write_text(json.dumps(self.read(name) | changes))

    def write(self, name, document):
        self.root.mkdir(exist_ok=True)
        (self.root / name).write_text(json.dumps(document))
        return self.root / name

    def contents(self):
        return {path.name: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "dags")
