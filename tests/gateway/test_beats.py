"""Jobs that a worker repeats, against a real gateway."""

import asyncio
import json
import time
from contextlib import ExitStack, closing

import pytest

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.powerjob.gateway import beats, limits, remote
from powerdag_airflow.powerjob.gateway.api import Beat, JobRequest, Progress
from powerdag_airflow.powerjob.gateway.cluster import Cluster
from powerdag_airflow.powerjob.gateway.dispatcher import Dispatcher
from powerdag_airflow.powerjob.gateway.news import News
from tests.gateway.rig import Gateway, open_store, until
from tests.gateway.stand_in import RUNNING, StandIn


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), "--worker-timeout", "2") as gateway:
        yield gateway


@pytest.fixture
def workers(gateway, request):
    with ExitStack() as stack:
        yield [stack.enter_context(StandIn(gateway, request.node.name)) for _ in range(2)]


@pytest.fixture
def beat(request):
    return Beat(name=request.node.name, kind="FIXED_DELAY", milliseconds=700, max_at_once=3)


def test_a_failed_beat_fails_the_run_that_watches_and_the_next_run_takes_it_up(workers, beat):
    worker, alarm_config = workers[0], {"alertThreshold": 2, "statisticWindowLen": 60, "silenceWindowLen": 0}
    beat.alarm_config = alarm_config | {"unknown": 1}
    first = worker.take(beat=beat)
    (run,) = worker.runs
    assert (run["timeExpressionType"], run["timeExpression"], run["maxInstanceNum"]) == ("FIXED_DELAY", "700", 3)
    assert json.loads(run["alarmConfig"]) == alarm_config
    worker.report(RUNNING, totalTaskNum=9, failedTaskNum=2, needAlert=True, alertContent="库存不足")
    end = first.end()
    assert (end.succeeded, end.result) == (False, "a beat failed: 库存不足")
    assert first.log[-1] == "9 beats on this worker, of which 2 failed"

    second = worker.submit(beat=beat)
    assert not second.poll().done
    with pytest.raises(JobFailed, match="a later run has taken its beat over"):
        first.poll()
    remote.stop(first.handle)
    assert not second.poll().done
    assert (len(worker.runs), worker.stops) == (1, [])
    remote.stop(second.handle)
    until(lambda: run["instanceId"] in worker.stops)


def test_a_changed_job_replaces_the_beat(workers, beat):
    worker = workers[0]
    old, new = worker.take(beat=beat, params="old"), worker.take(beat=beat, params="new")
    assert "started the beat anew" in old.end().result
    until(lambda: set(worker.stops) == {worker.runs[0]["instanceId"]})
    remote.stop(new.handle)


def test_a_beat_waits_for_another_worker_and_the_old_one_is_stopped_if_it_returns(workers, beat):
    old, new = workers
    job = old.take(beat=beat)
    old.mood = "mute"
    assert "no worker available" in job.end().result
    until(lambda: new.beat() and new.runs)
    old.mood = "normal"
    assert not old.report(RUNNING)
    until(lambda: old.stops)
    assert new.stops == []
    remote.stop(job.handle)


def test_a_beat_ends_with_its_life_cycle(workers, beat):
    beat.until = time.time() + 0.5
    assert workers[0].take(beat=beat).end().succeeded
    until(lambda: workers[0].stops)


def test_a_shift_lasts_a_day(beat, mocker):
    clock = mocker.patch.object(beats, "time")
    clock.monotonic.return_value = 0
    watched, progress = beats.WatchedBeat(beat), Progress(total=1200)
    assert (watched.shift_outcome(progress), watched.final_outcome(progress)) == (None, None)
    clock.monotonic.return_value = limits.BEAT_SHIFT_SECONDS + 1
    assert watched.final_outcome(progress) is None
    assert watched.shift_outcome(progress).result == "1,200 beats on this worker, of which 0 failed"
    watched.begin_shift()
    assert watched.shift_outcome(progress) is None


@pytest.mark.parametrize(("kind", "stops"), [("beat", True), ("attached", True), ("neither", False)])
def test_a_job_that_nobody_asks_after_is_stopped_unless_a_task_could_take_it_up(tmp_path, beat, mocker, kind, stops):
    order = JobRequest(app_name="shop", processor_info="App", attached=kind == "attached")
    order.beat = beat if kind == "beat" else None
    store, database = open_store(tmp_path / "state.db")

    async def has_ended_after(*silences):
        dispatcher = Dispatcher(store, Cluster(3600), mocker.AsyncMock(), News(), 3600)
        job = dispatcher._active[dispatcher.start("key", order)]
        for seconds in silences:
            await dispatcher.status(job.id, 0, 0, for_log=False)
            job.asked_at -= seconds
            yield job._is_over()
        await dispatcher.close()

    async def endings():
        return [each async for each in has_ended_after(100, 100, limits.UNWATCHED_SECONDS + 1)]

    with closing(database):
        assert asyncio.run(endings()) == [False, False, stops]
