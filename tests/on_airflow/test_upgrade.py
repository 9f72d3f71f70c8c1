"""Runs that an earlier release stored open whole, and go on. tests/upgrade describes them."""

import pytest

from tests.builders import runs, statuses
from tests.upgrade import restore

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]

FREE_TO_CHANGE = {"format", "order", "seen"}
FIRST = {"mode": "full", "城市": "上海"}
"""The context after each sample's first job."""


def fields_of(old, new):
    """`new` without the fields that reports have gained, or may change. Contexts and results stay whole."""
    kept = {name: new.get(name, "is missing") for name in old.keys() - FREE_TO_CHANGE}
    if "nodes" in old and "nodes" in new:
        kept["nodes"] = {key: fields_of(old["nodes"].get(key, node), node) for key, node in new["nodes"].items()}
    if old.get("child") and new.get("child"):
        kept["child"] = fields_of(old["child"], new["child"])
    return kept


def assert_opens_whole(airflow, restored):
    old = restored.report
    assert fields_of(old, airflow.report(*restored.run)) == fields_of(old, old)


def clear_tasks(airflow, run, **which):
    clear = {"dry_run": False, "dag_run_id": run[1], **which}
    airflow.api("POST", f"/api/v2/dags/{run[0]}/clearTaskInstances", json=clear)


def cleared_unopened(airflow, restored):
    """Airflow's own button, before anything of ours has had a chance to convert the run."""
    clear_tasks(airflow, restored.run)


def opened_and_retried(airflow, restored):
    assert_opens_whole(airflow, restored)
    airflow.operate(*restored.run, "retry")


either_retry = pytest.mark.parametrize("retry", [opened_and_retried, cleared_unopened])


def run_counts(journals):
    return {path.name: len(runs(path)) for path in journals.iterdir() if path.name != "gate"}


def last_seen(journal):
    """The context, and the upstream results by task id."""
    seen = runs(journal)[-1]
    return seen["context"], {key: value for key, value in seen["upstream"].items() if key.startswith("node_")}


def test_a_finished_run_opens_and_still_passes_on_a_result_that_holds_a_password(airflow, tmp_path):
    restored = restore(airflow, "finished", tmp_path)
    assert_opens_whole(airflow, restored)
    clear_tasks(airflow, restored.run, task_ids=["node_6"], only_failed=False)
    report = airflow.wait(*restored.run)
    assert (report["status"], report["context"]) == ("SUCCEED", restored.report["context"])
    assert run_counts(tmp_path) == {"first": 1, "inner": 1, "login": 1, "last": 2}
    assert runs(tmp_path / "last")[-1]["upstream"]["login"] == "signed in with sample-password"
    assert "sample-password" not in str(report)


@either_retry
def test_a_failed_run_resumes_with_its_child(airflow, tmp_path, retry):
    restored = restore(airflow, "failed", tmp_path)
    retry(airflow, restored)
    report = airflow.wait(*restored.run)
    assert report["status"] == "SUCCEED", report
    assert statuses(report) == {1: "SUCCEED", 2: "FAILED", 3: "SUCCEED", 4: "SUCCEED", 5: "SUCCEED"}
    once, twice = ("first", "tolerated", "inner_first", "last"), ("breaks", "inner_second")
    assert run_counts(tmp_path) == dict.fromkeys(once, 1) | dict.fromkeys(twice, 2)
    context, upstream = last_seen(tmp_path / "breaks")
    assert context.items() >= restored.report["context"].items()  # It may also see the child's, beside it.
    assert upstream == {"node_1": {"rows": 3}, "node_2": "RuntimeError: on purpose"}
    in_child = FIRST | {"tolerated": "true", "inner": "1", "second": "2"}
    assert last_seen(tmp_path / "inner_second") == (in_child, {"node_1": "inner one"})
    joined = in_child | {"before_failing": "kept"}
    assert last_seen(tmp_path / "last") == (joined, {"node_3": "mended", "node_4": "inner two"})
    assert report["context"] == joined | {"copied": "1"}


@either_retry
def test_a_fused_run_resumes_after_its_marked_node(airflow, tmp_path, retry):
    restored = restore(airflow, "fused", tmp_path)
    retry(airflow, restored)
    report = airflow.wait(*restored.run)
    assert report["status"] == "SUCCEED", report
    assert run_counts(tmp_path) == dict.fromkeys(("first", "inner_first", "inner_second", "inner_last", "last"), 1)
    context = FIRST | {"inner": "1", "second": "2"}
    assert last_seen(tmp_path / "inner_last") == (context, {"node_1": "inner one", "node_2": "mark as successful node"})
    context |= {"third": "3"}
    assert last_seen(tmp_path / "last") == (context, {"node_1": {"rows": 3}, "node_2": "inner three"})
    assert report["context"] == context | {"copied": "1"}


@either_retry
def test_a_stopped_run_resumes_at_the_job_that_was_stopped(airflow, tmp_path, retry):
    restored = restore(airflow, "stopped", tmp_path)
    (tmp_path / "gate").touch()
    retry(airflow, restored)
    report = airflow.wait(*restored.run)
    assert (report["status"], report["context"]) == ("SUCCEED", FIRST | {"held": "1", "copied": "1"}), report
    assert run_counts(tmp_path) == {"first": 1, "held": 2, "last": 1}
    context = FIRST | {"held": "1"}  # It had appended that before it was stopped.
    assert last_seen(tmp_path / "held") == (context, {"node_1": {"rows": 3}})
    assert last_seen(tmp_path / "last") == (context, {"node_2": "let go"})


def test_a_run_that_waits_on_its_child_goes_on(airflow, tmp_path):
    airflow.cli("pools", "set", "upgrade_gate", 0, "Holds the child's second job back.")
    restored = restore(airflow, "waiting", tmp_path)
    assert_opens_whole(airflow, restored)
    airflow.cli("pools", "set", "upgrade_gate", 1, "Lets it go.")
    report = airflow.wait(*restored.run)
    assert report["status"] == "SUCCEED", report
    assert run_counts(tmp_path) == dict.fromkeys(("first", "inner_first", "inner_second", "last"), 1)
    assert last_seen(tmp_path / "inner_second") == (FIRST | {"inner": "1"}, {"node_1": "inner one"})
    context = FIRST | {"inner": "1", "second": "2"}
    assert last_seen(tmp_path / "last") == (context, {"node_1": {"rows": 3}, "node_2": "inner two"})
    assert report["context"] == context | {"copied": "1"}
