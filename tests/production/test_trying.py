"""`airflow tasks test` deletes its run while a scheduler may be at work on it."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.builders import bundle, graph, job
from tests.postgres import Postgres
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


@pytest.mark.parametrize("airflow", [Postgres], indirect=True, scope="package")
def test_it_takes_its_locks_in_the_schedulers_order(airflow, tmp_path):
    airflow.add("locked", bundle(graph([job(1, journal=tmp_path / "began", until=tmp_path / "gate"), job(2)])))
    airflow.wait_for_dag("locked_1")
    query = airflow.database.query
    waiting = "select 1 from pg_stat_activity where wait_event_type = 'Lock' and query ~ '(FROM|from) dag_run'"
    with ThreadPoolExecutor() as pool, psycopg.connect(airflow.database.uri) as scheduler:
        command = pool.submit(airflow.cli, "tasks", "test", "locked_1", "node_1")
        until((tmp_path / "began").exists, "the job to start")
        scheduler.execute("select 1 from dag_run where dag_id = 'locked_1' for key share")
        (tmp_path / "gate").touch()
        until(lambda: query(waiting), "the command to wait for the run")
        scheduler.execute("update task_instance set pid = 0 where dag_id = 'locked_1' and task_id = 'node_1'")
        scheduler.commit()
        assert "SUCCEED" in command.result().stdout
    assert query("select 1 from dag_run where dag_id = 'locked_1'") == []
