"""The stated limits, on MySQL's default settings."""

import pytest

from powerdag_airflow.core import limits
from tests.builders import bundle, graph, job, nested, workflow
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.thorough]

JOBS = """
import hashlib, pathlib

def text(size):
    return ("中😀" * size)[:size]

def grow(ctx):
    for number in range(int(ctx.workflow_context["keys"])):
        ctx.append(f"k{number}", text(int(ctx.workflow_context["size"])))
    return text(int(ctx.workflow_context["size"]))

def measure(ctx):
    flag = pathlib.Path(ctx.job_params)
    if not flag.exists():
        flag.touch()
        raise RuntimeError("once")
    values = [value for key, value in ctx.workflow_context.items() if key.startswith("k") and key != "keys"]
    whole = all(value == text(len(value)) for value in values)
    return [whole, sum(map(len, values)), sum(len(each or "") for each in ctx.upstream.by_task_id.values())]
"""


@pytest.fixture
def measured(airflow, tmp_path):
    """A job fills the context, and then a child and a last job measure it. Each of those two is retried once."""

    def run(name, execution, init_params):
        jobs = [{"id": n, "processorInfo": f"big_jobs:{name}"} for n, name in enumerate(("grow", "measure"), 1)]
        child, last = ({"nodeId": 3, "jobId": 2, "nodeParams": str(tmp_path / each)} for each in ("child", "last"))
        parent = graph([{"nodeId": 1, "jobId": 1}, nested(2, 2), last], [(1, 2), (1, 3), (2, 3)])
        airflow.add("big_jobs.py", JOBS, parse=False)
        airflow.add(name, bundle(parent, graph([child]), jobs=jobs, execution=execution))
        airflow.wait_for_dag(f"{name}_1")
        # Airflow's own route would first write them to its audit log, which holds 64 KB on MySQL.
        reply = airflow.api("POST", f"/powerdag/api/dags/{name}_1/runs", json={"initParams": init_params})
        started = f"{name}_1", reply["runId"]
        for _ in range(2):
            assert "once" in airflow.wait(*started)["result"]
            airflow.operate(*started, "retry")
        report = airflow.wait(*started)
        assert airflow.api("GET", "/powerdag/api/dags")["total"] >= 2
        return report

    return run


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_long_init_params_appends_and_results(airflow, measured, execution):
    init_params = {"keys": 1, "size": 300_000, "k given": "中😀" * 300_000}
    report = measured(f"long_{execution}", execution, init_params)
    assert (report["result"], report["nodes"]["2"]["result"]) == ([True, 900_000, 300_003], [True, 900_000, 0])
    assert (len(report["context"]["k0"]), report["nodes"]["1"]["tries"]) == (300_000, 1)


@pytest.mark.slow
@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_the_longest_values_in_the_largest_context(airflow, measured, execution):
    size = limits.CONTEXT_VALUE_CHARS - 20
    report = measured(f"most_{execution}", execution, {"keys": 4, "size": size})
    assert report["result"] == [True, 4 * size, size + 3]


@pytest.mark.slow
def test_the_longest_init_params(airflow, measured):
    size = limits.CONTEXT_CHARS - 100
    init_params = {"keys": 0, "size": 0, "k given": ("中😀" * size)[:size]}
    assert measured("given", "tasks", init_params)["result"] == [True, size, 3]


def test_names_items_and_results_may_hold_emoji(airflow):
    nodes = [job(1, {"nodeName": "装载 🚚", "forEach": {"items": "list"}}, echo="item")]
    airflow.add("emoji", workflow(nodes, wfName="每晚 🌙", wfDescription="✅ 🎉", params={"list": ["🇪🇺", "亚洲"]}))
    airflow.add("tagged", workflow([job(1)], airflow={"tags": ["🚚"]}))
    until(lambda: "MySQL cannot store U+1F69A" in airflow.import_errors(), "the refusal", 60)
    report = airflow.wait("emoji", airflow.run("emoji"))
    assert (report["result"], report["nodes"]["1"]["name"]) == (["🇪🇺", "亚洲"], "装载 🚚")
