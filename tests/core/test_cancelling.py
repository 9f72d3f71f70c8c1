"""Time limits and stops in process. None of them raises into a thread."""

import logging
import subprocess
import threading
import time

import pytest

from powerdag_airflow import Execution, Flow, Status
from powerdag_airflow.core import limits
from tests.airflow_stack import gone
from tests.builders import workflow
from tests.waiting import until


@pytest.mark.parametrize("how", ["time limit", "stop"])
def test_a_job_is_told_and_left_to_return_and_its_late_appends_are_dropped(how):
    started, release, returned, heard = threading.Event(), threading.Event(), threading.Event(), []

    def stubborn(ctx):
        ctx.on_cancel(lambda: heard.append("callback"))
        ctx.append("early", 1)
        started.set()
        release.wait(60)
        ctx.append("late", 1)
        heard.append(ctx.cancelled)
        returned.set()

    flow = Flow()
    flow.job(stubborn, time_limit=0.3 if how == "time limit" else 0)
    execution = Execution(flow.plan())
    assert started.wait(60)
    if how == "stop":
        execution.stop()
    assert execution.wait(60)
    release.set()
    assert returned.wait(60)
    assert (heard, execution.report.context) == (["callback", True], {"early": "1"})


def test_jobs_that_end_at_their_limits_either_end_or_time_out():
    flow = Flow()
    for n in range(10):
        flow.job(lambda ctx, n=n: time.sleep(0.004 + n * 0.0002), time_limit=0.005, skip_when_failed=True)
    flow.job(lambda ctx: sum(range(200_000)) and "untouched")
    executions = [Execution(flow.plan()) for _ in range(40)]
    assert all(execution.wait(60) for execution in executions)
    results = {node.result for execution in executions for node in execution.report.nodes.values()}
    assert "untouched" in results and results <= {None, "untouched", "instance execute timeout after 0.005 s"}


@pytest.mark.parametrize("logs", ["ctx.log.info('again')", "print('again', file=sys.stderr)"])
def test_the_command_ends_although_two_jobs_log_for_ever(folder, logs):
    folder.write("noisy.py", f"import sys\ndef run(ctx):\n    while True:\n        {logs}\n")
    jobs = [{"id": 1, "processorInfo": "noisy:run", "instanceTimeLimit": 300}]
    path = folder.write("w.json", workflow([{"nodeId": n, "jobId": 1} for n in (1, 2)], [], jobs))
    done = folder.command("run", path, "--json")
    assert (done.returncode, done.stdout.count('"result": "instance execute timeout')) == (1, 2)


def test_a_job_that_never_returns_stops_filling_the_log(caplog):
    release, contexts = threading.Event(), []
    flow = Flow()
    flow.job(lambda ctx: contexts.append(ctx) or release.wait(60), time_limit=0.05)
    flow.run()
    with caplog.at_level(logging.INFO):
        contexts[0].log.error("late")
    release.set()
    assert "late" not in caplog.text


def test_jobs_with_time_limits_keep_to_the_cap_on_threads(monkeypatch):
    monkeypatch.setattr(limits, "JOBS_AT_ONCE", 20)
    before, full, running, threads = threading.active_count(), threading.Event(), [], []

    def waits(ctx):
        running.append(1)
        threads.append((len(running), threading.active_count() - before))
        if len(running) == 20:
            full.set()
        full.wait(60)
        running.pop()

    flow = Flow()
    for _ in range(200):
        flow.job(waits, time_limit=120)
    assert flow.run().status is Status.SUCCEED
    assert (max(at_once for at_once, _ in threads), max(count for _, count in threads) < 30) == (20, True)


def test_a_time_limit_spares_what_an_earlier_job_on_the_same_thread_left_running():
    left, flow = [], Flow()
    first = flow.job(lambda ctx: left.append(subprocess.Popen(["sleep", "600"])))
    flow.job(lambda ctx: left.append(subprocess.Popen(["sleep", "600"])) or left[1].wait(), after=first, time_limit=0.5)
    flow.run()
    until(lambda: gone(left[1].pid), "the job's own process to end", 10, 0.02)
    assert left[0].poll() is None
    left[0].kill()
    left[0].wait()


@pytest.mark.parametrize(("of_node", "of_child"), [(0.05, 600), (600, 0.05)])
def test_the_limits_of_a_nested_node_and_of_its_child_both_hold(of_node, of_child):
    child, flow = Flow("child", time_limit=of_child), Flow()
    child.job(lambda ctx: until(lambda: ctx.cancelled, pause=0.01))
    flow.nested(child, time_limit=of_node)
    assert flow.run(time_limit=60).nodes[1].result == "instance execute timeout after 0.05 s"
