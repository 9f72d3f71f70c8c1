"""The gateway's state, in each kind of database."""

import asyncio
import random
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob.gateway import limits, rows, tables
from powerdag_airflow.powerjob.gateway.api import JobRequest, Outcome
from powerdag_airflow.powerjob.gateway.database import Database, Unavailable, url_of
from powerdag_airflow.powerjob.gateway.store import Full, Store
from tests.gateway.rig import open_store, until

SERVERS = ["postgres", pytest.param("mysql", marks=pytest.mark.thorough)]


def order(**fields):
    return JobRequest(app_name="shop", processor_info="App", **fields)


@pytest.fixture(params=["sqlite", *SERVERS])
def store(request, tmp_path):
    place = tmp_path / "state.db" if request.param == "sqlite" else request.getfixturevalue(request.param).uri
    store, database = open_store(place)
    with closing(database):
        database.write(tables.JOBS.delete())
        store.measure()
        yield store


def test_a_job_from_start_to_end_with_any_text(store):
    text = "杭州 😀 \0 '\\%s" + "长" * 100_000
    job, other = store.add("key", order(job_params=text)), store.add("KEY", order())
    store.assign(job.id, ["w:1", "w:2"])
    assert [each.workers for each in store.unfinished()] == [("w:1", "w:2"), ()]
    assert store.order(job.id).job_params == text
    store.write_log([(job.id, text[:12]), (other.id, "another's")])
    store.end(job.id, Outcome(result=text))
    store.end(job.id, Outcome(succeeded=True))
    assert store.outcome(store.by_key("key").id) == Outcome(result=text)
    assert store.read_log(job.id, 0)[0] == [text[:12].replace("\0", "\ufffd")]
    assert [each.id for each in store.unfinished()] == [other.id]


def test_a_reader_misses_no_line_when_those_that_it_has_read_are_forgotten(store):
    job, cursor, seen = store.add("key", order()).id, 0, []
    for batch in (range(450), range(450, 453), range(453, 460)):
        store.write_log((job, str(number)) for number in batch)
        more = True
        while more:
            lines, cursor, more = store.read_log(job, cursor)
            seen += lines
            store.forget_log(job, cursor)
    assert seen == [str(number) for number in range(460)]
    assert store.read_log(job, 0)[0] == []


@pytest.mark.parametrize("seed", range(5))
def test_memory_and_the_database_tell_the_same_whatever_is_done(store, monkeypatch, seed):
    monkeypatch.setattr(rows, "_JOBS_IN_MEMORY", 4)
    chance, expected, given_up_keys = random.Random(seed), {}, []

    def check(reader):
        for job_id, job in expected.items():
            found = reader.by_key(job.key)
            assert (found.id, found.workers, reader.read_log(job_id, 0)[0]) == (job_id, job.workers, job.log)
            assert (reader.outcome(job_id).result if found.ended else reader.order(job_id).job_params) == job.text
        assert not any(map(reader.by_key, given_up_keys))

    for step in range(120):
        text, action = f"{step}" * chance.choice([1, 3000]), chance.choice("+++akelsc" if expected else "+")
        job_id = store.add(str(step), order(job_params=text)).id if action == "+" else chance.choice(list(expected))
        job = expected.setdefault(job_id, SimpleNamespace(key=str(step), workers=(), log=[], text=text, ended=False))
        if action == "a" and not job.ended:
            job.workers = (f"w:{step}",)
            store.assign(job_id, job.workers)
        elif action == "k" and not job.ended:
            given_up_keys.append(job.key)
            job.key = str(step)
            store.change_key(job_id, job.key)
            assert not store.by_key(given_up_keys[-1])
        elif action == "e":
            job.text, job.ended = job.text if job.ended else text, True
            store.end(job_id, Outcome(result=text))
        elif action == "l":
            job.log.append(text)
            store.write_log([(job_id, text)])
        elif action == "s":
            asyncio.run(store.saved())
        elif action == "c":
            check(store)
    asyncio.run(store.saved())
    check(Store(store._db))


def test_a_log_is_bounded(store, monkeypatch):
    monkeypatch.setattr(limits, "LOG_CHARS", 1000)
    monkeypatch.setattr(limits, "LOG_LINE_CHARS", 100)
    job = store.add("key", order()).id
    store.write_log([(job, "x" * 500), (job + 1, "of no job"), *[(job, "")] * 1000])
    store.write_log([(job, "later")])
    lines, _, _ = store.read_log(job, 0)
    assert lines[0] == "x" * 100 + "... (cut by the gateway)"
    assert len(lines) < 40
    assert "the rest is dropped" in lines[-1]


@pytest.mark.parametrize(("hours", "crowded", "kept"), [(2, False, True), (2, True, False), (24 * 8, False, False)])
def test_only_finished_jobs_are_forgotten(store, monkeypatch, hours, crowded, kept):
    finished, running = store.add("finished", order()), store.add("running", order())
    store.write_log([(finished.id, "line")])
    store.end(finished.id, Outcome())
    later = time.time() + hours * 3600
    monkeypatch.setattr("powerdag_airflow.powerjob.gateway.store.time", SimpleNamespace(time=lambda: later))
    if crowded:
        monkeypatch.setattr(limits, "CROWDED_BYTES", 0)
    store.prune()
    assert bool(store.by_key("finished")) == bool(store.read_log(finished.id, 0)[0]) == kept
    assert [each.id for each in store.unfinished()] == [running.id]


def test_a_full_state_takes_jobs_again_once_it_has_room(store, monkeypatch):
    monkeypatch.setattr(limits, "FULL_BYTES", 5000)
    large = store.add("large", order(job_params="x" * 6000))
    with pytest.raises(Full, match="its state has reached"):
        store.add("next", order())
    store.end(large.id, Outcome())
    store.measure()
    assert store.add("next", order()).id > large.id


def test_callers_share_a_commit_and_none_is_told_saved_if_it_fails(tmp_path, mocker):
    store, database = open_store(tmp_path / "state.db")

    async def add(key):
        store.add(key, order())
        await store.saved()

    async def together(*keys):
        return await asyncio.gather(*map(add, keys), return_exceptions=True)

    commit = mocker.spy(database._connection, "commit")
    assert (asyncio.run(together("a", "b", "c")), commit.call_count) == ([None] * 3, 1)
    assert {type(each) for each in asyncio.run(together("d", None, "e"))} == {Unavailable}
    database.close()
    store, database = open_store(tmp_path / "state.db")
    with closing(database):
        assert [key for key in "abcde" if store.by_key(key)] == ["a", "b", "c"]


def test_the_state_file_is_private_and_has_one_owner(tmp_path):
    store, database = open_store(tmp_path / "state.db")
    job = store.add("key", order(job_params="password=hunter2")).id
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}
    with pytest.raises(BadInput, match="another gateway"):
        open_store(tmp_path / "state.db")
    store.end(job, Outcome())
    database.close()
    assert b"hunter2" not in (tmp_path / "state.db").read_bytes()


def test_a_file_that_is_no_state_file_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("notes " * 100)
    with pytest.raises(BadInput, match="not a database"):
        open_store(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "notes " * 100


@pytest.mark.thorough
@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_what_mysql_would_hang_up_on_is_refused(server):
    store, database = open_store(server.uri)
    with closing(database):
        with pytest.raises(Full, match="max_allowed_packet"):
            store.add("large", order(job_params="x" * 3_000_000))
        job = store.add("small", order()).id
        store.end(job, Outcome(succeeded=True, result="x" * 3_000_000))
        assert not store.outcome(job).succeeded
        assert "max_allowed_packet" in store.outcome(job).result


@pytest.mark.parametrize("server", SERVERS, indirect=True)
def test_a_holder_that_falls_silent_loses_the_state_for_good(server):
    with closing(Database(url_of(server.uri), silence=2)) as first, closing(Database(url_of(server.uri))) as second:
        assert first.take()
        assert not second.take()
        until(second.take)
        for _ in range(2):
            with pytest.raises(Unavailable) as failure:
                first.keep_alive()
        assert server.password not in str(failure.value)
