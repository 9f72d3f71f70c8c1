"""The validator's real messages, so that a change of their wording cannot unhook the editor's."""

import json
from pathlib import Path

import pytest

from powerdag_airflow.plugin import problems
from tests.plugin.test_drafts import draft
from tests.plugin.workflows import decision, job, nested, workflow

ONE = [job(1, "一")]
OFFICIAL = "tech.powerjob.official.processors.impl"
CRON = {"timeExpressionType": "CRON", "timeExpression": "0 0 9 * * ?", "timezone": "UTC"}


def with_job(**fields):
    return workflow(ONE) | {
        "jobs": [{"id": 1, "jobName": "a (b): c", "processorType": 2, "processorInfo": "x"} | fields]
    }


def official(name, params):
    return with_job(processorType=1, processorInfo=f"{OFFICIAL}.{name}Processor", jobParams=params)


def deciding(script):
    return workflow([decision(1, "?", script), job(2, "a"), job(3, "b")], "1>2:true 1>3:false")


CASES = [
    (with_job(processorInfo=""), {"code": "blank", "node": "1", "ofJob": True, "field": None}),
    (official("script.Shell", ""), {"code": "blank"}),
    (deciding(""), {"code": "blank", "ofJob": False}),
    (official("FileCleanup", [{}]), {"code": "missing", "values": {"field": "dirPath"}}),
    (official("Http", {}), {"code": "missing", "field": "url"}),
    (
        workflow([job(1, "", forEach={"as": "x"})]),
        {"code": "missing", "field": "forEach", "values": {"field": "items"}},
    ),
    (with_job(instanceTimeLimit="soon"), {"code": "number", "field": "instanceTimeLimit"}),
    (official("Http", {"url": "http://a", "timeout": "x"}), {"code": "number", "field": "timeout"}),
    (with_job(instanceRetryNum=-3), {"code": "negative", "level": "fault", "node": "1", "field": "instanceRetryNum"}),
    (with_job(retryDelay=-3), {"code": "negative", "field": "retryDelay"}),
    (with_job(colour=1), {"code": "unknownField", "level": "warning", "node": "1", "values": {"key": "colour"}}),
    (workflow([decision(1, "?", "true")]), {"code": "sides"}),
    (workflow([*ONE, job(2, "二")], "1>2 2>1"), {"code": "cycle", "values": {"nodes": "1 -> 2 -> 1"}}),
    (workflow([], wfName=""), {"code": "noNodes"}),
    (workflow(ONE, "1>9"), {"code": "noNode"}),
    (workflow([{"nodeId": 1, "nodeType": 1, "nodeName": "a"}]), {"code": "needsJob"}),
    (workflow([nested(1, "a", None)]), {"code": "needsChild"}),
    (workflow(ONE) | {"jobs": []}, {"code": "noJob"}),
    (workflow([nested(1, "a", 9)]), {"code": "noChild"}),
    (workflow([job(1, "", runWhen="failed")]), {"code": "nothingAbove", "field": "runWhen"}),
    (workflow(ONE, **CRON | {"timeExpression": ""}), {"code": "needsExpression", "field": "timeExpression"}),
    (workflow(ONE, **CRON | {"timezone": ""}), {"code": "needsZone", "field": "timezone"}),
    (workflow(ONE, alarms=[{}]), {"code": "needsChannel", "field": "alarms"}),
    (official("sql.SpringDatasourceSql", {"sql": "select ${day}"}), {"code": "unfilled", "field": "sql"}),
    (workflow([job(1, "", nodeParams="x")]), {"code": "ignoredParams", "level": "warning"}),
    (workflow(ONE, **CRON | {"timeExpression": "9 *"}), {"code": None, "field": "timeExpression"}),
    (workflow(ONE, **CRON | {"timezone": "Mars"}), {"code": None, "field": "timezone"}),
    (workflow(ONE, alarms=[{"type": "mail"}]), {"code": None, "field": "alarms"}),
    (workflow(ONE, params={"timezone": {"default": "x", "enum": [1]}}), {"code": None, "field": "params"}),
    (deciding("true &&\n1 > > 2"), {"line": 2, "column": 5, "field": None}),
    (with_job(processorType=3, processorInfo="pass\nif"), {"line": 2, "column": None, "field": None}),
]


@pytest.mark.parametrize(("document", "expected"), CASES)
def test_takes_a_message_apart(tmp_path, document, expected):
    problem = draft(tmp_path, document).problems(0)[0]
    assert {key: problem[key] for key in expected} == expected


def test_the_editor_has_words_for_each_code():
    words = json.loads((Path(__file__).parents[2] / "web/src/locales/en/editor.json").read_bytes())
    assert words["faults"].keys() == problems.CODES.keys() == {each.get("code") for _, each in CASES} - {None}
