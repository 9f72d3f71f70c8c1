"""Past a limit, the command refuses in words, under a cap on memory and processor time."""

import json
import resource

import pytest

from powerdag_airflow.core import limits
from powerdag_airflow.core.decisions.script import MAX_SCRIPT_CHARS
from tests.builders import bundle, decision, graph, job, nested, workflow


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 1024**3,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def nesting(levels, calls=1):
    callers = (graph([nested(n, level + 2) for n in range(calls)]) for level in range(levels))
    return bundle(*callers, graph([job(1)]))


PAST = {
    "file size": (lambda: json.dumps(workflow([job(1)])) + " " * limits.FILE_BYTES, "over the limit of 64 MiB"),
    "nodes": (lambda: json.dumps(workflow([job(n) for n in range(limits.NODES + 1)], [])), "over the limit of 200,000"),
    "JSON nesting": (lambda: '{"wfName": ' + "[" * 1_000_000, "nested deeper than the limit of 200"),
    "JSON nesting in text": (lambda: {"peWorkflowDAG": "[" * 1_000_000}, "not JSON"),
    "workflow nesting": (lambda: nesting(2000), "nested deeper than the limit of 32"),
    "nested nodes": (lambda: nesting(30, calls=10), "over the limit of 1,000,000"),
    "script size": (
        lambda: workflow([decision(1, "1+" * MAX_SCRIPT_CHARS + "1"), job(2)], [(1, 2, "true"), (1, 2, "false")]),
        "the limit is 65,536",
    ),
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit(folder, name):
    content, says = PAST[name]
    done = folder.command("check", folder.write("f.json", content()), preexec_fn=capped)
    assert (done.returncode, says in done.stderr) == (2, True), done.stderr[:500]


def test_a_sparse_file_of_many_gigabytes_is_not_read(folder):
    path = folder.write("f.json", workflow([job(1)]))
    with path.open("r+b") as file:
        file.truncate(20 * 1024**3)
    assert "over the limit of 64 MiB" in folder.command("check", ".", preexec_fn=capped).stderr


def test_the_deepest_nesting_runs(folder):
    done = folder.command("run", folder.write("f.json", nesting(limits.WORKFLOW_NESTING)), "--json")
    assert (done.returncode, done.stdout.count('"child"')) == (0, limits.WORKFLOW_NESTING)


def test_stacked_diamonds_are_checked_in_linear_time(folder):
    edges = [(n + a, n + b) for n in range(0, 30_000, 3) for a, b in [(0, 1), (0, 2), (1, 3), (2, 3)]]
    path = folder.write("f.json", json.dumps(workflow([job(n) for n in range(30_001)], edges)))
    assert folder.command("check", path, preexec_fn=capped).returncode == 0
