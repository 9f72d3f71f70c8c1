import json
import os
import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.processors.databases.binding import bind
from tests.postgres import Postgres
from tests.processors.support import DYNAMIC_SQL, SQL, Attempt, awkward_values, eventually

SLEEPING = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"


@pytest.fixture(scope="module")
def server():
    with Postgres() as server:
        yield server


@pytest.fixture
def db(server, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DEFAULT", server.uri)
    server.query("drop table if exists t; create table t (n int, v text)")
    return server


def jdbc(db, query="", **fields):
    url = f"jdbc:postgresql://{db.host}:{db.port}/{db.database}{query}"
    return {"jdbcUrl": url, "user": db.user, "password": db.password, **fields}


def test_statements_commit_and_rows_reach_the_log(db, log):
    sql = "insert into t values (1, '5% ${x} {{ x }}'), (2, null); select * from t order by n;"
    result = Attempt(SQL, {"sql": sql, "showResult": True}, {"x": "1"}).run()
    assert re.fullmatch(r"execute successfully, used time: \d+ millisecond", result)
    assert db.query("select * from t order by n") == [(1, "5% ${x} {{ x }}"), (2, None)]
    assert [line.partition("] ")[2] for line in log[-5:-2]] == [
        "[Columns] n|v",
        "[Row-0] 1|5% ${x} {{ x }}",
        "[Row-1] 2|-",
    ]


def test_the_log_has_the_statement_with_its_values_and_the_row_counts(db, log):
    sql = "insert into t values (1, ${day}), (2, 'by ${token}');\nselect * from t where v like '%' limit ${n}"
    Attempt(SQL, {"sql": sql}, {"day": "o'clock", "token": "it's", "n": "1"}, interpolate=True).run()
    assert log == [
        "Running the SQL:",
        "    insert into t values (1, 'o''clock'), (2, 'by ***');",
        "    select * from t where v like '%' limit 1",
        "Rows selected or changed: 2, 1",
        "Committed",
    ]


def test_an_error_rolls_everything_back(db):
    with pytest.raises(JobFailed, match="division by zero"):
        Attempt(SQL, {"sql": "insert into t values (1); select 1/0"}).run()
    assert db.query("select * from t") == []


def test_the_timeout_ends_the_statement_on_the_server(db):
    with pytest.raises(JobFailed, match="timed out"):
        Attempt(SQL, {"sql": "insert into t values (1); select pg_sleep(100)", "timeout": 0.5}).run()
    assert db.query("select * from t") == db.query(SLEEPING) == []


@pytest.mark.parametrize("how", ["cancel", "restart"])
def test_an_interrupted_job_commits_nothing(db, how):
    attempt = Attempt(SQL, {"sql": "insert into t values (1); select pg_sleep(100)"})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(attempt.run)
        eventually(lambda: db.query(SLEEPING))
        attempt.ctx.cancel() if how == "cancel" else db.restart()
        assert isinstance(running.exception(30), JobFailed)
    assert db.query("select * from t") == db.query(SLEEPING) == []


def test_a_value_stays_a_value(db):
    values = ["'); drop table t; --", *awkward_values(60, seed=5)]
    context = {f"k{index}": value for index, value in enumerate(values)} | {"day": "2024-02-29", "n": "2"}
    sql = "".join(
        f"insert /* it's ${{no}} */ into t values ({n}, ${{k{n}}} || $$'%$$ || 'it''s {{{{ k{n} }}}}%'); -- it's\n"
        for n in range(len(values))
    )
    sql += "insert into t select -${n}::int, (date '${day}' + interval '${n} days')::date limit ${n}"
    Attempt(SQL, {"sql": sql}, context, interpolate=True).run()
    expected = [(-2, "2024-03-02"), *((n, f"{value}'%it's {value}%") for n, value in enumerate(values))]
    assert db.query("select * from t order by n") == expected


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "select * from t_${x}"),
        ("postgres", 'select "${x}" from t'),
        ("postgres", "do $a$ begin perform ${x}; end $a$"),
        ("postgres", r"select E'\'', ${x}, ''"),
        ("postgres", r"select E'\n${x}'"),
        ("postgres", "select /* /* */ ${x} */ 1"),
        ("postgres", "select '${x}"),
        ("mysql", "select `${x}`"),
        ("mysql", r'select "a\" ${x} "'),
    ],
)
def test_a_value_is_refused_where_it_could_become_sql(dialect, sql):
    with pytest.raises(JobFailed, match=r"\$\{x\}"):
        bind(sql, {"x": "1"}, dialect, "%s")


def test_mysql_gets_a_number_only_where_it_needs_one():
    sql, values = bind("select 1 # it's\nfrom t where v = ${n} limit ${n}, ${n}", {"n": "0"}, "mysql", "%s")
    assert (sql.split()[-8:], values) == (["where", "v", "=", "%s", "limit", "%s", ",", "%s"], ["0", 0, 0])


def test_another_database_through_its_own_hook(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LITE", json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "a.db")}))
    params = {"dataSourceName": "lite", "sql": "create table t as select ${v}, '%'"}
    Attempt(SQL, params, {"v": "it's"}, interpolate=True).run()
    with closing(sqlite3.connect(tmp_path / "a.db")) as session:
        assert session.execute("select * from t").fetchall() == [("it's", "%")]


def test_a_missing_connection_or_provider_is_named(monkeypatch):
    with pytest.raises(JobFailed, match='no Airflow connection "nowhere"'):
        Attempt(SQL, {"dataSourceName": "nowhere", "sql": "select 1"}).run()
    monkeypatch.setenv("AIRFLOW_CONN_ODD", "odd://127.0.0.1")
    with pytest.raises(JobFailed, match="provider for odd"):
        Attempt(SQL, {"dataSourceName": "odd", "sql": "select 1"}).run()


def test_the_connections_password_stays_out_of_errors_and_logs(db, log):
    Attempt(SQL, {"sql": f"select '{db.password}'", "showResult": True}).run()
    assert log[-3].endswith("] ***")
    assert db.password not in str(log)
    with pytest.raises(JobFailed, match=r'integer: "\*\*\*"') as failure:
        Attempt(SQL, {"sql": f"select '{db.password}'::int"}).run()
    assert db.password not in str(failure.value)


@pytest.mark.slow
def test_outside_airflow_a_connection_comes_from_its_database(db, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    program = """
from tests.processors.support import *
Attempt(SQL, {"dataSourceName": "shop", "sql": "insert into t values (7)"}).run()
"""
    for args in (
        ["-m", "airflow", "db", "migrate"],
        ["-m", "airflow", "connections", "add", "shop", "--conn-uri", db.uri],
        ["-c", program],
    ):
        root = __file__.rpartition("tests")[0]
        subprocess.run([sys.executable, *args], env={**env, "AIRFLOW_HOME": tmp_path}, cwd=root, check=True)
    assert db.query("select n from t") == [(7,)]


def test_dynamic_sql_is_off_until_enabled(db, monkeypatch):
    db.query("create schema other; create table other.t (n int)")
    attempt = Attempt(DYNAMIC_SQL, jdbc(db, "?currentSchema=other&ssl=false", sql="insert into t values (1)"))
    assert "POWERDAG_ENABLE_DYNAMIC_SQL" in attempt.check()[0]
    with pytest.raises(JobFailed, match="not enabled"):
        attempt.run()
    monkeypatch.setenv("POWERDAG_ENABLE_DYNAMIC_SQL", "true")
    assert attempt.check() == []
    attempt.run()
    assert (db.query("select * from other.t"), db.query("select * from t")) == ([(1,)], [])


def test_dynamic_sql_never_drops_a_demand_for_tls(db, monkeypatch):
    monkeypatch.setenv("POWERDAG_ENABLE_DYNAMIC_SQL", "true")
    with pytest.raises(JobFailed, match="SSL"):
        Attempt(DYNAMIC_SQL, jdbc(db, "?sslmode=require", sql="select 1")).run()
    with pytest.raises(BadInput, match="sslfactory"):
        Attempt(DYNAMIC_SQL, jdbc(db, "?sslfactory=a.B", sql="select 1")).check()


@pytest.mark.parametrize(
    ("info", "params", "message"),
    [
        (SQL, "select 1", "not JSON"),
        (SQL, {"sql": ""}, '"sql": field required'),
        (DYNAMIC_SQL, {"sql": "select 1"}, '"jdbcUrl": field required'),
        (DYNAMIC_SQL, {"sql": "select 1", "jdbcUrl": "jdbc:h2:mem:a"}, "Airflow connection"),
        (DYNAMIC_SQL, {"sql": "select 1", "jdbcUrl": "jdbc:mysql://127.0.0.1:1,127.0.0.1:2/a"}, "one host"),
    ],
)
def test_load_errors(info, params, message):
    with pytest.raises(BadInput, match=message):
        Attempt(info, params).check()


def test_the_session_is_in_the_jobs_time_zone(db):
    params = {"sql": "select (timestamptz '2030-01-02 02:00+08')::date as day", "append": {"day": "rows[0].day"}}
    for zone, day in [("Asia/Shanghai", "2030-01-02"), ("UTC", "2030-01-01")]:
        attempt = Attempt(SQL, params, timezone=zone)
        attempt.run()
        assert attempt.ctx.appended == {"day": day}


def test_values_are_appended_from_the_rows(db):
    sql = """insert into t values (1, '中'), (2, null);
        select n, v, n * 1.25 as price, 0.1234567890123456789 as exact, '\\xff'::bytea as raw from t order by n"""
    append = {"n": "rowCount", "all": "rows[].n", "first": "rows[0]", "sum": "sum(rows[].price)"}
    attempt = Attempt(SQL, {"sql": sql, "append": append})
    attempt.run()
    first = '{"n":1,"v":"中","price":1.25,"exact":"0.1234567890123456789","raw":"ff"}'
    assert attempt.ctx.appended == {"n": "2", "all": "[1,2]", "first": first, "sum": "3.75"}
    attempt = Attempt(SQL, {"sql": "delete from t where n > 5", "append": {"deleted": "rowCount", "none": "rows"}})
    attempt.run()
    assert attempt.ctx.appended == {"deleted": "0", "none": "[]"}


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select 1 as other", r"nothing at rows\[0\].n.*columns other"),
        ("select generate_series(0, 100000) as n", "at most 100,000 rows"),
        ("create temp table u (n int unique initially deferred); insert into u values (1), (1) returning n", "unique"),
    ],
)
def test_the_commit_and_the_appends_stand_or_fall_together(db, sql, message):
    attempt = Attempt(SQL, {"sql": f"insert into t values (1); {sql}", "append": {"n": "rows[0].n"}})
    with pytest.raises(JobFailed, match=message):
        attempt.run()
    assert (db.query("select * from t"), attempt.ctx.appended) == ([], {})


def test_a_driver_that_defaults_to_autocommit_still_uses_one_transaction(db, monkeypatch):
    import psycopg

    hook = "airflow.providers.postgres.hooks.postgres.PostgresHook"
    monkeypatch.setattr(f"{hook}.get_conn", lambda _: psycopg.connect(db.uri, autocommit=True))
    with pytest.raises(JobFailed, match="nothing at"):
        Attempt(SQL, {"sql": "insert into t values (1)", "append": {"n": "rows[0].n"}}).run()
    assert db.query("select * from t") == []


def test_jdbc_escapes_run_and_braces_in_text_stay(db):
    db.query("create or replace procedure note(a date, b text) language sql as $$ insert into t values (1, a || b) $$")
    sql = r"{ CALL note({d '${d}'}, {fn lower(' {call X}')} || E'\t{d' || $${ts$$) }; -- {call"
    Attempt(SQL, {"sql": sql}, {"d": "2030-01-02"}, interpolate=True).run()
    assert db.query("select v from t") == [("2030-01-02 {call x}\t{d{ts",)]


def test_jdbc_properties_that_the_driver_ignores_do_not_stop_a_job(db, monkeypatch):
    monkeypatch.setenv("POWERDAG_ENABLE_DYNAMIC_SQL", "true")
    Attempt(DYNAMIC_SQL, jdbc(db, "?useSSL=false&readOnly=false", sql="insert into t values (1)")).run()
    with pytest.raises(JobFailed, match="read-only transaction"):
        Attempt(DYNAMIC_SQL, jdbc(db, "?readOnly=true", sql="insert into t values (2)")).run()
    assert db.query("select n from t") == [(1,)]
    url = "jdbc:mysql://127.0.0.1/a?autoReconnect=true&failOverReadOnly=false&useSSL=false"
    assert len(Attempt(DYNAMIC_SQL, {"jdbcUrl": url, "sql": "select 1"}).check()) == 2
    with pytest.raises(BadInput, match="trustCertificateKeyStoreUrl"):
        Attempt(DYNAMIC_SQL, {"jdbcUrl": f"{url}&trustCertificateKeyStoreUrl=file:a", "sql": "select 1"}).check()


@pytest.mark.parametrize(
    "first", ["select 1 as n", "with x as (select 1) select * from x", "delete from t returning n"]
)
def test_psycopg2_refuses_to_append_from_rows_that_it_has_dropped(db, monkeypatch, first):
    import psycopg2

    hook = "airflow.providers.postgres.hooks.postgres.PostgresHook"
    monkeypatch.setattr(f"{hook}.get_conn", lambda _: psycopg2.connect(db.uri))
    with pytest.raises(JobFailed, match="put the one that selects last"):
        Attempt(SQL, {"sql": f"{first}; insert into t values (1)", "append": {"n": "rowCount"}}).run()
    attempt = Attempt(SQL, {"sql": "insert into t select 1; insert into t select 2", "append": {"n": "rowCount"}})
    attempt.run()
    assert (attempt.ctx.appended, len(db.query("select * from t"))) == ({"n": "1"}, 2)
