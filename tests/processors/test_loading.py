"""What loading a workflow does for its jobs: code from files, the time zone, and warnings about likely slips."""

import json
import os

import pytest

from powerdag_airflow import load, run
from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob import portability
from tests import builders
from tests.processors.support import HTTP, INJECT, PYTHON, SHELL, SQL, Attempt


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def one_job(folder, info, params, job=None, **fields):
    jobs = [{"id": 1, "processorInfo": info, **(job or {})}]
    return write(
        folder / "flow.json", {"jobs": jobs, "nodes": [{"nodeId": 1, "jobId": 1, "nodeParams": params}], **fields}
    )


def warnings_of(path):
    checked = Catalog(path.parent).check([path])
    assert checked.faults == []
    return [warning.message for warning in checked.warnings]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_runs_from_its_file_and_an_edit_is_seen(tmp_path, encoding):
    path = one_job(tmp_path, SHELL, {"file": "scripts/say.sh"}, {"interpolate": True})
    for word in ("一", "二"):
        write(tmp_path / "scripts/say.sh", f"true\r\necho {word} ${{day}}\r\n".encode(encoding))
        assert run(path, init_params={"day": "mon"}).result == f"[INPUT]: {word} mon\n;[ERROR]: "


def test_a_statement_comes_from_its_file_and_its_password_is_known(tmp_path):
    write(tmp_path / "user.sql", "alter user app\n  password 'hunter22'")
    step = load(one_job(tmp_path, SQL, {"file": "user.sql", "timeout": 5})).steps[1]
    assert json.loads(step.params) == {"timeout": 5, "sql": "alter user app\n  password 'hunter22'"}
    assert "hunter22" in step.secrets()


def test_a_path_starts_beside_the_file_that_names_it(tmp_path):
    write(tmp_path / "shared/jobs.json", {"jobs": [{"id": 1, "processorInfo": SHELL, "jobParams": {"file": "a.sh"}}]})
    nodes = [{"nodeId": 1, "jobId": 1}, {"nodeId": 2, "jobId": 1, "nodeParams": {"file": "a.sh"}}]
    for name in ("shared", "team"):
        write(tmp_path / name / "a.sh", f"echo {name}")
    plan = Catalog(tmp_path).pick(write(tmp_path / "team/flow.json", {"nodes": nodes}))
    assert [step.params for step in plan.steps.values()] == ["echo shared", "echo team"]


@pytest.mark.parametrize(
    ("info", "params", "message"),
    [
        (SHELL, {"file": "../outside.sh"}, "lies outside"),
        (SHELL, {"file": "link.sh"}, "lies outside"),
        (SHELL, {"file": "missing.sh"}, "there is no file"),
        (SHELL, {"file": "pipe"}, "there is no file"),
        (SHELL, {"file": "gbk.sh"}, "line 1 is not UTF-8"),
        (SHELL, {"file": 3}, "should be a path"),
        (SHELL, {"file": "a.sh", "args": 1}, 'not "args"'),
        (PYTHON, {"file": "broken.py"}, "line 2 of the Python script"),
        (SQL, {"file": "a.sql", "sql": "select 1"}, "keep one"),
    ],
)
def test_a_file_that_cannot_be_used_is_a_load_error(tmp_path, info, params, message):
    dags = write(tmp_path / "dags/gbk.sh", "echo 订单".encode("gbk")).parent
    (dags / "link.sh").symlink_to(write(tmp_path / "outside.sh", "true"))
    write(dags / "broken.py", "pass\nif")
    os.mkfifo(dags / "pipe")
    with pytest.raises(BadInput, match=message):
        load(one_job(dags, info, params))


def test_a_python_script_that_airflow_would_import_gets_a_warning(tmp_path):
    write(tmp_path / "load.py", "# For our Airflow DAG.\nprint(1)")
    assert ".airflowignore" in warnings_of(one_job(tmp_path, PYTHON, {"file": "load.py"}))[0]


@pytest.mark.parametrize(
    ("info", "params", "name"),
    [
        (SHELL, {"file": "a.sh"}, "file"),
        (SQL, {"sql": "select 1", "append": {"n": "rowCount"}}, "append"),
        (HTTP, {"url": "127.0.0.1", "okCodes": 201}, "okCodes"),
    ],
)
def test_export_refuses_the_parameters_that_powerjob_lacks(tmp_path, info, params, name):
    write(tmp_path / "a.sh", "true")
    plan = load(one_job(tmp_path, info, params, {"jobParams": params}))
    fault = f'PowerJob\'s processor has no parameter "{name}"'
    assert list(portability.job_faults(plan.steps[1].job)) == [fault]
    assert list(portability.workflow_faults(plan, clock=None)) == [f"node 1: {fault}"]


@pytest.mark.parametrize(("info", "script"), [(SHELL, "date +%z"), (PYTHON, "import time; print(time.strftime('%z'))")])
def test_a_shared_script_sees_each_workflows_zone(tmp_path, info, script):
    zones = {"Asia/Shanghai": "+0800", "Asia/Kolkata": "+0530"}
    workflows = [{"id": n, "timezone": zone, "nodes": [{"nodeId": 1, "jobId": 1}]} for n, zone in enumerate(zones)]
    path = write(
        tmp_path / "a.json", {"workflows": workflows, "jobs": [{"id": 1, "processorInfo": info, "jobParams": script}]}
    )
    results = [run(plan).result for plan in Catalog(tmp_path).check([path]).plans]
    assert results == [f"[INPUT]: {offset}\n;[ERROR]: " for offset in zones.values()]


def test_a_jobs_own_zone_wins_and_an_unknown_one_is_refused(tmp_path):
    assert "+0000" in run(one_job(tmp_path, SHELL, "date +%z", {"timezone": "UTC"}, timezone="Asia/Shanghai")).result
    with pytest.raises(BadInput, match="Asia/Shanghai"):
        load(one_job(tmp_path, SHELL, "date", timezone="Asia/Shangai"))


@pytest.mark.parametrize(
    "line", ['if [[ -n "$a" ]]; then :; fi', "source ./env", "a=(1 2)", "set -euo pipefail", "cat <<< x"]
)
def test_bash_syntax_needs_a_first_line_that_says_so(line):
    assert "#!/bin/bash" in Attempt(SHELL, f"true\n{line}").check()[0]
    assert Attempt(SHELL, f"#!/usr/bin/env bash\n{line}").check() == []


def test_what_only_looks_like_bash_gets_no_warning():
    assert Attempt(SHELL, "echo '[[ a ]]' $((1 + 2)) source x | tr [[:lower:]] x # <<<\na=$(date)").check() == []


@pytest.mark.parametrize(("info", "params"), [(SQL, {"sql": "select '${day}'"}), (HTTP, {"url": "127.0.0.1/${day}"})])
def test_a_placeholder_that_nothing_fills_gets_a_warning(info, params):
    assert '${day} in "' in Attempt(info, params).check()[0]
    assert Attempt(info, params, interpolate=True).check() == []


def test_fields_that_powerjob_ignores_get_a_warning(tmp_path):
    nodes = [builders.job(1, a=1), builders.nested(2, 2, nodeParams={"region": "eu"})]
    graphs = builders.graph(nodes, [(1, 2, "true")]), builders.graph([builders.job(1, a=1)])
    path = write(tmp_path / "a.json", builders.bundle(*graphs, jobs=[{"id": 1, "processorInfo": INJECT}]))
    edge, nested = warnings_of(path)
    assert "node 1 is not a decision" in edge
    assert "does not reach the child" in nested
