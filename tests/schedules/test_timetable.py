import json
from datetime import timedelta
from types import SimpleNamespace

import pendulum
import pytest
from airflow.models.backfill import Backfill, BackfillDagRun
from airflow.models.dag import DagModel, DagTag
from airflow.models.dagrun import DagRun
from airflow.models.log import Log
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from sqlalchemy import select, update

from powerdag_airflow.internals import backfills, missing_files, slots, unpausing
from powerdag_airflow.timetables.powerjob import PowerJobTimetable, SlotMissed
from tests.airflow_tables import session as session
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


def store(session, slot=THIS_YEAR, **flags):
    row = DagModel(
        dag_id="d", bundle_name="b", last_parsed_time=LAST_YEAR, **{"is_paused": False, "is_stale": False, **flags}
    )
    slots.replace(row, DagRunInfo.exact(slot))
    session.add(row)
    session.flush()
    return row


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


@pytest.mark.parametrize("row", [{"is_stale": True}, {"is_stale": True, "has_import_errors": True}])
def test_so_does_one_that_passed_while_the_file_was_unparsed_or_broken(session, row):
    store(session, **row)
    assert next_run(last=LAST_YEAR, dag_id="d") == THIS_YEAR


@pytest.mark.parametrize(
    "row", [{"is_paused": True}, {"slot": THIS_YEAR.subtract(hours=1)}], ids=["paused", "expression was edited"]
)
def test_a_slot_that_was_not_due_does_not(session, row):
    store(session, **row)
    assert next_run(dag_id="d") == NEXT_YEAR


def test_nor_does_one_that_passed_while_the_file_was_gone(session):
    store(session, is_stale=True)
    session.add(Log(event=missing_files.EVENT, dag_id="d"))
    assert next_run(dag_id="d") == NEXT_YEAR


def test_the_slots_of_a_long_outage_fire_once(session):
    first = LAST_YEAR.subtract(years=3)
    store(session, first)
    assert next_run(last=first.subtract(years=1), dag_id="d") == first
    assert next_run(last=first, dag_id="d") == NEXT_YEAR


def test_a_slot_that_has_run_is_not_offered_again(session):
    store(session)
    assert next_run(last=THIS_YEAR, dag_id="d") == NEXT_YEAR


def ask(row):
    return PowerJobTimetable(schedule(YEARLY), "d").next_run_info_from_dag_model(dag_model=row).run_after


def test_a_scheduler_starts_a_slot_however_late_and_whenever_it_started(session):
    assert ask(store(session)) == THIS_YEAR


def unpause_the_row(session, row):
    row.is_paused = False


def unpause_by_pattern(session, row):
    session.execute(update(DagModel).where(DagModel.dag_id.like("%")).values(is_paused=False))


@pytest.mark.parametrize("unpause", [unpause_the_row, unpause_by_pattern])
@pytest.mark.parametrize(("paused", "tag"), [(False, "powerdag"), (True, "theirs")])
def test_an_unpause_is_noted_only_of_a_workflow_that_was_paused(session, unpause, paused, tag):
    row = store(session, is_paused=paused, tags=[DagTag(name=tag)])
    unpause(session, row)
    assert (ask(row), row.is_paused, session.scalars(select(Log)).all()) == (THIS_YEAR, False, [])


@pytest.mark.parametrize("unpause", [unpause_the_row, unpause_by_pattern])
def test_a_scheduler_drops_a_slot_from_before_an_unpause(session, unpause):
    row = store(session, is_paused=True, tags=[DagTag(name="powerdag")])
    unpause(session, row)
    with pytest.raises(SlotMissed, match="was paused"):
        ask(row)
    assert (row.next_dagrun, row.next_dagrun_create_after, ask(row)) == (NEXT_YEAR,) * 3


def test_but_not_the_slot_after_that_unpause(session):
    row, unpause = store(session, LAST_YEAR), Log(event=unpausing.EVENT, dag_id="d")
    unpause.dttm = LAST_YEAR + timedelta(days=1)
    session.add(unpause)
    with pytest.raises(SlotMissed):
        ask(row)
    assert ask(row) == THIS_YEAR


def test_nor_where_the_dag_catches_up(session, monkeypatch):
    monkeypatch.setattr(slots.SerializedDagModel, "get_dag", lambda *_, **__: SimpleNamespace(catchup=True))
    session.add(Log(event=unpausing.EVENT, dag_id="d"))
    assert ask(store(session)) == THIS_YEAR


@pytest.mark.parametrize(("tag", "asked", "cap"), [("powerdag", 10, 2), ("powerdag", 1, 1), ("theirs", 10, 10)])
def test_a_backfill_keeps_to_its_workflows_cap(session, tag, asked, cap):
    PowerJobTimetable.deserialize(PowerJobTimetable(schedule(YEARLY), "d").serialize())
    store(session, max_active_runs=2, tags=[DagTag(name=tag)])
    backfill = Backfill(dag_id="d", from_date=LAST_YEAR, to_date=THIS_YEAR, max_active_runs=asked)
    session.add(backfill)
    session.flush()
    assert session.scalar(select(Backfill.max_active_runs)) == cap
    backfill.max_active_runs = asked
    session.flush()
    assert session.scalar(select(Backfill.max_active_runs)) == cap


@pytest.mark.parametrize(
    ("tag", "running", "queued", "started"),
    [
        ("powerdag", ["backfill"], ["scheduled"], []),
        ("powerdag", ["scheduled"], ["backfill"], []),
        ("powerdag", [], ["backfill", "scheduled"], ["scheduled"]),
        ("theirs", ["backfill"], ["scheduled"], ["scheduled"]),
    ],
)
def test_a_backfills_runs_count_with_the_workflows_others(session, tag, running, queued, started):
    backfills.count_with_other_runs()
    store(session, max_active_runs=1, tags=[DagTag(name=tag)])
    session.add(backfill := Backfill(dag_id="d", from_date=LAST_YEAR, to_date=THIS_YEAR, max_active_runs=1))
    session.flush()
    for kind in running + queued:
        state, backfill_id = "running" if kind in running else "queued", backfill.id if kind == "backfill" else None
        run = DagRun("d", kind, run_type=kind, state=state, backfill_id=backfill_id, run_after=LAST_YEAR)
        session.add(run)
        if backfill_id:
            session.flush()
            session.add(
                BackfillDagRun(backfill_id=backfill_id, dag_run_id=run.id, logical_date=LAST_YEAR, sort_ordinal=1)
            )
    assert [run.run_id for run in DagRun.get_queued_dag_runs_to_set_running(session)] == started
