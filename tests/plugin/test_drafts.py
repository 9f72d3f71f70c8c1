import json
from datetime import datetime, timezone
from functools import reduce
from operator import getitem

import pytest

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.plugin import drafts, trial
from tests.plugin.workflows import decision, job, nested, workflow

ONE = workflow([job(1, "一")], id=5, wfName="日报")
BARE = {**ONE["peWorkflowDAG"], "jobs": ONE["jobs"]}


def draft(root, document, name="a.json", encoding="utf-8"):
    return drafts.Draft(root, root / name, json.dumps(document, ensure_ascii=False).encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("document", "found"),
    [
        (BARE, [BARE]),
        (ONE, [ONE]),
        ({"success": True, "data": ONE}, [ONE]),
        ({"workflows": [ONE, BARE]}, [ONE, BARE]),
        ({"success": True, "data": {"totalItems": 2, "data": [ONE["jobs"][0], ONE]}}, [ONE]),
    ],
)
def test_says_where_each_workflow_stands_in_the_text(tmp_path, document, found, encoding):
    opened = draft(tmp_path, document, encoding=encoding).opened()
    assert [reduce(getitem, each["pointer"], json.loads(opened["text"])) for each in opened["workflows"]] == found


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"nodes": [{"nodeId": 1', "ends too soon"),
        (b'{"name": "a package"}', "not a graph"),
        (b'{"wfName": "a", "wfName": "b"}', "duplicate key"),
        (b'[{"id": 1, "processorInfo": "a:b"}]', "no workflow"),
    ],
)
def test_says_why_a_file_cannot_be_opened(tmp_path, data, cause):
    with pytest.raises(BadInput, match=cause):
        drafts.Draft(tmp_path, tmp_path / "a.json", data).opened()


def test_pins_each_fault_to_its_node_or_edge_in_the_workflow_being_edited(tmp_path):
    big = 2**63 + 1
    edited = workflow([job(big, "blank"), job(2, "fine")], "2>9", {big: ""}, id=1)
    other = workflow([nested(2, "lost", 404)], id=2)
    found = draft(tmp_path, {"workflows": [other, edited]}).problems(1)
    problems = {(each["node"], str(each["edge"])): each["message"] for each in found}
    assert len(found) == 3
    assert problems[str(big), "None"] == '"processorInfo" is missing'
    assert problems[None, "['2', '9']"] == "there is no node 9"
    assert problems[None, "None"].startswith("a.json: workflow 2: node 2 (lost): there is no workflow with id 404")
    assert str(tmp_path) not in str(found)


def test_the_consoles_export_of_a_job_opens_as_a_workflow_that_loads(tmp_path):
    opened = draft(
        tmp_path, {"id": None, "jobName": "备份", "processorType": "SHELL", "processorInfo": "true"}
    ).opened()
    assert [(each["pointer"], each["name"]) for each in opened["workflows"]] == [((), "备份")]
    assert draft(tmp_path, json.loads(opened["text"])).new_faults() == []


def test_a_check_sees_the_other_files_as_they_are_now(tmp_path):
    def messages(name="a.json"):
        return [each["message"] for each in draft(tmp_path, workflow([nested(1, "child", 5)]), name).problems(0)]

    assert "there is no workflow with id 5" in messages()[0]
    (tmp_path / "子.json").write_text(json.dumps(ONE))
    assert messages() == []
    assert "there is no workflow with id 5" in messages("子.json")[0]
    assert messages() == []


def test_a_file_that_is_moved_does_not_clash_with_itself(tmp_path):
    (tmp_path / "a.json").write_text(text := json.dumps(ONE | {"dagId": "daily"}))
    moved = drafts.Draft(tmp_path, tmp_path / "b.json", text.encode(), moved_from=tmp_path / "a.json")
    assert (moved.problems(0), moved.new_faults()) == ([], [])
    assert "defined twice" in drafts.Draft(tmp_path, tmp_path / "b.json", text.encode()).problems(0)[0]["message"]


def test_negative_retries_load_but_cannot_be_newly_saved(tmp_path):
    negative = ONE | {"jobs": [ONE["jobs"][0] | {"instanceRetryNum": -3}]}
    assert "is negative" in draft(tmp_path, negative).new_faults()[0]
    (tmp_path / "a.json").write_text(json.dumps(negative))
    assert Catalog(tmp_path).check().faults == []
    assert draft(tmp_path, negative | {"wfName": "renamed"}).new_faults() == []


@pytest.mark.parametrize(
    ("fields", "enabled", "first"),
    [
        ({}, True, ["2030-01-01T09:00:00+08:00"]),
        ({"status": 2}, False, ["2030-01-01T09:00:00+08:00"]),
        ({"timeExpression": "0 0 9 30 2 ?"}, True, []),
        ({"lifeCycle": {"end": 1_700_000_000_000}}, True, []),
    ],
)
def test_says_when_it_would_fire(tmp_path, fields, enabled, first):
    cron = {"timeExpressionType": "CRON", "timeExpression": "0 0 9 * * ?", "timezone": "Asia/Shanghai"}
    schedule = draft(tmp_path, ONE | cron | fields).schedule(0, datetime(2030, 1, 1, tzinfo=timezone.utc))
    assert (schedule["enabled"], schedule["times"][:1]) == (enabled, first)


def test_new_faults_are_those_that_saving_would_cause_in_any_file(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(ONE))
    (tmp_path / "parent.json").write_text(json.dumps(workflow([nested(1, "child", 5)])))
    (tmp_path / "broken.json").write_text('{"wfName": ')
    assert draft(tmp_path, ONE | {"wfName": "renamed"}).new_faults() == []
    [fault] = draft(tmp_path, ONE | {"id": 6}).new_faults()
    assert fault.startswith("parent.json: node 1 (child): there is no workflow with id 5")


def walk(root, script, context=None, results=None, **fields):
    nodes = [job(1, "count"), decision(2, "big?", script, **fields), job(3, "yes"), job(4, "no"), job(5, "join")]
    # The jobs are blank, as in a draft.
    document = workflow(nodes, "1>2 2>3:true 2>4:false 3>5 4>5", dict.fromkeys(range(6), ""))
    outcomes = trial.walk(draft(root, document).workflow(0), context or {}, results or {})
    return {node: outcome["status"].value for node, outcome in outcomes.items()}, outcomes["2"]["result"]


@pytest.mark.parametrize(("mode", "answer", "cancelled"), [("full", "true", "4"), ("quick", "false", "3")])
def test_a_trial_takes_the_side_that_the_context_chooses(tmp_path, mode, answer, cancelled):
    expected = dict.fromkeys("12345", "SUCCEED") | {cancelled: "CANCELED"}
    assert walk(tmp_path, "context.mode == 'full'", {"mode": mode}) == (expected, answer)


def test_a_trial_has_sample_results_and_the_folders_language(tmp_path):
    (tmp_path / "powerdag.json").write_text('{"defaults": {"language": "javascript"}}')
    assert walk(tmp_path, "upstream.count === 12", results={"count": 12})[1] == "true"


def test_a_trial_has_the_plain_defaults_of_parameters_and_reads_no_variable(tmp_path):
    declared = {"mode": "full", "key": "{{ var.value.key }}"}
    (tmp_path / "powerdag.json").write_text(json.dumps({"defaults": {"params": declared}}))
    assert walk(tmp_path, "context.mode == 'full' && context.key == null")[1] == "true"
    assert walk(tmp_path, "context.mode == 'full'", {"mode": "quick"})[1] == "false"


def test_a_trial_ends_at_a_script_that_fails_and_passes_a_disabled_one(tmp_path):
    assert walk(tmp_path, "context.missing.length() > 0")[0] == {"1": "SUCCEED", "2": "FAILED"}
    assert walk(tmp_path, "false", enable=False)[0] == dict.fromkeys("12345", "SUCCEED")
