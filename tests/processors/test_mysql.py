"""SQL jobs on a real MySQL. Airflow's own hook needs a compiler to install, so a small one over PyMySQL stands in."""

import pymysql
import pytest

from powerdag_airflow.core.errors import JobFailed
from tests.mysql import MySQL
from tests.processors.support import SQL, Attempt

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with MySQL() as server:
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


def test_the_session_is_in_the_jobs_zone_though_the_server_has_no_zone_tables(db):
    attempt = Attempt(
        SQL, {"sql": "select from_unixtime(0) as at", "append": {"at": "rows[0].at"}}, timezone="Asia/Shanghai"
    )
    attempt.run()
    assert attempt.ctx.appended == {"at": "1970-01-01T08:00:00"}
