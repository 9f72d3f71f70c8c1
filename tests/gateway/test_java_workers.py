"""The real powerjob-worker jar against a real gateway."""

import json
import re
import subprocess
from contextlib import ExitStack

import pytest

from powerdag_airflow.powerjob.gateway import remote
from powerdag_airflow.powerjob.gateway.api import Beat
from tests.gateway.rig import POWERDAG, Gateway, JavaWorker, build_app, until


@pytest.fixture(scope="module")
def workers():
    return {}


@pytest.fixture(scope="module")
def gateway(class_path, tmp_path_factory, workers):
    """Two workers of the app "shop", tagged east and west, and one of "billing"."""
    folder = tmp_path_factory.mktemp("gateway")
    with ExitStack() as stack:
        gateway = stack.enter_context(Gateway(folder, "--worker-timeout", "10"))
        for tag, app in (("east", "shop"), ("west", "shop"), ("books", "billing")):
            workers[tag] = stack.enter_context(JavaWorker(class_path, folder, gateway, tag, app))
        until(lambda: len(gateway.workers()) == 3)
        yield gateway


@pytest.fixture(scope="module")
def spread(gateway):
    """Workers take these jobs through their steps on timers, so they all start at once."""
    numbers = "1,2,3,4"
    return {
        "broadcast": gateway.submit("Everywhere", "hello", executeType="BROADCAST"),
        "to west": gateway.submit("Everywhere", executeType="BROADCAST", designatedWorkers="west"),
        "to one": gateway.submit("Everywhere", executeType="BROADCAST", maxWorkerCount=1),
        "map": gateway.submit("Square", numbers, executeType="MAP"),
        "failing map": gateway.submit("Square", "1,-2", executeType="MAP"),
        "map-reduce": gateway.submit("SumOfSquares", numbers, {"unit": "m²"}, executeType="MAP_REDUCE"),
        "led from east": gateway.submit(
            "Square",
            numbers,
            executeType="MAP",
            dispatchStrategy="SPECIFY",
            dispatchStrategyConfig="east",
            advancedRuntimeConfig={"taskTrackerBehavior": 11},
        ),
    }


@pytest.mark.usefixtures("spread")
def test_context_goes_both_ways_and_the_log_follows(gateway):
    context = {"city": "杭州 😀", "order": '{"id":1}'}
    job = gateway.submit("Echo", '{{ "text" }}', context)
    end = job.end()
    assert (end.succeeded, end.result) == (True, '{{ "text" }}')
    assert json.loads(end.appended["seen"]) == context
    assert [line for line in job.whole_log() if line.endswith('WARN echo of {{ "text" }}')]


@pytest.mark.parametrize(("context", "seen"), [({}, "null"), ({"initParams": "order-42"}, "order-42")])
def test_a_standalone_job_gets_what_it_was_started_with_and_no_workflow(gateway, context, seen):
    end = gateway.submit("Started", "rows=5", context, standalone=True).end()
    assert (end.succeeded, end.result) == (True, f"rows=5 with {seen}")


def test_the_worker_retries_and_a_failure_keeps_its_appends(gateway):
    end = gateway.submit("Fail", taskRetryNum=2).end()
    assert (end.succeeded, end.appended) == (False, {"tries": "3"})
    assert "out of stock" in end.result


def test_a_class_that_the_worker_lacks(gateway):
    end = gateway.submit("Missing").end()
    assert not end.succeeded
    assert "init TaskTracker failed" in end.result


def test_a_result_that_the_worker_cuts_inside_an_emoji(gateway):
    end = gateway.submit("Echo", "x" + "😀" * 5000).end()
    assert end.succeeded
    assert end.result == "x" + "😀" * 4047 + "?..."


def test_a_jobs_own_schedule_is_not_the_workers_business(gateway):
    assert gateway.submit(timeExpressionType="FIXED_RATE", timeExpression="1000").end().succeeded


def test_a_worker_keeps_a_beat_until_it_is_stopped(gateway, tmp_path):
    ticks, beat = tmp_path / "ticks", Beat(name="心跳", kind="FIXED_RATE", milliseconds=100)
    job = gateway.submit("Tick", ticks, beat=beat, standalone=True, designatedWorkers="east")
    until(lambda: ticks.exists() and len(ticks.read_text().split()) > 5)
    assert not job.poll().done
    remote.stop(job.handle)
    (tick,) = set(ticks.read_text().split())
    assert re.fullmatch(r"east:\d+:null", tick)


def test_designated_workers(gateway, workers):
    for names, tag in (("east", "east"), ("north, west", "west"), (workers["west"].address, "west")):
        jobs = [gateway.submit(designatedWorkers=names) for _ in range(4)]
        assert {job.end().appended["worker"] for job in jobs} == {tag}


def test_apps_do_not_share_workers(gateway):
    assert gateway.submit(appName="billing").end().appended["worker"] == "books"
    end = gateway.submit(appName="billing", designatedWorkers="east").end()
    assert not end.succeeded
    assert 'designatedWorkers "east" names none of' in end.result


def test_stop_interrupts_the_processor(gateway, tmp_path):
    events = tmp_path / "events"
    job = gateway.submit("Wait", events)
    until(events.exists)
    remote.stop(job.handle)
    end = job.end()
    assert (end.succeeded, end.result) == (False, "the job was stopped")
    until(lambda: events.read_text().split() == ["started", "interrupted"])


def test_powerdag_run(gateway, tmp_path):
    job = {"runOn": "workers", "appName": "shop", "connId": gateway.conn_id, "processorInfo": "App$Echo"}
    workflow = {
        "jobs": [job | {"id": 1, "designatedWorkers": "east"}, job | {"id": 2, "designatedWorkers": "west"}],
        "nodes": [{"nodeId": 1, "jobId": 1}, {"nodeId": 2, "jobId": 2, "nodeParams": "second"}],
        "edges": [{"from": 1, "to": 2}],
    }
    (tmp_path / "flow.json").write_text(json.dumps(workflow))
    command = [*POWERDAG, "run", tmp_path / "flow.json", "--json"]
    run = subprocess.run(command, check=True, capture_output=True, text=True)
    report = json.loads(run.stdout)
    assert re.search(r"\[node 2\] .* WARN echo of second", run.stderr)  # It comes after the run has ended.
    assert report["nodes"]["2"]["result"] == "second"
    first = json.loads(report["context"]["seen"])
    assert (first["worker"], report["context"]["worker"]) == ("east", "west")
    assert first["run"] == report["context"]["run"]  # Both saw one wfInstanceId.


@pytest.mark.slow
def test_more_jobs_than_may_wait_at_once_each_get_their_own_log(gateway, tmp_path):
    job = {"id": 1, "runOn": "workers", "appName": "shop", "connId": gateway.conn_id, "processorInfo": "App$Echo"}
    numbers = [str(number) for number in range(1, 601)]
    nodes = [{"nodeId": number, "jobId": 1, "nodeParams": number} for number in numbers]
    (tmp_path / "fan.json").write_text(json.dumps({"jobs": [job], "nodes": nodes}))
    log = subprocess.run([*POWERDAG, "run", tmp_path / "fan.json"], check=True, capture_output=True, text=True).stderr
    assert sorted(re.findall(r"\[node (\d+)\] .* echo of \1$", log, re.MULTILINE), key=int) == numbers
    assert "Still waiting" not in log


def test_broadcast(spread):
    end = spread["broadcast"].end()
    assert (end.succeeded, end.result) == (True, "east,west")
    assert end.appended == {"on east": "hello", "on west": "hello"}
    assert sorted(line.split()[-1] for line in spread["broadcast"].whole_log() if "reached" in line) == ["east", "west"]
    assert spread["to west"].end().result == "west"
    assert spread["to one"].end().result in ("east", "west")


def test_map(spread):
    end = spread["map"].end()
    assert (end.succeeded, end.result) == (True, "total:5,succeed:5,failed:0")
    assert end.appended == {"on east": "yes", "on west": "yes"}
    end = spread["failing map"].end()
    assert (end.succeeded, end.result) == (False, "total:3,succeed:2,failed:1")
    assert spread["led from east"].end().appended == {"on west": "yes"}


def test_map_reduce(spread):
    end = spread["map-reduce"].end()
    assert (end.succeeded, end.result, end.appended["sum"]) == (True, "30 m²", "30")


def test_a_killed_gateway_loses_no_job_and_starts_none_twice(gateway, tmp_path):
    early, late = tmp_path / "early", tmp_path / "late"
    jobs = [gateway.submit("Wait", events, key=str(events)) for events in (early, late)]
    until(lambda: early.exists() and late.exists())
    gateway.kill()
    early.with_suffix(".go").touch()  # This one ends while nobody listens.
    until(lambda: "finished" in early.read_text())
    assert not jobs[0].poll().done

    gateway.start()
    gateway.submit("Wait", late, key=str(late))
    late.with_suffix(".go").touch()
    for job, events in zip(jobs, (early, late), strict=True):
        end = job.end()
        assert (end.succeeded, end.result, end.appended) == (True, "released", {"waited": "yes"})
        assert events.read_text().split() == ["started", "finished"]
    until(lambda: len(gateway.workers()) == 3)


@pytest.mark.slow
def test_a_worker_that_dies_fails_the_job_and_a_retry_goes_elsewhere(gateway, class_path, tmp_path):
    events = tmp_path / "events"
    prefer = {"dispatchStrategy": "SPECIFY", "dispatchStrategyConfig": "doomed"}
    with JavaWorker(class_path, tmp_path, gateway, "doomed") as doomed:
        until(lambda: doomed.address in gateway.workers())
        job = gateway.submit("Wait", events, **prefer)
        until(events.exists)
    assert gateway.submit(**prefer).end().appended["worker"] in ("east", "west")
    end = job.end()
    assert not end.succeeded
    assert f"worker {doomed.address} is lost" in end.result
    assert events.read_text().split() == ["started"]


@pytest.mark.slow
def test_a_worker_on_akka_is_told_so(gateway, class_path, tmp_path):
    with JavaWorker(class_path, tmp_path, gateway, "old", app="legacy", protocol="AKKA") as worker:
        until(lambda: "set powerjob.worker.protocol=http" in worker.output.read_text())
    assert "set powerjob.worker.protocol=http" in gateway.output.read_text()
    assert "set powerjob.worker.protocol=http" in gateway.submit(appName="legacy").end().result


@pytest.mark.slow
@pytest.mark.parametrize("version", ["4.3.0", "4.3.6", "4.3.9"])
def test_older_workers(gateway, tmp_path, version):
    with JavaWorker(build_app(tmp_path, version), tmp_path, gateway, "old", app=version) as worker:
        until(lambda: worker.address in gateway.workers())
        # A 5.x server exports this setting with every job, and early workers do not know it.
        fields = {"appName": version, "advancedRuntimeConfig": {"taskTrackerBehavior": 1}}
        echo = gateway.submit("Echo", "hi", {"a": "b"}, **fields)
        broadcast = gateway.submit("Everywhere", executeType="BROADCAST", **fields)
        total = gateway.submit("SumOfSquares", "3,4", {"unit": "m"}, executeType="MAP_REDUCE", **fields)
        waiting = gateway.submit("Wait", tmp_path / "events", **fields)
        assert json.loads(echo.end().appended["seen"]) == {"a": "b"}
        assert "echo of hi" in echo.whole_log()[-1]
        assert (broadcast.end().result, total.end().result) == ("old", "25 m")
        assert not waiting.poll().done
        remote.stop(waiting.handle)
        until(lambda: "interrupted" in (tmp_path / "events").read_text())
