"""What users have stored stays readable. The samples are never edited; a new format gets new ones.

tests/runs/test_stored.py has the samples of Airflow's database.
"""

import base64
import json
from pathlib import Path

import pytest

from powerdag_airflow import BadInput, Report, load, run
from powerdag_airflow.core.rules import outcome

STORED = Path(__file__).with_name("stored")


def sample(name):
    return json.loads((STORED / name).read_text("utf-8"))


def holds(new, old):
    """Whether all that the old JSON has is in the new."""
    return all(holds(new[key], value) for key, value in old.items()) if isinstance(old, dict) else new == old


def test_a_report_of_format_1_opens_whole_and_resumes():
    report, plan = Report.from_json(sample("report-1.txt")), load(STORED / "workflow-1.json")
    assert holds(report.to_json(), sample("report-1.txt") | {"format": 2})
    outcome.mark_success(plan, report, [3, 2])
    resumed = run(plan, resume=report)
    assert (resumed.status, resumed.context) == ("SUCCEED", {"day": "一", "a": "1", "b": "2"})


def test_a_report_of_format_2_opens_whole_and_resumes(folder, tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(base64.urlsafe_b64encode(b"the key of the stored report 2.."))
    monkeypatch.setenv("POWERDAG_KEY_FILE", str(tmp_path / "key"))
    report, plan = (
        Report.from_json(sample("report-2.txt")),
        load(folder.write("workflow-2.json", sample("workflow-2.json")), 1),
    )
    assert holds(report.to_json() | {"sealed": ""}, sample("report-2.txt") | {"sealed": ""})
    for path in ([3, 2], [5, 2]):
        outcome.mark_success(plan, report, path)
    resumed = run(plan, resume=report)
    assert (resumed.status, resumed.context["copied"], resumed.nodes[1].tries) == ("SUCCEED", "sample-token", 1)


def test_a_newer_format_is_refused():
    with pytest.raises(BadInput, match="upgrade"):
        Report.from_json(sample("report-1.txt") | {"format": 3})
