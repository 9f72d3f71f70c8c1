"""Empty Java jobs, on a real PowerJob server and through the gateway. Each has a worker of its own, of the same app.

It adds jobs, workflows and several thousand runs to the app that it is given, so use a server that you can throw away.
"""

import json
import logging
import os
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from benchmarks import authoring, scheduled, shapes
from benchmarks.measure import compare, medians
from powerdag_airflow.core import catalog, engine
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.powerjob.client import connect
from powerdag_airflow.powerjob.gateway import remote
from tests.airflow_stack import Airflow, tuned_settings
from tests.gateway.rig import Gateway, JavaWorker, build_app, until
from tests.postgres import Postgres
from tests.powerjob.app import App

AT_ONCE, CALLERS = 1000, 32
LATE_LOG_SECONDS = 6
"""For which a task's process stays after the task, and would slow the next side down."""
WORKFLOW_SUCCEEDED, JOB_SUCCEEDED = 4, 5


class OnPowerJob:
    """Its times are the server's own, so they leave out the wait for an answer."""

    def __init__(self, client):
        self.client, self.app = client, App(client)
        self.job = self.app.job(processorInfo="App$Empty", timeExpressionType="API")

    def workflow(self, shape):
        edges = [(a - 1, b - 1) for a, b in shape.edges]
        workflow = self.app.workflow(*[self.job] * shape.size, edges=edges)
        return lambda: self._run(workflow)

    def _run(self, workflow):
        run = self.client.call("runWorkflow", workflowId=workflow, delay=0)

        def ended():
            time.sleep(0.3)
            found = self.client.call("fetchWfInstanceInfo", wfInstanceId=run)
            return found["finishedTime"] and found

        found = until(ended)
        assert found["status"] == WORKFLOW_SUCCEEDED, found
        return (found["finishedTime"] - found["actualTriggerTime"]) / 1000

    def burst(self):
        began = time.time()
        with ThreadPoolExecutor(CALLERS) as pool:
            runs = list(pool.map(lambda _: self.client.call("runJob", jobId=self.job, delay=0), range(AT_ONCE)))

        def end_of(run):
            found = self.client.call("fetchInstanceInfo", instanceId=run)
            return found["status"] == JOB_SUCCEEDED and found["finishedTime"]

        return max(until(lambda run=run: end_of(run), pause=0.5) for run in reversed(runs)) / 1000 - began


def burst(gateway, job):
    """Until the caller has every result."""
    began = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as pool:
        handles = list(pool.map(lambda _: remote.start(job, JobContext("", {}, {}), uuid.uuid4().hex), range(AT_ONCE)))
        assert all(pool.map(succeeds, handles)), gateway.output.read_text()[-2000:]
    return time.perf_counter() - began


def succeeds(handle):
    while not (poll := remote.poll(handle, 15)).done:
        handle = poll.handle
    return poll.succeeded


def write(path, shape, job, **fields):
    path.write_text(authoring.ours(shape, jobs=[job | {"id": 1}], **fields))
    return path


def in_process(path):
    plan = catalog.load(path)
    began = time.perf_counter()
    assert engine.run(plan).status == "SUCCEED"
    return time.perf_counter() - began


def inside_task(airflow, dag_id):
    """From its first node's start to its last node's end."""
    report = airflow.wait(dag_id, airflow.run(dag_id))
    assert report["status"] == "SUCCEED", report
    time.sleep(LATE_LOG_SECONDS)
    nodes = report["nodes"].values()
    return seconds(max(node["end"] for node in nodes)) - seconds(min(node["start"] for node in nodes))


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def on_airflow(root, gateway, job, theirs):
    graphs = [shape for shape, _ in theirs]
    (dags := root / "dags").mkdir(parents=True)
    (dags / "bench_jobs.py").write_text(authoring.JOBS_MODULE)
    for shape in graphs:
        write(dags / f"fused_{shape.name}.json", shape, job, execution="fused")
        write(dags / f"java_{shape.name}.json", shape, job)
        write(dags / f"python_{shape.name}.json", shape, authoring.JOBS[0])
    with Airflow(root, scheduled.DEFAULTS | tuned_settings() | {gateway.variable: gateway.uri}) as airflow:
        scheduled.took(airflow, "python_fan")  # Warms every service up.
        for shape, powerjob in theirs:
            ours, peer = medians(5, partial(inside_task, airflow, f"fused_{shape.name}"), powerjob)
            compare(f"Java {shape}, inside a fused task", ours, "PowerJob", peer)
        for shape in graphs:
            sides = (partial(task_per_node, airflow, f"{kind}_{shape.name}") for kind in ("python", "java"))
            python, java = medians(5, *sides)
            compare(f"Java {shape}, a task per node", java, "Python jobs", python)


def task_per_node(airflow, dag_id):
    took = scheduled.took(airflow, dag_id)
    time.sleep(LATE_LOG_SECONDS)
    return took


def main(_seed, server):
    """`server` is the URI of a connection to it: http://APP:PASSWORD@127.0.0.1:7700."""
    os.environ["AIRFLOW_CONN_POWERJOB_DEFAULT"] = server
    client = connect("powerjob_default")
    jobs_log = logging.getLogger("powerdag.job")  # Out of the table's way, and still written.
    jobs_log.handlers, jobs_log.propagate = [logging.FileHandler(os.devnull)], False
    app, powerjob = client.settings.app_name, OnPowerJob(client)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        root, class_path = Path(folder), build_app(Path(folder), "5.1.1")
        database = stack.enter_context(Postgres(fsync="on"))
        gateway, shared = (stack.enter_context(Gateway(root, state=state)) for state in (None, database.uri))
        for tag, to in enumerate((gateway, shared, SimpleNamespace(port=urlsplit(server).port))):
            stack.enter_context(JavaWorker(class_path, root, to, f"worker-{tag}", app, quick=False))
        until(lambda: gateway.workers() and shared.workers())
        time.sleep(10)  # For the third worker's first heartbeat.

        jobs = [each.job("Empty", appName=app) for each in (gateway, shared)]
        bursts = [partial(burst, gateway, jobs[0]), partial(burst, shared, jobs[1]), powerjob.burst]
        theirs = [(shape, powerjob.workflow(shape)) for shape in (shapes.chain(10), shapes.fan(22))]
        medians(2, *bursts)  # Warms the JVMs up.
        medians(10, *(run for _, run in theirs))
        job = json.loads(jobs[0].model_dump_json(by_alias=True, exclude_defaults=True))
        for shape, run in theirs:
            ours, peer = medians(9, partial(in_process, write(root / "flow.json", shape, job)), run)
            compare(f"Java {shape}, in process", ours, "PowerJob", peer)
        *ours, peer = medians(5, *bursts)
        for state, took in zip(("SQLite", "Postgres"), ours, strict=True):
            compare(f"{AT_ONCE:,} Java jobs at once, state in {state}", took, "PowerJob", peer)
        on_airflow(root / "airflow", gateway, job, theirs)
