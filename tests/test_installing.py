"""Installed outside the checkout, the package runs a workflow and serves its web app."""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.airflow_stack import Airflow
from tests.conformance import CONFORMANCE
from tests.on_airflow.test_conformance import NAMED, faults_of
from tests.production.cluster import ROOT

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


def uv(*args):
    subprocess.run([shutil.which("uv", path=Path(sys.executable).parent) or "uv", "--quiet", *args], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_named_workflows(tmp_path, source):
    requirement, python = f"powerdag-airflow @ git+{ROOT.as_uri()}", tmp_path / "venv/bin/python"
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, ROOT)  # By way of the sdist.
        [requirement] = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv(
        "pip",
        "install",
        "--compile-bytecode",
        "-p",
        python,
        requirement,
        f"apache-airflow=={version('apache-airflow')}",
    )
    with Airflow(tmp_path / "airflow", {"PYTHONPATH": str(CONFORMANCE)}, python=python) as airflow:
        assert "powerdag-airflow" in airflow.cli("providers", "list", "--output", "plain").stdout
        assert "<script" in airflow.http.get("/powerdag/").text
        assert faults_of(airflow, NAMED, tmp_path, "named") == {}
