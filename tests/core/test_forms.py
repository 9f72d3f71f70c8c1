"""Every form of file, as people really save it, gives the same workflow."""

import json

import pytest

from powerdag_airflow import load, run
from powerdag_airflow.core.catalog import Catalog
from tests.builders import JOBS, decision, graph, job, statuses, workflow

NODES = [
    job(1, {"nodeName": "读取 order"}, append={"n": 3}),
    decision(2, "context.n == '3'"),
    job(3, {"skipWhenFailed": True}, fail=1),
    job(4),
    job(5, {"enable": False}),
    job(6, {"skipWhenFailed": False}, result="end"),
]
GRAPH = graph(NODES, [(1, 2), (2, 3, "true"), (2, 4, "false"), (3, 5), (5, 6), (4, 6)])
WORKFLOW = {"id": 7, "wfName": "订单", "peWorkflowDAG": GRAPH, "timeExpressionType": "API"}
ENDS = {1: "SUCCEED", 2: "SUCCEED", 3: "FAILED", 4: "CANCELED", 5: "SUCCEED", 6: "SUCCEED"}

FORMS = {
    "graph": (GRAPH, "a_b"),
    "graph with jobs": (GRAPH | {"jobs": JOBS}, "a_b"),
    "workflow": (WORKFLOW, "a_b"),
    "own dag_id": (WORKFLOW | {"dagId": "mine"}, "mine"),
    "other spelling": ({"id": 7, "pEWorkflowDAG": GRAPH}, "a_b"),
    "graph as text": ({"id": 7, "peDAG": json.dumps(GRAPH)}, "a_b"),
    "envelope": ({"success": True, "data": WORKFLOW, "message": None}, "a_b"),
    "bundle": ({"workflows": [WORKFLOW], "jobs": JOBS}, "a_b_7"),
    "list": ([WORKFLOW], "a_b_7"),
    "page": ({"success": True, "data": {"index": 0, "pageSize": 10, "totalItems": 1, "data": [WORKFLOW]}}, "a_b_7"),
}


def changed(value, change):
    if isinstance(value, list):
        return [changed(item, change) for item in value]
    return change({key: changed(item, change) for key, item in value.items()}) if isinstance(value, dict) else value


def as_text(kind):
    return lambda found: {key: json.dumps(value) if type(value) is kind else value for key, value in found.items()}


def with_leftovers(found):
    if "nodeId" in found:
        return found | {"status": 4, "result": "false", "instanceId": 1, "disableByControlNode": True, "x": None}
    return found | {"enable": False} if "from" in found else found


def with_names(found):
    return found | {"nodeType": ["JOB", "DECISION"][found.get("nodeType", 1) - 1]} if "nodeId" in found else found


def dumped(document):
    return json.dumps(document, ensure_ascii=False, indent=2)


SAVED = {
    "clean": lambda document: dumped(document).encode(),
    "byte-order mark": lambda document: dumped(document).encode("utf-8-sig"),
    "UTF-16": lambda document: dumped(document).encode("utf-16"),
    "CRLF": lambda document: dumped(document).replace("\n", "\r\n").encode(),
    "escaped": lambda document: json.dumps(document).encode(),
    "reordered": lambda document: dumped(changed(document, lambda found: dict(reversed(found.items())))).encode(),
    "ids as text": lambda document: dumped(changed(document, as_text(int))).encode(),
    "flags as text": lambda document: dumped(changed(document, as_text(bool))).encode(),
    "enums as names": lambda document: dumped(changed(document, with_names)).encode(),
    "leftovers of a run": lambda document: dumped(changed(document, with_leftovers)).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_however_it_is_saved(folder, form, saved):
    document, dag_id = FORMS[form]
    folder.write("all jobs/任务.json", SAVED[saved]({"success": True, "data": JOBS}))
    folder.write("a b.json", SAVED[saved](document))
    checked = Catalog(folder.path).check()
    assert (checked.faults, checked.warnings) == ([], [])
    [plan] = checked.plans
    report = run(plan).to_json()
    assert (plan.dag_id, statuses(report), report["result"]) == (dag_id, ENDS, "end")
    assert report["nodes"]["1"]["name"] == "读取 order"


@pytest.mark.parametrize(
    "text",
    [
        '{"nodes": [{"id": "a"}], "edges": [{"source": "a", "target": "b"}]}',
        '{"nodes": [{"nodeId": "abc", "type": "x"}], "edges": []}',
        '{"jobs": [{"name": "build"}], "workflows": {"version": 2}}',
        '{"name": "package", // a comment',
        "[1, 2]",
        "",
    ],
)
def test_other_tools_files_are_left_alone(folder, text):
    folder.write("theirs.json", text)
    checked = Catalog(folder.path).check()
    assert (checked.plans, checked.faults, checked.warnings) == ([], [], [])


@pytest.mark.parametrize(("syntax", "lines"), [("glob", "drafts/\n*.old.json # x"), ("regexp", "^drafts\n\\.old\\.")])
def test_airflowignore_is_obeyed(folder, syntax, lines):
    folder.write(".airflowignore", lines)
    for name in ("drafts/a.json", "sub/b.old.json", "sub/c.json"):
        folder.write(name, workflow([job(1)]))
    assert [plan.dag_id for plan in Catalog(folder.path, ignore_syntax=syntax).check().plans] == ["c"]


def test_defaults_apply_downwards_and_the_nearest_wins(folder):
    folder.write("powerdag.json", {"defaults": {"timezone": "Asia/Shanghai", "airflow": {"queue": "a", "owner": "b"}}})
    folder.write("sub/powerdag.json", {"defaults": {"airflow": {"queue": "c"}}})
    folder.write("sub/f.json", workflow([job(1)], timeExpressionType="CRON", timeExpression="0 0 1 * * ?"))
    [plan] = Catalog(folder.path).check().plans
    assert (plan.workflow.timezone, plan.workflow.airflow) == ("Asia/Shanghai", {"queue": "c", "owner": "b"})


def test_a_job_in_the_nodes_own_file_comes_first(folder):
    folder.write("jobs.json", [{"id": 1, "processorInfo": "sample_jobs:act_async"}])
    assert load(folder.write("f.json", workflow([job(1)]))).steps[1].job.processor_info == "sample_jobs:act"


def test_ids_keep_all_64_bits(folder):
    large = 2**63 - 1
    report = run(folder.write("f.json", workflow([job(large), job(str(large - 1))])))
    assert list(report.to_json()["nodes"]) == [str(large), str(large - 1)]
