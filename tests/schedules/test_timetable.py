import json
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import pendulum
import pytest
from airflow.models import import_all_models
from airflow.models.dag import DagModel
from airflow.models.log import Log
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from powerdag_airflow.internals import slots
from powerdag_airflow.timetables.powerjob import PowerJobTimetable, SlotMissed
from tests.schedules.helpers import epoch_ms, schedule

YEARLY = "0 0 0 1 1 ?"
THIS_YEAR = pendulum.now("UTC").start_of("year")
NEXT_YEAR, LAST_YEAR = THIS_YEAR.add(years=1), THIS_YEAR.subtract(years=1)


def next_run(expression=YEARLY, last=None, earliest=None, latest=None, catchup=False, dag_id=None):
    info = PowerJobTimetable(schedule(expression), dag_id).next_dagrun_info(
        last_automated_data_interval=last and DataInterval.exact(last),
        restriction=TimeRestriction(earliest, latest, catchup),
    )
    return info and info.run_after


@pytest.fixture
def session(monkeypatch):
    """Airflow's own tables, in memory."""
    import_all_models()
    engine = create_engine("sqlite://")
    DagModel.metadata.create_all(engine)
    with Session(engine) as session:
        monkeypatch.setattr(slots, "create_session", contextmanager(lambda scoped: (yield session)))
        yield session
    engine.dispose()


def store(session, slot=THIS_YEAR, **flags):
    row = DagModel(dag_id="d", bundle_name="b", **{"is_paused": False, "is_stale": False, **flags})
    slots.replace(row, DagRunInfo.exact(slot))
    session.add(row)
    session.flush()
    return row


def scheduler_started(monkeypatch, when):
    monkeypatch.setattr(slots.psutil.Process, "create_time", lambda self: when.timestamp())


def test_it_survives_json():
    made = PowerJobTimetable(schedule("0  0 9 * * ?", "Asia/Shanghai", epoch_ms("2030-01-01T00:00:00")), "d")
    again = PowerJobTimetable.deserialize(json.loads(json.dumps(made.serialize())))
    assert (again.schedule, again.dag_id) == (made.schedule, "d")
    assert again.summary == "0 0 9 * * ? (Asia/Shanghai)"
    assert again.description == "0 0 9 * * ? (Asia/Shanghai), from 2030-01-01 08:00:00"


@pytest.mark.parametrize("last", [None, LAST_YEAR, LAST_YEAR.subtract(years=5), THIS_YEAR])
@pytest.mark.parametrize("earliest", [None, LAST_YEAR])
def test_no_missed_slot_fires(last, earliest):
    assert next_run(last=last, earliest=earliest) == NEXT_YEAR


def test_catching_up_and_backfills_take_every_slot_within_both_ends():
    assert next_run(earliest=LAST_YEAR, catchup=True) == LAST_YEAR
    assert next_run(last=LAST_YEAR, earliest=LAST_YEAR, latest=THIS_YEAR, catchup=True) == THIS_YEAR
    assert next_run(last=THIS_YEAR, earliest=LAST_YEAR, latest=THIS_YEAR, catchup=True) is None


def test_a_start_date_in_the_future_holds():
    assert next_run(earliest=NEXT_YEAR.add(seconds=1)) == NEXT_YEAR.add(years=1)


def test_a_cron_for_a_past_day_never_fires():
    assert next_run("0 0 12 1 1 ? 2020") is None


@pytest.mark.parametrize("last", [None, LAST_YEAR])
def test_a_slot_that_waits_for_the_scheduler_outlasts_a_parse(session, last):
    store(session)
    assert next_run(last=last, dag_id="d") == THIS_YEAR


@pytest.mark.parametrize(
    "row",
    [{"is_paused": True}, {"is_stale": True}, {"has_import_errors": True}, {"slot": THIS_YEAR.subtract(hours=1)}],
    ids=["paused", "file was gone", "file was broken", "expression was edited"],
)
def test_a_slot_that_could_not_have_started_does_not(session, row):
    store(session, **row)
    assert next_run(dag_id="d") == NEXT_YEAR


def test_a_slot_that_has_run_is_not_offered_again(session):
    store(session)
    assert next_run(last=THIS_YEAR, dag_id="d") == NEXT_YEAR


def ask(row):
    return PowerJobTimetable(schedule(YEARLY), "d").next_run_info_from_dag_model(dag_model=row).run_after


def test_a_busy_scheduler_starts_a_slot_however_late(session, monkeypatch):
    scheduler_started(monkeypatch, LAST_YEAR)
    assert ask(store(session)) == THIS_YEAR


def test_a_scheduler_drops_a_slot_from_before_it_started(session, monkeypatch):
    scheduler_started(monkeypatch, THIS_YEAR + timedelta(seconds=1))
    row = store(session)
    with pytest.raises(SlotMissed, match="was not running"):
        ask(row)
    assert (row.next_dagrun, row.next_dagrun_create_after, ask(row)) == (NEXT_YEAR,) * 3


def test_but_not_where_the_dag_catches_up(session, monkeypatch):
    monkeypatch.setattr(slots.SerializedDagModel, "get_dag", lambda *_, **__: SimpleNamespace(catchup=True))
    assert ask(store(session)) == THIS_YEAR


def test_a_scheduler_drops_a_slot_from_before_an_unpause(session, monkeypatch):
    scheduler_started(monkeypatch, LAST_YEAR)
    row = store(session)
    session.add(Log(event="cli_dag_unpause", dag_id="d"))
    with pytest.raises(SlotMissed, match="was paused"):
        ask(row)
