"""Passwords, long values, and how much travels."""

import json
from urllib.parse import quote

import pytest

from powerdag_airflow.core import limits, masking
from tests.builders import bundle, graph, job, nested, runs, workflow

PASSWORD = "p@ss/wörd 1"
either_way = pytest.mark.parametrize("execution", ["tasks", "fused"])


def all_stored(airflow):
    xcoms = [[task.xcom for task in run.instances.values()] for run in airflow.runs.values()]
    children = [run.conf for run in airflow.runs.values() if run.run_id.startswith("nested")]
    return json.dumps([[run.sections for run in airflow.runs.values()], xcoms, children], ensure_ascii=False)


@either_way
def test_a_password_reaches_jobs_and_neither_the_store_nor_people(airflow, tmp_path, monkeypatch, execution):
    monkeypatch.setattr(masking, "_remembered", frozenset({"of-a-connection"}))
    said = f"{PASSWORD} {quote(PASSWORD, safe='')} of-a-connection"
    login = job(1, password=PASSWORD, result=[said], append={"token": "t0ken-9", "pin_secret": "42"})
    child = graph([job(1, copy={"innocent": "token"}, echo="dbPassword")])
    parent = graph([login, job(2, journal=tmp_path / "after", fail=1), nested(3, 2), job(4, journal=tmp_path / "last")])
    airflow.add("w", bundle(parent, child, execution=execution))
    run = airflow.trigger("w_1", {"dbPassword": "given-one", "day": "monday"})
    airflow.finish(run)
    monkeypatch.setattr(masking, "_remembered", frozenset())  # The retry is another process.
    airflow.retry(run)
    report = airflow.finish(run)

    assert [seen["upstream"]["node_1"] for seen in runs(tmp_path / "after")] == [[said]] * 2
    [last] = runs(tmp_path / "last")
    true = {"dbPassword": "given-one", "day": "monday", "token": "t0ken-9", "pin_secret": "42", "innocent": "t0ken-9"}
    assert (last["context"], last["upstream"]["node_3"]) == (true, "given-one")
    assert report.context == dict.fromkeys(true, "***") | {"day": "monday"}
    assert (report.nodes[1].result, report.nodes[3].result) == (["*** *** ***"], "***")
    for secret in (PASSWORD, quote(PASSWORD, safe=""), "of-a-connection", "t0ken-9", "given-one"):
        assert secret not in all_stored(airflow) + json.dumps(report.to_json(), ensure_ascii=False)


@either_way
def test_text_that_looks_like_a_reference_stays_text(airflow, tmp_path, execution):
    text = f"\ufdd01/{'0' * 32}/5"
    nodes = [job(1, append={"k": text}, result=text), job(2, journal=tmp_path / "seen")]
    airflow.add("w", workflow(nodes, execution=execution))
    report = airflow.finish(airflow.trigger("w"))
    [seen] = runs(tmp_path / "seen")
    assert (report.context, seen["context"], seen["upstream"]["node_1"]) == ({"k": text}, {"k": text}, text)


def test_appends_that_would_pass_the_limit_together_fail_the_later_node(airflow, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXT_CHARS", 1000)
    airflow.add("w", workflow([job(1, append={"a": "x" * 600}), job(2, append={"b": "y" * 600})], []))
    report = airflow.finish(airflow.trigger("w"))
    assert (list(report.context), 'context key "b" takes the context' in report.result) == (["a"], True)


def test_init_params_that_cannot_be_read_fail_the_run_before_any_job(airflow, tmp_path):
    airflow.add("w", workflow([job(1, journal=tmp_path / "never")]))
    report = airflow.finish(airflow.trigger("w", '{"mode": '))
    assert (report.status, "start like a JSON object" in report.result, runs(tmp_path / "never")) == (
        "FAILED",
        True,
        [],
    )


def test_a_conf_that_is_copied_from_a_child_starts_a_run_on_the_same_context(airflow, tmp_path):
    airflow.add("w", bundle(graph([nested(1, 2)]), graph([job(1, journal=tmp_path / "seen")])))
    airflow.finish(airflow.trigger("w_1", {"big": "x" * 50_000}))
    conf = list(airflow.runs.values())[-1].conf
    again = airflow.trigger("w_2")
    again.conf = conf
    airflow.finish(again)
    assert (len(json.dumps(conf)) < 200, [len(seen["context"]["big"]) for seen in runs(tmp_path / "seen")]) == (
        True,
        [50_000] * 2,
    )


@either_way
def test_a_value_travels_only_to_the_jobs_that_read_it(airflow, execution):
    size, value = 40, "x" * 50_000
    nodes = [job(1, append={1: value}), *(job(n, copy={n: str(n - 1)}) for n in range(2, size + 1))]
    airflow.add("w", workflow(nodes, execution=execution))
    assert len(airflow.finish(airflow.trigger("w")).context) == size
    assert airflow.bytes_moved < 2.2 * size * len(value)
