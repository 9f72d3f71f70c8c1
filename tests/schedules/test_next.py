import json
import subprocess
import sys

import pytest

from powerdag_airflow.cli import main
from tests.schedules.helpers import workflow_file


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments, **fields):
        path = tmp_path / "nightly.json"
        path.write_text(json.dumps(workflow_file(**fields)))
        status = main(["next", str(path), *arguments])
        printed = capsys.readouterr()
        return status, printed.out.split(), printed.err

    return run


@pytest.mark.parametrize("after", ["2030-01-01T01:00:00Z", "2030-01-01 09:00", "2030-01-02", "2030-01-01T09:00+08:00"])
def test_prints_times_in_the_workflows_zone(run, after):
    assert run("--after", after, "--count", "2") == (0, ["2030-01-02T09:00:00+08:00", "2030-01-03T09:00:00+08:00"], "")


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"enable": False}, "is disabled"),
        ({"timeExpressionType": "API"}, "has no schedule"),
        ({"timeExpression": "0 0 12 1 1 ? 2020"}, "no later fire time"),
    ],
)
def test_says_why_there_are_none(run, fields, note):
    status, found, errors = run(**fields)
    assert (status, found) == (0, [])
    assert note in errors


def test_previews_a_disabled_workflow_if_asked(run):
    assert len(run("--if-enabled", enable=False)[1]) == 5


@pytest.mark.parametrize(("after", "count"), [("0001-01-01T00:00:00+14:00", 5), ("9999-12-31T23:59:59-12:00", 0)])
def test_far_times(run, after, count):
    status, found, _ = run("--after", after)
    assert (status, len(found)) == (0, count)


@pytest.mark.parametrize("arguments", [("--after", "tomorrow"), ("--after", "20300101"), ("--count", "0")])
def test_bad_arguments(run, arguments):
    status, found, errors = run(*arguments)
    assert (status, found) == (2, [])
    assert arguments[0] in errors


def test_airflow_is_not_imported():
    code = "import sys, powerdag_airflow.cli.next, powerdag_airflow.core.alarms; sys.exit('airflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
