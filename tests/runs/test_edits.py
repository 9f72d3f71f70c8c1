"""A workflow that is edited while a run of it is under way, or before a retry."""

import pytest

from powerdag_airflow import BadInput, load, run
from powerdag_airflow.runs.messages import Update
from tests.builders import bundle, decision, graph, job, nested, runs, workflow

EDGES = [(1, 2), (2, 3, "true"), (2, 4, "false"), (3, 5)]


def original(folder, **third):
    def step(node_id, **more):
        return job(node_id, journal=folder / str(node_id), append={f"from {node_id}": 1}, **more)

    return {1: step(1), 2: decision(2, "true"), 3: step(3, **third), 4: step(4), 5: step(5)}


def renumbered(nodes):
    return [*list(nodes.values())[1:], nodes[1] | {"nodeId": 9}], [(9, 2), *EDGES[1:]], {}


HARMFUL = {
    "swap the sides": (lambda nodes: (nodes.values(), [(1, 2), (2, 4, "true"), (2, 3, "false"), (3, 5)], {}), "edges"),
    "renumber": (renumbered, "node 1 (node_1) is SUCCEED in that run, and is no longer in the workflow"),
    "insert above": (lambda nodes: ([*nodes.values(), job(6)], [(6, 1), *EDGES], {}), "the edges into it"),
    "remove": (lambda nodes: (list(nodes.values())[1:], EDGES[1:], {}), "no longer in the workflow"),
    "change a job": (lambda nodes: ((nodes | {1: job(1)}).values(), EDGES, {}), "parameters"),
    "change a script": (lambda nodes: ((nodes | {2: decision(2, "false")}).values(), EDGES, {}), "script"),
}
FUSE = {"fuse": (lambda nodes: (nodes.values(), EDGES, {"execution": "fused"}), '"execution" has changed')}


def edited(nodes, edit, **fields):
    new_nodes, edges, more = edit(nodes)
    return workflow(list(new_nodes), edges, **fields | more)


@pytest.mark.parametrize("scheduler_knows", [True, False])
@pytest.mark.parametrize("name", HARMFUL | FUSE)
def test_an_edit_of_what_has_run_fails_the_run_until_it_is_undone(airflow, tmp_path, name, scheduler_knows):
    (edit, says), nodes = (HARMFUL | FUSE)[name], original(tmp_path)
    airflow.add("w", workflow(list(nodes.values()), EDGES))
    started = airflow.trigger("w")
    airflow.pause_at(started, "node_3")
    airflow.add("w", edited(nodes, edit), parse=scheduler_knows)
    assert (airflow.report(started).status == "FAILED") == scheduler_knows
    airflow.run_until()
    airflow.parse()
    report = airflow.finish(started)
    assert (report.status, says in report.result, runs(tmp_path / "5")) == ("FAILED", True, [])
    with pytest.raises(BadInput, match="after an edit"):
        airflow.retry(started)
    airflow.clear(started, only_failed=True)
    assert (says in airflow.finish(started).result, runs(tmp_path / "5")) == (True, [])

    airflow.add("w", workflow(list(nodes.values()), EDGES))
    airflow.retry(started)
    report = airflow.finish(started)
    assert (report.status, list(report.context)) == ("SUCCEED", ["from 1", "from 3", "from 5"])
    assert [len(runs(tmp_path / name)) for name in "1345"] == [1, 1, 0, 1]


@pytest.mark.parametrize("name", HARMFUL | FUSE)
def test_a_whole_clear_takes_any_edit(airflow, tmp_path, name):
    nodes = original(tmp_path, fail=1)
    airflow.add("w", workflow(list(nodes.values()), EDGES))
    started = airflow.trigger("w")
    airflow.finish(started)
    path = airflow.add("w", edited(nodes, (HARMFUL | FUSE)[name][0]))
    airflow.clear(started)
    report, fresh = airflow.finish(started), run(path)
    assert (report.status, report.context, list(report.nodes)) == ("SUCCEED", fresh.context, list(fresh.nodes))


@pytest.mark.parametrize("name", HARMFUL)
def test_a_retry_cannot_mix_two_versions_fused_or_in_process(airflow, tmp_path, name):
    (edit, says), nodes = HARMFUL[name], original(tmp_path, fail=9)
    path = airflow.add("w", workflow(list(nodes.values()), EDGES, execution="fused"))
    started, saved = airflow.trigger("w"), run(path)
    airflow.finish(started)
    airflow.add("w", edited(nodes, edit, execution="fused"))
    for retry in (lambda: airflow.retry(started), lambda: run(load(path), resume=saved)):
        with pytest.raises(BadInput, match="after an edit") as refusal:
            retry()
        assert says in str(refusal.value)
    airflow.clear(started, only_failed=True)
    report = airflow.finish(started)
    assert (report.status, says in report.result, list(report.nodes)) == ("FAILED", True, [1, 2, 3, 4, 5])


@pytest.mark.parametrize("scheduler_knows", [True, False])
def test_an_edit_of_what_is_yet_to_run_goes_on(airflow, tmp_path, scheduler_knows):
    nodes = original(tmp_path)
    airflow.add("w", workflow(list(nodes.values()), EDGES))
    started = airflow.trigger("w")
    airflow.pause_at(started, "node_3")
    nodes |= {1: nodes[1] | {"nodeName": "Renamed"}, 5: job(5, copy={"copied": "new"}), 6: job(6, append={"new": 1})}
    airflow.add("w", workflow(list(nodes.values()), [*EDGES[:3], (3, 6), (6, 5)]), parse=scheduler_knows)
    airflow.run_until(lambda: started.instances["node_5"].state == "up_for_reschedule")
    airflow.parse()
    report = airflow.finish(started)
    assert (report.status, list(report.context)) == ("SUCCEED", ["from 1", "from 3", "new", "copied"])


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_a_failed_node_can_be_mended_and_a_password_changed(airflow, execution):
    def document(password, **last):
        return bundle(graph([nested(1, 2)]), graph([job(1, password=password), job(2, **last)]), execution=execution)

    airflow.add("w", document("old-secret", fail=1))
    started = airflow.trigger("w_1")
    airflow.finish(started)
    airflow.add("w", document("new-secret", result="mended"))
    airflow.retry(started)
    report = airflow.finish(started)
    assert (report.result, report.nodes[1].child.nodes[1].tries) == ("mended", 1)


def test_a_fused_task_that_is_at_work_ends_as_the_old_file_would(airflow, tmp_path):
    nodes = original(tmp_path)
    airflow.add("w", workflow(list(nodes.values()), EDGES, execution="fused"))
    started = airflow.trigger("w")
    airflow.pause_at(started, "workflow", Update).step()
    airflow.add("w", edited(nodes, renumbered, execution="fused"))
    report = airflow.finish(started)
    assert (report.status, list(report.nodes)) == ("SUCCEED", [1, 2, 3, 4, 5])
