"""The in-process engine, through the builder. Events and barriers prove what runs at once; nothing is timed."""

import asyncio
import gc
import os
import subprocess
import threading
import time

import psutil
import pytest

from powerdag_airflow import BadInput, Execution, Flow, JobFailed, Report, Status, run
from powerdag_airflow.core import limits
from powerdag_airflow.core.engine.timers import Timers
from tests import sample_jobs
from tests.airflow_stack import gone
from tests.waiting import until


def nothing(ctx):
    return None


def fails(ctx):
    ctx.append("tried", True)
    raise ValueError("on purpose")


def forever(ctx):
    while not ctx.cancelled:
        time.sleep(0.01)


def states(report):
    return [node.status.value for node in report.nodes.values()]


def test_a_node_waits_for_its_own_predecessors_only():
    passed, flow = threading.Event(), Flow()
    slow = flow.job(lambda ctx: passed.wait(30), name="slow")
    quick = flow.job(lambda ctx: passed.set(), after=flow.job(nothing), name="quick")
    flow.job(lambda ctx: [ctx.upstream["slow"], ctx.upstream["quick"]], after=[slow, quick])
    assert flow.run().result == [True, None]


def test_a_wide_fan_runs_all_at_once():
    barrier, flow = threading.Barrier(300), Flow()
    fan = [flow.job(lambda ctx: barrier.wait(60)) for _ in range(300)]
    flow.job(lambda ctx: sorted(ctx.upstream.by_task_id.values()), after=fan)
    assert flow.run().result == list(range(300))


def test_two_predecessors_of_one_name_are_reached_by_task_id():
    flow = Flow()
    both = [flow.job(lambda ctx: ctx.job_params, params=text, name="twin") for text in "ab"]
    by_id = flow.job(lambda ctx: ctx.upstream["node_1"] + ctx.upstream["node_2"], after=both)
    by_name = flow.job(lambda ctx: ctx.upstream["twin"], after=both)
    nodes = flow.run().nodes
    assert nodes[by_id.id].result == "ab"
    assert "read them as node_1 and node_2" in nodes[by_name.id].result


def test_a_job_sees_the_context_as_it_stood_when_it_started():
    appended, flow = threading.Event(), Flow()
    reader = flow.job(lambda ctx: appended.wait(30) and dict(ctx.workflow_context))
    flow.job(lambda ctx: appended.set(), after=flow.job(lambda ctx: ctx.append("path", "D:\\data\\x")))
    report = flow.run({"a": [1]})
    assert (report.nodes[reader.id].result, report.context) == ({"a": "[1]"}, {"a": "[1]", "path": "D:\\data\\x"})


@pytest.mark.parametrize(("goes_on", "last"), [(False, "WAITING"), (True, "SUCCEED")])
def test_a_failure_halts_other_branches_unless_asked_not_to(goes_on, last):
    failed, flow = threading.Event(), Flow(continue_on_failure=goes_on)
    flow.job(nothing, after=flow.job(fails))
    flow.job(nothing, after=flow.job(lambda ctx: failed.wait(30)))
    report = flow.run(listeners=[lambda event: event.node.status is Status.FAILED and failed.set()])
    assert states(report) == ["FAILED", "WAITING", "SUCCEED", last]
    assert (report.status, report.failed_node, report.context) == (Status.FAILED, 1, {"tried": "true"})
    assert report.nodes[3].result is True


@pytest.mark.parametrize(("amount", "ran"), [(5, {"small"}), (50, {"large", "audit"})])
def test_a_function_can_decide(amount, ran):
    flow, seen = Flow(), set()
    large = flow.decision(lambda ctx: int(ctx.workflow_context["amount"]) > 10)
    sides = [
        flow.job(lambda ctx: seen.add(ctx.job_params), after=side, params=name)
        for side, name in [(large.true, "large"), (large.true, "audit"), (large.false, "small")]
    ]
    flow.job(lambda ctx: "joined", after=sides)
    assert (flow.run({"amount": amount}).result, seen) == ("joined", ran)


@pytest.mark.parametrize(("isolated", "context"), [(False, {"a": "1", "k": "1"}), (True, {"a": "1"})])
def test_a_child_reads_the_context_and_may_keep_its_appends(isolated, context):
    child, flow = Flow("child"), Flow()
    child.job(lambda ctx: ctx.append("k", ctx.workflow_context["a"]))
    flow.nested(child, isolate_context=isolated)
    assert flow.run({"a": 1}).context == context


def test_async_jobs_run_together_from_sync_and_async_code():
    def flow_of():
        flow, arrived = Flow(), []

        async def meet(ctx):
            arrived.append(asyncio.get_running_loop())
            while len(arrived) < 50:
                await asyncio.sleep(0.001)

        flow.job(lambda ctx: len(ctx.upstream.by_task_id), after=[flow.job(meet) for _ in range(50)])
        return flow, arrived

    async def main():
        flow, loops = flow_of()
        return (await flow.run_async()).result, set(loops) == {asyncio.get_running_loop()}

    assert flow_of()[0].run(time_limit=60).result == 50
    assert asyncio.run(main()) == (50, True)


def test_cancelling_an_async_run_leaves_a_report():
    async def main():
        flow, started = Flow(), asyncio.Event()

        async def waits(ctx):
            started.set()
            await asyncio.sleep(600)

        async def running():
            try:
                await flow.run_async()
            except asyncio.CancelledError as error:
                return error.report

        flow.job(waits, after=flow.job(nothing))
        task = asyncio.create_task(running())
        await started.wait()
        task.cancel()
        return await task

    assert states(asyncio.run(main())) == ["SUCCEED", "STOPPED"]


def test_retries_back_off(mocker):
    timers, flow = mocker.spy(Timers, "later"), Flow()
    flow.job(fails, retries=3, retry_delay=0.01, backoff=2)
    assert flow.run().nodes[1].tries == 4
    assert [call.args[1] for call in timers.call_args_list] == [0.01, 0.02, 0.04]


def test_a_pool_caps_its_jobs_and_starves_no_other():
    flow, free, running, most = Flow(pools={"db": 2}), threading.Event(), [], []

    def pooled(ctx):
        running.append(1)
        most.append(len(running))
        free.wait(30)
        running.pop()

    for _ in range(10):
        flow.job(pooled, pool="db")
    flow.job(lambda ctx: until(lambda: len(running) == 2, "the pool to fill", pause=0.01) and free.set())
    assert (flow.run().status, max(most), free.is_set()) == (Status.SUCCEED, 2, True)
    with pytest.raises(BadInput, match='pool "other" has no size'):
        flow.job(nothing, pool="other")


def test_a_job_can_have_a_process_of_its_own():
    flow = Flow()
    first = flow.job(lambda ctx: [1], name="first")
    flow.job(lambda ctx: ctx.append("k", ctx.upstream["first"]) or os.getpid(), after=first, process=True)
    flow.job(lambda ctx: os._exit(3), process=True, skip_when_failed=True)
    report = flow.run()
    assert report.nodes[2].result not in (None, os.getpid())
    assert (report.context, "status 3" in report.nodes[3].result) == ({"k": "[1]"}, True)


@pytest.mark.parametrize("process", [False, True])
@pytest.mark.parametrize("how", ["node", "run", "stop"])
def test_a_time_limit_or_stop_ends_a_jobs_processes(tmp_path, how, process):
    pid, flow = tmp_path / "pid", Flow()
    flow.job(sample_jobs.act, params={"spawn": str(pid)}, time_limit=3 if how == "node" else 0, process=process)
    execution = Execution(flow.plan(), time_limit=3 if how == "run" else None)
    child = psutil.Process(int(until(lambda: pid.exists() and pid.read_text(), "the job", pause=0.02)))
    if how == "stop":
        execution.stop()
    assert execution.wait(60)
    assert execution.report.status is (Status.STOPPED if how == "stop" else Status.FAILED)
    until(lambda: gone(child.pid), "its process to end", 10, 0.02)


def test_a_time_limit_spares_the_processes_of_other_jobs():
    flow = Flow()
    flow.job(forever, time_limit=0.1, skip_when_failed=True)
    flow.job(lambda ctx: subprocess.run(["sleep", "0.6"]).returncode)
    assert [node.result for node in flow.run().nodes.values()] == ["instance execute timeout after 0.1 s", 0]


def test_a_resumed_run_repeats_nothing_that_succeeded():
    calls, child, flow = [], Flow("child"), Flow()

    def step(ctx):
        calls.append(ctx.job_params)
        if calls.count("flaky") == 1 and ctx.job_params == "flaky":
            raise JobFailed("once")
        return ctx.job_params

    child.job(step, params="flaky", after=child.job(step, params="inner"))
    flow.job(step, params="last", after=flow.nested(child, after=flow.job(step, params="first")))
    saved = Report.from_json(flow.run().to_json())
    assert (saved.status, flow.run(resume=saved).result) == (Status.FAILED, "last")
    assert calls == ["first", "inner", "flaky", "flaky", "last"]


def test_listeners_hear_of_each_node_and_cannot_break_the_run():
    heard, child, flow = [], Flow(), Flow()
    child.job(lambda ctx: ctx.progress(0.5, "half"))
    flow.nested(child)
    report = flow.run(listeners=[lambda event: 1 / 0, lambda event: heard.append(event[:2])])
    assert heard == [("started", (1,)), ("started", (1, 1)), ("progress", (1, 1)), ("ended", (1, 1)), ("ended", (1,))]
    assert report.status is Status.SUCCEED


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda ctx: ctx.append("big", "x" * (limits.CONTEXT_VALUE_CHARS + 1)), 'context key "big" holds'),
        (lambda ctx: [ctx.append(f"k{n}", "x" * limits.CONTEXT_VALUE_CHARS) for n in range(5)], "takes the context"),
        (lambda ctx: "x" * (limits.RESULT_CHARS + 1), "the job's result has"),
        (lambda ctx: object(), "cannot be written as JSON"),
        (lambda ctx: exit(0), "SystemExit"),
    ],
)
def test_what_cannot_be_kept_fails_the_node(function, says):
    flow = Flow()
    flow.job(function)
    report = flow.run()
    assert (report.status, says in report.result) == (Status.FAILED, True)


def test_a_saved_flow_runs_alike(tmp_path):
    child, flow = Flow("child"), Flow("订单", pools={"db": 1})
    child.job(sample_jobs.act_async, params={"append": {"k": 1}}, retries=1)
    choice = flow.decision("context.k == '1'", after=flow.nested(child))
    flow.job(sample_jobs.act, params={"result": "yes"}, after=choice.true, pool="db")
    flow.save(tmp_path / "saved.json")
    built, loaded = flow.run(), run(tmp_path / "saved.json")
    assert (loaded.result, loaded.context, states(loaded)) == ("yes", {"k": "1"}, states(built))
    flow.job(lambda ctx: 1)
    with pytest.raises(BadInput, match="cannot be saved"):
        flow.save(tmp_path / "saved.json")


@pytest.mark.parametrize("process", [False, True])
def test_a_job_that_raises_airflows_skip_is_cancelled_with_what_depends_on_it_alone(process):
    def skips(ctx):
        raise type("AirflowSkipException", (Exception,), {})("no file today")

    flow = Flow()
    skipped, other = flow.job(skips, retries=2, process=process), flow.job(lambda ctx: "other", name="other")
    flow.job(lambda ctx: list(ctx.upstream.by_task_id), after=[flow.job(nothing, after=skipped), other])
    report = flow.run()
    assert states(report) == ["CANCELED", "SUCCEED", "CANCELED", "SUCCEED"]
    assert (report.result, report.nodes[1].tries, report.nodes[1].message) == (["node_2"], 1, "no file today")


def test_a_long_chain_needs_no_recursion():
    flow = Flow()
    last = ()
    for _ in range(20_000):
        last = flow.job(nothing, after=last)
    assert flow.run().status is Status.SUCCEED


def test_a_wide_fan_does_not_keep_the_cycle_collector_busy():
    flow, collections = Flow(), []
    for _ in range(5000):
        flow.job(lambda ctx: None)
    flow.plan()
    gc.callbacks.append(lambda phase, _: phase == "start" and collections.append(None))
    try:
        assert flow.run().status is Status.SUCCEED
    finally:
        gc.callbacks.pop()
    assert len(collections) < 10 and gc.isenabled()
