import json

import pytest
from airflow import settings
from airflow.dag_processing.dagbag import DagBag

from powerdag_airflow.cli.init import FILES
from powerdag_airflow.core.model import forms
from powerdag_airflow.internals import admission, bundles
from tests.airflow_stack import HAS_IMPORTERS, IMPORTER, IMPORTER_SETTING


class Bundle:
    """A folder of files, parsed as Airflow parses them, with no service running."""

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), encoding="utf-8")
        return path

    def add_loader(self):
        for name, text in FILES.items():
            self.write(name, text)

    def parse(self, name=""):
        return DagBag(dag_folder=self.path / name, bundle_path=self.path, bundle_name="dags-folder")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.setattr(admission, "database", admission.Database())
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/sample_jobs.py").write_text("def act(ctx): ...")
    yield Bundle(tmp_path / "dags")
    bundles._bundles.cache_clear()


@pytest.fixture
def configure(monkeypatch):
    """Sets one of Airflow's settings, by its environment variable."""
    if not HAS_IMPORTERS:
        pytest.skip("Airflow 3.3 has no importers")
    from airflow.dag_processing.bundles import manager
    from airflow.sdk.importers import reset_importer_registry

    def forget():
        reset_importer_registry()
        bundles._bundles.cache_clear()
        manager._load_bundle_config_snapshot.cache_clear()

    def set_value(name, value):
        monkeypatch.setenv(name, value if isinstance(value, str) else json.dumps(value))
        forget()

    yield set_value
    forget()


@pytest.fixture
def importer(configure):
    configure(IMPORTER_SETTING, IMPORTER[IMPORTER_SETTING])


@pytest.fixture
def policy():
    """Registers a class of cluster policies."""
    manager, added = settings.get_policy_plugin_manager(), []
    yield lambda policies: added.append(manager.register(policies))
    for name in added:
        manager.unregister(name=name)


@pytest.fixture
def reads(monkeypatch):
    """The names of the workflow files that are read."""
    names, read = set(), forms.read_bytes
    monkeypatch.setattr(forms, "read_bytes", lambda path: names.add(path.name) or read(path))
    return names
