"""FIXED_RATE and FIXED_DELAY, for workflows and for beats that a Java worker keeps."""

import json
import random
from datetime import datetime, timedelta, timezone
from itertools import islice, pairwise

import pendulum
import pytest
from airflow.timetables.base import DataInterval, TimeRestriction
from airflow.utils.types import DagRunType

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.schedules import Schedule
from powerdag_airflow.internals import slots
from powerdag_airflow.parsing.translator import translate
from powerdag_airflow.timetables.back_to_back import BackToBackTimetable
from powerdag_airflow.timetables.powerjob import PowerJobTimetable

JAVA = {"id": 1, "runOn": "workers", "appName": "shop", "processorInfo": "App", "maxInstanceNum": 1}
PYTHON = {"id": 1, "processorInfo": "builtins:print"}


def checked(folder, kind="FIXED_RATE", period=5000, job=JAVA, **fields):
    workflow = {"jobs": [job], "nodes": [{"nodeId": 1, "jobId": 1}]}
    workflow |= {"timeExpressionType": kind, "timeExpression": period}
    (folder / "flow.json").write_text(json.dumps(workflow | fields))
    return Catalog(folder).check()


def dag_of(folder, *args, **fields):
    found = checked(folder, *args, **fields)
    assert found.faults == []
    return translate(found.plans[0])


def next_run(timetable, last=None):
    info = timetable.next_dagrun_info(
        last_automated_data_interval=last and DataInterval.exact(last), restriction=TimeRestriction(None, None, False)
    )
    return info and info.run_after


def test_a_rate_keeps_its_period_through_any_change_of_the_clocks_and_stays_in_its_life_cycle():
    dice = random.Random(3)
    for _ in range(300):
        period, start = dice.choice([50, 1500, 7000, 5_400_000, 90_000_000]), 1_899_000_000_000 + dice.randrange(10**9)
        schedule = Schedule("FIXED_RATE", str(period), "America/New_York", start, start + 5 * period)
        after = datetime.fromtimestamp((start + dice.randrange(-3 * period, period)) / 1000, timezone.utc)
        times = list(islice(schedule.times_after(after), 10))
        assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(milliseconds=period)}
        assert len(times) == (6 if after < schedule.life[0] else 5)
        assert times[-1] == schedule.life[1]


@pytest.mark.parametrize("period", ["", "5s", "1.5", "-1000", "49", "0/5 * * * * ?", "9" * 5000])
def test_a_period_that_is_refused(tmp_path, period):
    (fault,) = checked(tmp_path, period=period).faults
    assert '"timeExpression"' in str(fault)


@pytest.mark.parametrize(
    ("kind", "period", "job", "timetable", "kept"),
    [
        ("FIXED_RATE", 5000, PYTHON, PowerJobTimetable, False),
        ("FIXED_RATE", 60_000, JAVA, PowerJobTimetable, False),
        ("FIXED_RATE", 59_999, JAVA, BackToBackTimetable, True),
        ("FIXED_DELAY", 5000, PYTHON, BackToBackTimetable, False),
        ("FIXED_DELAY", " 100 ", JAVA, BackToBackTimetable, True),
    ],
)
def test_who_keeps_the_beat(tmp_path, kind, period, job, timetable, kept):
    dag = dag_of(tmp_path, kind, period, job)
    assert type(dag.timetable) is timetable
    ids = {
        run_type: dag.timetable.generate_run_id(run_type=run_type, run_after=pendulum.now(), data_interval=None)
        for run_type in (DagRunType.SCHEDULED, DagRunType.MANUAL)
    }
    assert [run_id.startswith("beat__") for run_id in ids.values()] == [kept, False]


def test_a_kept_beat_holds_no_slot_and_leaves_room_for_a_run_by_hand(tmp_path):
    dag = dag_of(tmp_path, job=JAVA | {"instanceRetryNum": 3}, execution="fused")
    (task,) = dag.tasks
    assert (task.task_id, task.pool, task.retries, dag.max_active_runs) == ("node_1", "default_pool", 0, 2)


def test_a_change_of_the_job_changes_the_dag_and_one_of_its_password_does_not(tmp_path):
    jobs = [{"jobParams": "password=first"}, {"jobParams": "password=other"}, {"jobParams": "x"}, {"concurrency": 1}]
    first, other, *rest = (dag_of(tmp_path, job=JAVA | each).timetable.serialize()["beat"] for each in jobs)
    assert first == other
    assert len({first, *rest}) == 3


@pytest.mark.parametrize(
    ("fields", "warning"),
    [({"timeLimit": 900}, 'because of "timeLimit", each beat is a DAG run'), ({"period": 1000}, "fails the beats")],
)
def test_warnings(tmp_path, fields, warning):
    assert warning in str(checked(tmp_path, **fields).warnings[0])
    assert checked(tmp_path, period=1000, maxWfInstanceNum=0).warnings == []


def test_a_delay_counts_from_the_end_of_the_last_run(tmp_path, mocker):
    made, now = dag_of(tmp_path, "FIXED_DELAY", 3_600_000, PYTHON).timetable, pendulum.now("UTC")
    timetable = BackToBackTimetable.deserialize(json.loads(json.dumps(made.serialize())))
    assert now <= next_run(timetable) <= pendulum.now()
    end_of_run, last = mocker.patch.object(slots, "end_of_run", return_value=None), now.subtract(days=1)
    assert next_run(timetable, last) is None
    end_of_run.return_value = now.subtract(minutes=10)
    assert next_run(timetable, last) == now.add(minutes=50)
    end_of_run.return_value = now.subtract(hours=10)
    assert now <= next_run(timetable, last) <= pendulum.now()


def test_a_delay_stays_in_its_life_cycle(tmp_path):
    later = pendulum.datetime(2090, 1, 1)
    for life, first in (({"start": later.int_timestamp * 1000}, later), ({"end": 1_600_000_000_000}, None)):
        assert next_run(dag_of(tmp_path, "FIXED_DELAY", job=PYTHON, lifeCycle=life).timetable) == first
