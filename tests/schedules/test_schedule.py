import json
import random
from datetime import timedelta
from itertools import islice

import pytest

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Workflow
from powerdag_airflow.core.schedules import schedule_of
from tests.schedules.helpers import at, epoch_ms, schedule, times, workflow_file
from tests.schedules.test_conformance import ANSWERS

WINDOW = {"interval": 4, "intervalUnit": "HOURS", "startTimeOfDay": "09:00:00", "endTimeOfDay": "17:00:00"}


def declared(**fields):
    return schedule_of(Workflow.model_validate(workflow_file(**fields)))


def daily(**fields):
    return {"timeExpressionType": 11, "timeExpression": {**WINDOW, **fields}}


@pytest.mark.parametrize("kind", ["API", "WORKFLOW", None])
def test_a_workflow_that_is_only_called_has_none(kind):
    assert declared(timeExpressionType=kind, timezone=None) is None


@pytest.mark.parametrize("fraction", [0, 517])
def test_a_life_cycle_that_starts_on_a_slot_fires_then(fraction):
    life = {"start": epoch_ms("2030-01-01T11:00:00+08:00") + fraction, "end": epoch_ms("2030-01-01T12:00:00+08:00")}
    found = times(declared(timeExpression="0 0/30 * * * ?", lifecycle=json.dumps(life)), "2029-06-01T00:00:00", 5)
    assert found == [f"2030-01-01T{time}:00+08:00" for time in ("11:00", "11:30", "12:00")]


@pytest.mark.parametrize(
    ("life", "count"), [({"start": 0, "end": 2**63 - 1}, 1), ({"start": -1}, 1), ({"start": 2**63}, 0), ({"end": 5}, 0)]
)
def test_far_ends_of_a_life_cycle(life, count):
    found = declared(lifeCycle=life)
    assert len(times(found, "2030-01-01T00:00:00", 1)) == count
    assert found.description.startswith("0 0 9 * * ? (Asia/Shanghai)")


def test_a_daily_interval_counts_from_the_opening_and_day_1_is_monday():
    found = declared(**daily(daysOfWeek=[1, 7]))
    assert times(found, "2030-01-06T10:10:00+08:00", 6) == [
        f"2030-01-{time}:00:00+08:00" for time in ("06T13", "06T17", "07T09", "07T13", "07T17", "13T09")
    ]
    assert found.summary == "every 4 hours, 09:00:00 to 17:00:00, Mon Sun (Asia/Shanghai)"


def test_an_interval_longer_than_a_day_skips_days():
    found = times(declared(**daily(interval=2, intervalUnit="days")), "2030-01-01T10:00:00+08:00", 3)
    assert found == [f"2030-01-0{day}T09:00:00+08:00" for day in (2, 4, 6)]


def test_a_daily_interval_keeps_its_beat_however_late_it_is_asked():
    dice = random.Random(3)
    for case in ANSWERS:
        if case["expression"].startswith("{"):
            ours = schedule(case["expression"], case["zone"])
            beat = list(islice(ours.times_after(at(case["after"])), 60))
            index = dice.randrange(1, 60)
            assert ours.next_after(beat[index - 1], beat[0]) == beat[index], case
            assert ours.next_after(beat[index] - timedelta(milliseconds=1), beat[0]) == beat[index], case


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"timezone": None}, 'add a line such as "timezone": "Asia/Shanghai"'),
        ({"timezone": "europe/berlin"}, '"timezone": "Europe/Berlin"'),
        ({"timezone": "America/New York"}, '"timezone": "America/New_York"'),
        *(
            ({"timezone": zone}, "not an IANA time zone")
            for zone in ("GMT+8", "CST", "Asia", "localtime", "../x", "\0")
        ),
        ({"timeExpression": " "}, 'needs a "timeExpression"'),
        ({"timeExpressionType": "FIXED_RATE", "timeExpression": "5s"}, "a whole number of milliseconds"),
        ({"lifeCycle": {"end": 1900000000}}, "write 1900000000000"),
        ({"lifeCycle": {"start": 2 * 10**12, "end": 10**12}}, "start is after"),
        ({"timeExpressionType": 11}, "Invalid JSON"),
        (daily(interval=0), "between one second and ten years"),
        (daily(interval=None), '"interval" is missing'),
        (daily(intervalUnit="WEEKS"), '"intervalUnit" should be'),
        (daily(daysOfWeek=[0]), '"daysOfWeek.0" should be'),
        (daily(dayOfWeek=[1]), 'did you mean "daysOfWeek"'),
        (daily(endTimeOfDay="24:00:00"), '"endTimeOfDay" hour must be'),
        (daily(endTimeOfDay="02:00:00"), "cannot cross midnight"),
    ],
)
def test_a_bad_schedule_is_explained(fields, message):
    with pytest.raises(BadInput) as error:
        declared(**fields)
    assert message in str(error.value)
