"""State files as each format's gateway wrote them. The samples are frozen: a new format gets a new one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import ExecuteType
from powerdag_airflow.powerjob.gateway.api import Outcome
from powerdag_airflow.powerjob.gateway.tables import FORMAT, FORMATS
from tests.gateway.rig import open_store


def state_file(folder, number):
    with closing(sqlite3.connect(folder / "state.db")) as database:
        database.executescript((Path(__file__).parent / "stored" / f"state-{number}.sql").read_text("utf-8"))
    return folder / "state.db"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_state_opens_whole(tmp_path, number):
    open_store(state_file(tmp_path, number))[1].close()
    store, database = open_store(tmp_path / "state.db")
    with closing(database):
        waiting, sent, ended = (store.by_key(key) for key in ("waiting", "sent", "ended"))
        assert store.unfinished() == [waiting, sent]
        assert waiting.workers == ()
        assert sent.workers == ("127.0.0.1:27777", "127.0.0.1:27778")
        order = store.order(sent.id)
        assert (order.app_name, order.processor_info, order.job_params) == ("shop", "App$Echo", "rows=3")
        assert (order.job_id, order.wf_instance_id, order.context) == (7, 99, {"city": "杭州"})
        assert (order.execute_type, order.instance_time_limit) == (ExecuteType.BROADCAST, 9000)
        assert [store.read_log(job.id, 0)[0] for job in (sent, ended)] == [["under way"], ["first", "second"]]
        assert store.outcome(ended.id) == Outcome(succeeded=True, result="done", appended={"n": "3"})
        alone = store.order(waiting.id)
        assert (alone.standalone, alone.instance_params) == ((True, "order-42") if number > 1 else (False, None))
        assert (alone.beat and alone.beat.milliseconds) == (5000 if number > 2 else None)
        assert store.add("new", order).id > ended.id


def test_a_newer_state_is_left_alone(tmp_path):
    path = state_file(tmp_path, FORMAT)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; UPDATE {FORMATS} SET number = {FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(BadInput, match="a newer version"):
        open_store(path)
    assert path.read_bytes() == before
