"""A bad file gets a message that names the cause, and never a traceback."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from powerdag_airflow import BadInput, load
from powerdag_airflow.core.catalog import Catalog
from tests.builders import JOBS, bundle, decision, graph, job, nested, workflow
from tests.core.test_forms import FORMS

GOOD = json.dumps(workflow([job(1), job(2)]))
SIDES = [(1, 2, "true"), (1, 3, "false")]


def deciding(script, edges=SIDES):
    return workflow([decision(1, script), job(2), job(3)], edges)


FAULTS = {
    "half-written": (GOOD[:-30], "the file ends too soon"),
    "empty": ("", "the file is empty"),
    "comment": ("// mine\n" + GOOD, "JSON has no comments"),
    "trailing comma": (GOOD[:-1] + ",}", "trailing comma at line 1"),
    "full-width comma": (GOOD.replace(",", "，", 1), "full-width punctuation"),
    "Markdown": (f"```json\n{GOOD}\n```", "a Markdown fence"),
    "Python": (GOOD.replace('"jobId": 1', '"jobId": 1, "enable": False', 1), "write a number, null, true or false"),
    "GBK": (json.dumps(workflow([job(1)], wfName="订单"), ensure_ascii=False).encode("gbk"), "not UTF-8"),
    "duplicate key": (GOOD.replace('"jobId": 1', '"jobId": 1, "jobId": 2', 1), 'duplicate key "jobId"'),
    "misspelt": (workflow([job(1, {"skipWhenFaild": True})]), 'did you mean "skipWhenFailed"'),
    "misspelt edges": ({"nodes": [job(1), job(2)], "egdes": [{"from": 1, "to": 2}], "jobs": JOBS}, 'mean "edges"'),
    "not a flag": (workflow([job(1, {"enable": "maybe"})]), '"enable" should be true or false'),
    "duplicate node": (workflow([job(1), job(1)], []), "node 1: duplicate nodeId"),
    "loose edge": (workflow([job(1)], [(1, 9)]), "edge 1 -> 9: there is no node 9"),
    "cycle": (workflow([job(1), job(2)], [(1, 2), (2, 1)]), "cycle: 1 -> 2 -> 1"),
    "one side": (deciding("true", SIDES[:1]), "a decision needs two outgoing edges"),
    "blank script": (deciding(" "), "script is blank"),
    "tutorial script": (deciding("result > 0"), "context"),
    "JavaScript as Groovy": (deciding("context.a === 'b'"), '"language"'),
    "no jobId": (workflow([job(1), {"nodeId": 2, "nodeName": "B"}]), 'node 2 (B): a job node needs a "jobId"'),
    "unknown job": (workflow([job(1, {"jobId": 5})]), "there is no job with id 5"),
    "deleted job": (workflow([job(1)], jobs=[JOBS[0] | {"status": 99}]), "job 1 is deleted"),
    "exported job": (workflow([job(1)], jobs=[JOBS[0] | {"id": None}]), "give it the id that its nodes use"),
    "Java job": (workflow([job(1)], jobs=[{"id": 1, "processorInfo": "com.example.A"}]), '"runOn": "workers"'),
    "no function": (workflow([job(1)], jobs=[{"id": 1, "processorInfo": "sample_jobs:atc"}]), 'not define "atc"'),
    "skeleton": ({"id": 1, "peWorkflowDAG": graph([{"nodeId": 1, "nodeType": 1}])}, "this is a skeleton"),
    "failed reply": ({"success": False, "message": "no such app"}, "request that failed: no such app"),
    "no graph": ({"id": 1, "wfName": "w", "peWorkflowDAG": None}, "the workflow has no graph"),
    "version 3": ({"nodes": [{"jobId": 1, "jobName": "a"}], "edges": []}, "PowerJob version 3"),
    "no zone": (workflow([job(1)], timeExpressionType=2, timeExpression="0 0 1 * * ?"), '"timezone"'),
    "calls itself": ({"id": 1, "dag": graph([nested(1, 1)])}, "call each other in a cycle: f -> f"),
    "bad setting": (workflow([job(1)], airflow={"retries": "many"}), '"airflow.retries" should be a whole number'),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_cause_is_named(folder, name):
    content, says = FAULTS[name]
    with pytest.raises(BadInput) as refusal:
        load(folder.write("f.json", content))
    assert says in str(refusal.value)
    assert "f.json" in str(refusal.value)


@pytest.mark.parametrize(
    ("first", "second", "says"),
    [
        (workflow([job(1)], dagId="x"), workflow([job(2)], dagId="x"), 'the dag_id "x" is defined twice'),
        (workflow([job(1)], id=1, appId=2), workflow([job(1)], id=1, appId=2), "workflow 1 of app 2 is defined twice"),
        (JOBS, JOBS, "job 1 is defined twice"),
    ],
)
def test_a_clash_names_both_files(folder, first, second, says):
    paths = folder.write("a.json", first), folder.write("sub/b.json", second)
    folder.write("user.json", graph([job(1)]) if first is JOBS else workflow([job(1)]))
    checked = Catalog(folder.path).check()
    assert f"{says}, in {paths[0]} and in {paths[1]}" in str(checked.faults[0])
    assert [plan.dag_id for plan in checked.plans] == ([] if first is JOBS else ["user"])


def test_check_lists_every_fault_at_once(folder):
    folder.write("good.json", GOOD)
    folder.write("half.json", GOOD[:-30])
    broken = graph([job(1, {"enable": "?"}), job(2, {"jobId": 9}), decision(3, "(")], [(1, 7)])
    folder.write("many.json", bundle(graph([job(1)]), broken))
    done = folder.command("check", ".")
    assert (done.returncode, done.stdout) == (2, "2 workflows ready, 6 errors, 0 warnings\n")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["1", "true", "{}", "CRON"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
KEYS = """id jobId nodeId nodeType nodeParams nodes edges from to property jobs workflows data dag dagId enable status
lifeCycle timeExpressionType timeExpression timezone airflow alarms pools pool language execution processorInfo
processorType jobParams runOn maxInstanceNum timeLimit appId wfName jobName powerjob alarmConfig logConfig""".split()  # noqa: SIM905


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def assert_loads_or_names_a_fault(folder, data):
    path = folder / "f.json"
    checked = Catalog(folder, {path: data}).check([path])
    assert all(str(fault).startswith(str(path)) for fault in checked.faults)
    assert all(plan.steps for plan in checked.plans)


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return tmp_path_factory.mktemp("empty")


@settings(max_examples=600)
@given(data=st.data())
def test_any_value_in_any_place(empty, data):
    text = json.dumps(data.draw(st.sampled_from([FORMS["bundle"][0], FORMS["graph with jobs"][0]])))
    document = json.loads(text.replace("sample_jobs", "tests.sample_jobs"))
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.sampled_from(list(containers(document))))
        if isinstance(place, dict):
            place[data.draw(st.sampled_from([*place, *KEYS]))] = data.draw(JSON)
        else:
            place.append(data.draw(JSON))
    assert_loads_or_names_a_fault(empty, json.dumps(document).encode())


@settings(max_examples=500)
@given(at=st.integers(0, len(GOOD)), cut=st.integers(0, 20), noise=st.binary(max_size=6))
def test_any_damage_to_the_bytes(empty, at, cut, noise):
    assert_loads_or_names_a_fault(empty, GOOD.encode()[:at] + noise + GOOD.encode()[at + cut :])
