"""Against the real engines.

powerjob_answers.jsonl holds generated schedules with the times that PowerJob 5.1.1's two timing handlers gave on
cron-utils 9.2.1, each time being fed back as the last one. Where we differ on purpose, "differs" says why and "ours"
holds our answer; docs/schedules.md lists those kinds.
"""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.conformance import cases
from tests.schedules.helpers import at, schedule, times

ANSWERS = [json.loads(line) for line in Path(__file__).with_name("powerjob_answers.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", cases("cron"))
def test_reference_case(case):
    assert times(schedule(case["cron"], case["zone"]), case["after"], 5) == case["next"]


def test_powerjobs_answers():
    for case in ANSWERS:
        ours = schedule(case["expression"], case["zone"], case.get("start"), case.get("end"))
        last, found = at(case["after"]), []
        while len(found) < case["count"] and (last := ours.next_after(last, last)):
            found.append(last.isoformat())
        assert found == case.get("ours", case["powerjob"]), case


def test_the_figures_in_the_docs():
    assert Counter(case.get("differs") for case in ANSWERS) == {
        None: 970,
        "no such day": 12,
        "fraction of a second": 10,
        "part of an hour skipped": 4,
        "first pass of a repeated hour": 3,
        "skipped midnight": 1,
    }
