import json

import pytest

import powerdag_airflow as powerdag
from tests.conformance import CONFORMANCE, Trial, cases


@pytest.mark.parametrize("case", cases("named") + cases("random"))
def test_a_workflow_ends_as_powerjob_ended_it(case, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(CONFORMANCE)
    trial, path = Trial(case, tmp_path), tmp_path / "case.json"
    path.write_text(json.dumps(trial.bundle))
    plan = powerdag.load(path, 1)

    report = powerdag.run(plan, case["initParams"]).to_json()
    while trial.wants_retry(report):
        report = powerdag.run(plan, resume=powerdag.Report.from_json(json.loads(json.dumps(report)))).to_json()
