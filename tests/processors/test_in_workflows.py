"""Official processors through `powerdag run`, in a process that has not imported Airflow."""

import json
import os
import subprocess
import sys

import pytest

from tests.postgres import Postgres
from tests.processors.support import DYNAMIC_SQL, HTTP, INJECT, SHELL, SQL, eventually
from tests.processors.test_scripts import gone, pids_in


def job(info, params, **fields):
    return {"processorInfo": info, "jobParams": params, **fields}


@pytest.fixture
def run(tmp_path):
    """Steps are jobs or decision scripts, numbered from 1. Gives the report, and all that was printed."""

    def run(steps, edges=(), context=None, **env):
        nodes = [
            {"nodeId": n, "jobId": n} if isinstance(step, dict) else {"nodeId": n, "nodeType": 2, "nodeParams": step}
            for n, step in enumerate(steps, 1)
        ]
        jobs = [{"id": n, **step} for n, step in enumerate(steps, 1) if isinstance(step, dict)]
        edges = [dict(zip(("from", "to", "property"), edge, strict=False)) for edge in edges]
        (path := tmp_path / "flow.json").write_text(json.dumps({"nodes": nodes, "edges": edges, "jobs": jobs}))
        command = [sys.executable, "-m", "powerdag_airflow", "run", path, "--json"]
        command += ["--init-params", json.dumps(context)] if context else []
        env = {**os.environ, "AIRFLOW_HOME": tmp_path / "home", **env}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert done.stdout, done.stderr
        return json.loads(done.stdout), done.stdout + done.stderr

    return run


def test_a_script_reads_and_appends_and_a_decision_reads(run):
    script = r"""echo "$CTX_day|$PATH"; powerdag_append n 3; powerdag_append dir 'D:\data\x'"""
    decision = r'context.n.toInteger() == 3 && context.dir == "D:\\data\\x"'
    steps = [job(SHELL, script), decision, job(SHELL, 'printf %s "$CTX_dir"'), job(SHELL, "false")]
    report, _ = run(steps, [(1, 2), (2, 3, "true"), (2, 4, "false")], {"day": "a b;c", "PATH": "x"})
    assert report["nodes"]["1"]["result"] == f"[INPUT]: a b;c|{os.environ['PATH']}\n;[ERROR]: "
    assert report["nodes"]["3"]["result"] == "[INPUT]: D:\\data\\x\n;[ERROR]: "
    assert report["status"] == "SUCCEED"


def test_a_token_goes_from_one_http_job_to_the_next(run, serve):
    server = serve(lambda _: (200, {"token": "t0ken"}))
    call = {"url": server.url, "headers": {"Authorization": "Bearer ${token}"}}
    login = job(HTTP, {"url": server.url, "append": {"token": "body.token"}})
    report, _ = run([login, job(HTTP, call, interpolate=True), job(HTTP, call)], [(1, 2), (2, 3)])
    assert report["status"] == "SUCCEED"
    assert [seen.headers["Authorization"] for seen in server.seen] == [None, "Bearer t0ken", "Bearer ${token}"]


def test_a_time_limit_ends_a_scripts_children(run, tmp_path):
    report, _ = run([job(SHELL, f"(sleep 600 & echo $! > {tmp_path}/pids); sleep 600", instanceTimeLimit=1500)])
    assert report["status"] == "FAILED"
    assert gone(*pids_in(tmp_path / "pids", 1))


def test_a_time_limit_ends_a_statement_on_the_server(run):
    with Postgres() as db:
        report, _ = run(
            [job(SQL, {"sql": "select pg_sleep(100)"}, instanceTimeLimit=2000)], AIRFLOW_CONN_DEFAULT=db.uri
        )
        assert "timeout" in report["nodes"]["1"]["result"]
        eventually(lambda: not db.query("select 1 from pg_stat_activity where wait_event = 'PgSleep'"))


def test_sql_jobs_start_side_by_side_and_leak_no_password(run):
    with Postgres() as db:
        db.query("create table t (v text)")
        insert = {"sql": f"insert into t values (${{v}}); select '{db.password}'", "showResult": True}
        jdbc = {"jdbcUrl": f"jdbc:postgresql://{db.host}:{db.port}/postgres", "user": db.user, "password": db.password}
        steps = [job(SQL, insert, interpolate=True), job(DYNAMIC_SQL, insert | jdbc, interpolate=True)] * 4
        env = {"AIRFLOW_CONN_DEFAULT": db.uri, "POWERDAG_ENABLE_DYNAMIC_SQL": "true"}
        report, printed = run([job(INJECT, {"v": "it's"}), *steps], [(1, n) for n in range(2, 10)], **env)
        assert report["status"] == "SUCCEED", report
        assert db.query("select v from t") == [("it's",)] * 8
    assert printed.count("[Row-0] ***") == 8
    assert db.password not in printed
