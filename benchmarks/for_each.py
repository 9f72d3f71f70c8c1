"""A for-each node against a stock mapped task under the real scheduler, and alone in process."""

import sys
import tempfile
import time

from benchmarks import authoring
from benchmarks.measure import compare, duration, row
from benchmarks.scheduled import DEFAULTS, took
from powerdag_airflow import Flow
from tests.airflow_stack import Airflow, tuned_settings

STOCK = """
from airflow.sdk import DAG, task

with DAG("stock_{count}", is_paused_upon_creation=False):
    @task
    def items():
        return list(range({count}))

    @task
    def each(item):
        return 1

    @task
    def gather(results):
        return list(results)

    gather(each.expand(item=items()))
"""


def ours(count):
    node = {"nodeId": 1, "jobId": 1, "forEach": {"items": "list"}}
    return {"nodes": [node], "edges": [], "jobs": authoring.JOBS, "params": {"list": list(range(count))}}


def main(_seed, count=1000, in_process=100_000):
    flow = Flow()
    flow.job(lambda ctx: ctx.workflow_context["item"], for_each="list")
    began = time.perf_counter()
    assert len(flow.run({"list": list(range(in_process))}).result) == in_process
    row(f"{in_process:,} items in process", duration(time.perf_counter() - began), "", "")
    with tempfile.TemporaryDirectory() as root:
        airflow = Airflow(root, DEFAULTS | tuned_settings())
        airflow.add("bench_jobs.py", authoring.JOBS_MODULE, parse=False)
        for size in (40, count):
            airflow.add(f"ours_{size}", ours(size), parse=False)
            airflow.add(f"stock_{size}.py", STOCK.format(count=size), parse=False)
        with airflow:
            *_warming_up, mine, theirs = (
                took(airflow, f"{who}_{size}") for size in (40, count) for who in ("ours", "stock")
            )
    compare(f"{count:,} items (tuned)", mine, "a stock mapped task", theirs)


if __name__ == "__main__":
    main(0, *map(int, sys.argv[1:]))
