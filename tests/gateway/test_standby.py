"""Two gateways on one database."""

import json
import signal
from contextlib import ExitStack

import pytest

from powerdag_airflow.powerjob.gateway.api import Beat
from powerdag_airflow.powerjob.gateway.messages import SUCCEED
from tests.gateway.rig import TOKEN, Gateway, JavaWorker, until
from tests.gateway.stand_in import StandIn

BOTH = pytest.mark.parametrize("server", ["postgres", pytest.param("mysql", marks=pytest.mark.slow)], indirect=True)


@pytest.fixture
def pair(server, tmp_path, monkeypatch, request):
    """Jobs that are submitted to the first can reach either."""
    options = ("--worker-timeout", getattr(request, "param", "6"))
    with ExitStack() as stack:
        first, second = (stack.enter_context(Gateway(tmp_path, *options, state=server.uri)) for _ in range(2))
        hosts = f"127.0.0.1:{first.port}, 127.0.0.1:{second.port}"
        monkeypatch.setenv(first.variable, json.dumps({"conn_type": "http", "host": hosts, "password": TOKEN}))
        assert (first.answers(), second.answers()) == (True, False)
        yield first, second
        assert server.password not in first.output.read_text() + second.output.read_text()


@BOTH
def test_the_standby_ends_a_running_job_and_sends_one_that_never_arrived(pair):
    first, second = pair
    with StandIn(first, "shop") as worker:
        running = worker.take(key="running")
        worker.mood = "deaf"
        unsent = worker.take(params="unsent")
        first.kill()
        worker.mood, worker.gateway = "normal", second
        until(second.answers)
        worker.submit(key="running", connId=first.conn_id)
        until(lambda: worker.beat() and len(worker.held) == 2)
        assert [run["jobParams"] for run in worker.runs] == ["", "unsent", "unsent"]
        for run in worker.runs[:2]:
            worker.report(SUCCEED, instanceId=run["instanceId"], result=run["jobParams"])
        assert [(end.succeeded, end.result) for end in (running.end(), unsent.end())] == [(True, ""), (True, "unsent")]


@pytest.mark.slow
@BOTH
def test_a_gateway_that_hangs_is_replaced_and_then_stands_by(pair):
    first, second = pair
    with StandIn(first, "shop") as worker:
        job = worker.take()
        first.process.send_signal(signal.SIGSTOP)
        until(second.answers)
        first.process.send_signal(signal.SIGCONT)
        until(lambda: "Standing by: another gateway" in first.output.read_text())
        second.kill()
        until(first.answers)
        worker.report(SUCCEED)
        assert job.end().succeeded
        assert len(worker.runs) == 1


@pytest.mark.slow
@BOTH
def test_one_gateway_serves_after_the_database_has_crashed(pair, server):
    with StandIn(pair[0], "shop") as worker:
        job = worker.take()
        server.stop("immediate")
        until(lambda: not any(each.answers() for each in pair))
        assert not job.poll().done
        server.start()
        (worker.gateway,) = until(lambda: [each for each in pair if each.answers()])
        worker.report(SUCCEED)
        assert job.end().succeeded


@pytest.mark.thorough
@pytest.mark.parametrize("pair", ["60"], indirect=True)
@BOTH
def test_a_real_worker_finds_the_standby_and_runs_each_job_once(pair, class_path, tmp_path):
    first, second = pair
    early, late, after, ticks = (tmp_path / name for name in ("early", "late", "after", "ticks"))
    with JavaWorker(class_path, tmp_path, [first, second], "east"):
        until(first.workers)
        beat = first.submit("Tick", ticks, beat=Beat(name="tick", kind="FIXED_RATE", milliseconds=500))
        jobs = [first.submit("Wait", events) for events in (early, late)]
        until(lambda: early.exists() and late.exists())
        first.kill()
        for events in (early, after):
            events.with_suffix(".go").touch()
        jobs.append(first.submit("Wait", after))
        until(second.workers)
        late.with_suffix(".go").touch()
        for job, events in zip(jobs, (early, late, after), strict=True):
            assert job.end().result == "released"
            assert events.read_text().split() == ["started", "finished"]
        assert not beat.poll().done
        assert len(set(ticks.read_text().split())) == 1
