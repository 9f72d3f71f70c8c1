"""What users have stored stays readable. The samples are never edited; a new format gets new ones."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from powerdag_airflow import BadInput, Report, load, run
from powerdag_airflow.core.rules import outcome
from powerdag_airflow.runs.journal import Journal
from powerdag_airflow.runs.marks import marks_of
from powerdag_airflow.runs.record import Record
from powerdag_airflow.runs.snapshot import Snapshot

STORED = Path(__file__).with_name("stored")


def sample(name):
    return json.loads((STORED / name).read_text("utf-8"))


def test_a_report_opens_whole_and_resumes():
    report, plan = Report.from_json(sample("report-1.txt")), load(STORED / "workflow-1.json")
    assert report.to_json() == sample("report-1.txt")
    outcome.mark_success(plan, report, [3, 2])
    resumed = run(plan, resume=report)
    assert (resumed.status, resumed.context) == ("SUCCEED", {"day": "一", "a": "1", "b": "2"})


def test_what_airflows_database_holds_opens_whole():
    stored = sample("database-1.txt")
    assert Record.load(stored["record"]).dump() == stored["record"]
    assert Snapshot.load(stored["snapshot"], 1).dump() == stored["snapshot"]
    assert marks_of(SimpleNamespace(run_id="r", conf=stored["conf"])).into({}) == stored["conf"]
    child = Journal(stored["journal"]).read().nodes[3].child
    assert (child.nodes[2].result, child.context) == ("late", {"day": "一", "a": "1", "b": "2", "c": "3"})


def test_a_newer_format_is_refused():
    with pytest.raises(BadInput, match="upgrade"):
        Report.from_json(sample("report-1.txt") | {"format": 2})
    with pytest.raises(BadInput, match="upgrade"):
        Record.load("2{}")
