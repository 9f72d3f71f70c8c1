import subprocess
import sys

import pytest

from powerdag_airflow.core import processors
from powerdag_airflow.core.errors import BadInput, JobFailed
from tests.processors.support import CLEANUP, HTTP, SHELL, Attempt

OPERATOR = "airflow.providers.standard.operators.bash.BashOperator"


def test_a_java_class_with_no_place_lists_the_ways_to_run_it():
    with pytest.raises(BadInput, match=r'com\.acme\.Bill.*"workers".*"server".*module:function.*powerdag\.processors'):
        Attempt("com.acme.Bill").check()


@pytest.mark.parametrize("typed", ["HttpProcessor", HTTP[:-1]])
def test_a_near_miss_of_an_official_class_is_named(typed):
    with pytest.raises(BadInput, match=f"did you mean {HTTP}"):
        Attempt(typed).check()


@pytest.mark.parametrize("place", ["workers", "server"])
def test_a_remote_job_never_runs_here(place, tmp_path, mocker):
    remote = mocker.patch("powerdag_airflow.core.processors.remote.run_blocking", return_value="there")
    attempt = Attempt(
        SHELL, f"touch {tmp_path}/ran", runOn=place, appName="shop", executeType="BROADCAST", designatedWorkers="w1"
    )
    assert (processors.place(attempt.job), attempt.run()) == (place, "there")
    remote.assert_called_once_with(attempt.job, attempt.ctx)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("fields", [{"executeType": "BROADCAST"}, {"designatedWorkers": "tag-a"}])
@pytest.mark.parametrize("info", [SHELL, CLEANUP, "json:dumps"])
@pytest.mark.parametrize("place", [None, "airflow"])
def test_a_job_tied_to_workers_is_refused_natively(info, fields, place):
    attempt = Attempt(info, "true", runOn=place, **fields)
    with pytest.raises(BadInput, match="runOn"):
        attempt.check()
    with pytest.raises(BadInput, match="runOn"):
        processors.load(attempt.job, ())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (Attempt("json:dumps", runOn="workers"), "is Python"),
        (Attempt(OPERATOR, processorType="OPERATOR", runOn="server"), "is Python"),
        (Attempt(HTTP, runOn="workers", interpolate=True), "only for jobs that run on Airflow"),
        (Attempt("com.acme.Bill", runOn="workers"), "appName"),
        (Attempt("BashOperator", processorType="OPERATOR"), "full path"),
        (Attempt("no_such_package.Thing", processorType="OPERATOR"), "no module"),
        (Attempt(OPERATOR, "[1]", processorType="OPERATOR"), "JSON object"),
        (Attempt(OPERATOR, {"task_id": "x"}, processorType="OPERATOR"), "task_id"),
        (Attempt(OPERATOR, processorType="OPERATOR", interpolate=True), "not for Airflow operators"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(BadInput, match=message):
        attempt.check()


def test_warnings():
    assert "runOn" in Attempt(SHELL, "true", appId=1).check()[0]
    assert Attempt(SHELL, "true", appId=1, runOn="airflow").check() == []
    assert "runs once" in Attempt("json:dumps", executeType="MAP_REDUCE").check()[0]
    assert "provider" in Attempt("airflow.providers.nothing.operators.x.X", processorType="OPERATOR").check()[0]


def test_an_operator_is_only_for_a_task():
    attempt = Attempt(OPERATOR, {"bash_command": "date", "params": {"rate": 1.5}}, processorType="OPERATOR")
    assert attempt.check() == []
    with pytest.raises(JobFailed, match="task of its own"):
        attempt.run()
    kind, arguments = processors.operators.load(attempt.job, attempt.params, (), str)
    assert (kind.__name__, arguments) == ("BashOperator", {"bash_command": "date", "params": {"rate": 1.5}})
    assert type(arguments["params"]["rate"]) is float


def test_checking_imports_nothing_heavy():
    program = f"""
import sys
from tests.processors.support import *
Attempt(SHELL, "true").check()
Attempt(PYTHON, "pass").check()
Attempt(HTTP, {{"url": "127.0.0.1"}}).check()
Attempt(SQL, {{"sql": "select 1"}}).check()
Attempt(DYNAMIC_SQL, {{"sql": "select 1", "jdbcUrl": "jdbc:mysql://127.0.0.1/x"}}).check()
Attempt(CLEANUP, []).check()
Attempt({OPERATOR!r}, {{"bash_command": "date"}}, processorType="OPERATOR").check()
print(sorted(sys.modules.keys() & {{"airflow", "httpx", "psutil", "jmespath", "sqlalchemy"}}))
"""
    root = __file__.rpartition("tests")[0]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True) == "[]\n"
