import random
from datetime import timedelta
from itertools import islice, pairwise

import pytest

from powerdag_airflow.core.errors import BadInput
from tests.schedules.helpers import at, schedule, times
from tests.schedules.test_conformance import ANSWERS

NEW_YORK = "America/New_York"


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("30 9 * * *", [1, 2, 3]),
        ("30 9 * * 0", [6, 13, 20]),
        ("30 9 * * 7", [6, 13, 20]),
        ("30 9 * * 1", [7, 14, 21]),
        ("30 9 * * 5-7", [4, 5, 6]),
        ("30 9 * * fri-sun", [4, 5, 6]),
        ("30 9 * * 6-1", [5, 6, 7, 12]),
        ("30 9 * * */2", [1, 3, 5, 6]),
        ("30 9 2,15 * MON", [2, 7, 14, 15]),  # Either field, as in Unix.
        ("30 9 */2 * MON", [7, 21]),  # But both, where one starts with a star.
        ("30 9 * * 1#2", [14]),
        ("0 30 9 ? * 1", [6, 13, 20]),
        ("0 30 9 1-10 * MON", [7]),
        ("0 30 9 * * MON", [7, 14, 21]),
        ("0 30 9 1 * ? || 0 30 9 L * ?", [1, 31]),
        ("0 30 9 3|? * ?|MON", [3, 7, 14]),
        ("\t0  30\u00a09\u3000* * ?\r\n", [1, 2, 3]),
        ("00 030 09 * * ?", [1, 2, 3]),
    ],
)
def test_days_of_january_2030(expression, days):
    found = times(schedule(expression), "2030-01-01T00:00:00", len(days))
    assert found == [f"2030-01-{day:02}T09:30:00+00:00" for day in days]


def test_an_hour_that_is_skipped_has_no_fire_time():
    found = times(schedule("0 30 2 * * ?", NEW_YORK), "2030-03-09T00:00:00", 2)
    assert found == ["2030-03-09T02:30:00-05:00", "2030-03-11T02:30:00-04:00"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0 30 1 * * ?", ["03T01:30:00-04:00", "04T01:30:00-05:00"]),
        ("0 30 1 3 11 ? 2030", ["03T01:30:00-04:00"]),
        ("0 30 * * * ?", ["03T01:30:00-04:00", "03T01:30:00-05:00", "03T02:30:00-05:00"]),
        ("0 0,30 1 * * ?", ["03T01:00:00-04:00", "03T01:30:00-04:00", "03T01:00:00-05:00", "03T01:30:00-05:00"]),
    ],
)
def test_an_hour_that_is_repeated(expression, expected):
    found = times(schedule(expression, NEW_YORK), "2030-11-03T00:45:00-04:00", max(len(expected), 2))
    assert found == [f"2030-11-{time}" for time in expected]


def test_the_answer_does_not_depend_on_when_it_is_asked():
    """Airflow asks again at every parse, so a time between two slots must lead to the second."""
    dice = random.Random(1)
    for case in ANSWERS:
        if case["expression"].startswith("{"):
            continue
        ours = schedule(case["expression"], case["zone"])
        for earlier, later in pairwise(islice(ours.times_after(at(case["after"])), 6)):
            gap = later - earlier
            for wait in (gap * dice.random(), min(gap, timedelta(hours=1)) * dice.random(), gap * 0.999):
                assert ours.next_after(earlier + wait) == later, (case, earlier + wait)


@pytest.mark.parametrize(
    "expression", ["0 0 12 1 1 ? 2020", "0 0 0 30 2 ?", "* * * 31W 4 ?", "* * 2 ? 3 1#2", "0 0 0 1 * 2#2"]
)
def test_an_expression_that_never_fires_loads(expression):
    assert times(schedule(expression, NEW_YORK), "2030-01-01T00:00:00", 1) == []


@pytest.mark.parametrize(
    ("expression", "warned"), [("0 0 22-2 * * ?", True), ("0 0 6 ? * FRI-MON", False), ("0 22-2 * * *", False)]
)
def test_a_range_that_powerjob_cuts_short_is_warned_of(expression, warned):
    assert ["wraps around" in warning for warning in schedule(expression).warnings] == [True] * warned


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("0 0 * *", "it has 4 fields"),
        ("@daily", "it has 1 field;"),
        ("0 0 0 * * ? * *", "it has 8 fields"),
        ("0 0/5 * * ?", 'five fields, like Unix, and a "?"'),
        ("0 0 24 * * ?", 'the hour "24" should be 0 to 23'),
        ("0 0 0 ? * 0", 'the day of the week "0" should be 1 to 7 or SUN to SAT'),
        ("0 0 0 ? * MONDAY", '"MONDAY" should be 1 to 7'),
        ("0 0/0 * * * ?", "should be 1 to 60"),
        ("0 0/90 * * * ?", "should be 1 to 60"),
        ("0 0 1,2, * * ?", 'the hour "" should be a value'),
        ("0 ? * * * ?", 'the minute "?"'),
        ("0 0 0 ? * ?", "make one of them"),
        ("0 0 0 * * ？", '"？" (U+FF1F) is not ASCII'),
        ("0 0 0 1,L * ?", "join two expressions"),
        ("0 0 0 L-31 * ?", "before the first"),
        ("0 0 0 ? * 2#6", "1 to 5"),
        ("0 0 0 * * ? 2031-2030", "the earlier one"),
        ("0 0 0 * * ? 2100", "1970 to 2099"),
        ("0 0|1|2 1|2 * * ?", "same number of parts"),
        ("0 0 0 * * ? ||", "it has 0 fields"),
        ("||".join(["0 0 0 * * ?"] * 33), "over the limit of 32"),
        pytest.param("1," * 10**6, "over the limit of 2,000", id="long"),
    ],
)
def test_a_bad_expression_is_explained(expression, message):
    with pytest.raises(BadInput) as error:
        schedule(expression)
    assert message in str(error.value)


def test_fuzz_gives_rising_times_or_a_message():
    dice = random.Random(2)
    pieces = [*"0123456789*?/-,#LW| ", "||", "LW", "MON", "DEC", "2099", "9" * 1500, "\0", "²", "٣", "\ud800", "ß", "_"]
    seeds = [case["expression"] for case in ANSWERS] + ["*/5 1-3 * jan 0"] * 100
    outcomes = set()
    for _ in range(6000):
        text = list(dice.choice(seeds))
        for _ in range(dice.randint(1, 3)):
            place = dice.randrange(len(text) + 1)
            text[place : place + dice.randint(0, 2)] = [dice.choice(pieces)] * dice.randint(0, 1)
        try:
            fuzzed = schedule("".join(text), dice.choice(["UTC", NEW_YORK, "Australia/Lord_Howe"]))
        except BadInput:
            outcomes.add("refused")
            continue
        after = at("2030-01-01T00:00:00") + timedelta(days=dice.random() * 365)
        assert all(a < b for a, b in pairwise([after, *islice(fuzzed.times_after(after), 3)])), text
        outcomes.add("read")
    assert outcomes == {"read", "refused"}
