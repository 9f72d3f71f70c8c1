"""SQL jobs on a real MySQL. Airflow's own hook needs a compiler to install, so a small one over PyMySQL stands in."""

from contextlib import ExitStack

import pymysql
import pytest

from powerdag_airflow.core.errors import JobFailed
from tests.mysql import MySQL
from tests.processors.support import SQL, Attempt

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("TZ", "Europe/Berlin")
        server = stack.enter_context(MySQL())
        patch.undo()
        yield server


@pytest.fixture
def db(server, monkeypatch):
    from airflow.providers.common.sql.hooks.sql import DbApiHook

    class Hook(DbApiHook):
        conn_name_attr = "conn_id"
        supports_autocommit = True

        def get_conn(self):
            account = {"user": server.user, "password": server.password, "database": server.database}
            several = pymysql.constants.CLIENT.MULTI_STATEMENTS
            return pymysql.connect(host=server.host, port=server.port, autocommit=True, client_flag=several, **account)

        def set_autocommit(self, conn, autocommit):
            conn.autocommit(autocommit)

    monkeypatch.setenv("AIRFLOW_CONN_DEFAULT", f"mysql://{server.host}")
    monkeypatch.setattr("airflow.sdk.Connection.get_hook", lambda _: Hook("default"))
    server.query("drop table if exists t")
    server.query("create table t (n int, v text)")
    return server


def test_an_error_in_a_later_statement_rolls_back_the_first(db):
    with pytest.raises(JobFailed, match="nowhere"):
        Attempt(SQL, {"sql": "insert into t values (1, 'a'); select * from nowhere"}).run()
    assert db.query("select * from t") == []


def test_a_procedure_is_called_as_jdbc_writes_it(db):
    db.query("create procedure note(a text) begin insert into t values (7, a); select n, v from t; end")
    attempt = Attempt(SQL, {"sql": r"{call note('it\'s {d}')}", "append": {"row": "rows[0]", "n": "rowCount"}})
    attempt.run()
    assert db.query("select * from t") == [(7, "it's {d}")]
    assert attempt.ctx.appended == {"row": """{"n":7,"v":"it's {d}"}""", "n": "1"}


def new_year_and_midsummer(zone):
    sql = "select concat(from_unixtime(1767225600), ' ', from_unixtime(1782864000)) as clocks"
    attempt = Attempt(SQL, {"sql": sql, "append": {"clocks": "rows[0].clocks"}}, timezone=zone)
    attempt.run()
    return attempt.ctx.appended["clocks"]


def test_with_no_zone_tables_the_session_is_in_the_jobs_zone_or_the_job_fails(db):
    assert new_year_and_midsummer("Asia/Shanghai") == "2026-01-01 08:00:00 2026-07-01 08:00:00"
    assert new_year_and_midsummer("Europe/Berlin") == "2026-01-01 01:00:00 2026-07-01 02:00:00"
    with pytest.raises(JobFailed, match="mysql_tzinfo_to_sql"):
        new_year_and_midsummer("America/New_York")
