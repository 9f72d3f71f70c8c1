"""The samples of what runs keep in Airflow's database. tests/upgrade has whole runs of format 1."""

import pytest

from powerdag_airflow import BadInput
from powerdag_airflow.runs.formats import TaskRecord
from powerdag_airflow.runs.store import Format1
from tests.builders import bundle, graph, job, nested
from tests.core.test_stored import holds, sample


def test_a_run_of_format_2_opens_whole_and_resumes(airflow):
    stored = sample("database-2.txt")
    airflow.add("workflow-2", sample("workflow-2.json"))
    for each in stored["runs"]:
        run = airflow.trigger(each["dagId"], run_id=each["runId"])
        run.conf, run.state, run.sections = each["conf"], each["state"], each["sections"]
        for task_id, instance in run.instances.items():
            instance.state, instance.try_number, instance.max_tries = each["tasks"][task_id]
    run = next(iter(airflow.runs.values()))
    assert holds(airflow.report(run).to_json(), stored["report"])
    for path in ([3, 2], [5, 2]):
        airflow.mark_success(run, path)
    airflow.retry(run)
    report = airflow.finish(run)
    assert (report.status, report.nodes[1].tries) == ("SUCCEED", 1)
    assert report.context == {
        "day": "一",
        "token": "***",
        "long": "长" * 300,
        "b": "2",
        "tried": "1",
        "c": "3",
        "copied": "***",
    }


def test_a_record_and_a_journal_of_format_1_open(airflow):
    stored = sample("database-1.txt")
    airflow.add(
        "w",
        bundle(
            graph([job(1), nested(2, 2, execution="fused")]),
            graph([job(1), job(2), nested(3, 3)]),
            graph([job(1), job(2)]),
        ),
    )
    run = airflow.trigger("w_1")
    states = {("node_2", key): text for key, text in stored["journal"].items()}
    states["node_2", "powerdag"] = '1{"node":{"status":"RUNNING","tries":1}}'
    run.format_1 = lambda: Format1(
        {("node_1", "powerdag"): stored["record"].replace('"child":["child","nested__1"],', "")}, states
    )
    run.set_task_states({"node_1": "success", "node_2": "running"})
    first, second = airflow.report(run).nodes.values()
    assert (first.status, first.result, first.appended, first.progress, first.message) == (
        "SUCCEED",
        [1],
        {"a": "1"},
        0.5,
        "half",
    )
    child = second.child.nodes[3].child
    assert (child.nodes[2].result, child.context) == ("late", {"day": "一", "a": "1", "b": "2", "c": "3"})


def test_a_newer_format_is_refused():
    with pytest.raises(BadInput, match="upgrade"):
        TaskRecord.load("3{}")
