"""However a task is cut off, its remote job is taken up or stopped, and never runs twice at once."""

import random

import pytest

from powerdag_airflow import courier
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.processors import remote
from powerdag_airflow.core.processors.remote import Poll
from powerdag_airflow.operators import inline_child
from powerdag_airflow.operators import remote as operator
from powerdag_airflow.runs import messages
from powerdag_airflow.runs.formats import STOPS, PendingStop
from tests.builders import workflow


class Place:
    """Implements Remote. As the gateway, it knows a job by its key; as a PowerJob server, by an id of its own."""

    def __init__(self, name):
        self.name, self.jobs, self.started, self.is_down = name, {}, [], False
        self.endings = []  # Of the next jobs inside a fused task, which end at once.

    def handle_ahead(self, job, key):
        return {"connId": "there", "id": key} if self.name == "workers" else None

    def has_failed(self, job, key):
        return self.jobs.get(key) in ("failed", "stopped")

    def start(self, job, ctx, key, attached=False):
        if key not in self.jobs:
            self.started.append(ctx.job_params + ctx.workflow_context.get("one", ""))
            self.jobs[key] = (self.endings.pop(0) if self.endings else "succeeded") if attached else "running"
        return {"connId": "there", "id": key}

    def poll(self, handle, wait=0):
        state = self.jobs[handle["id"]]
        return Poll(handle, state != "running", state == "succeeded", state)

    def stop(self, handle):
        if self.is_down:
            raise JobFailed("no answer")
        if self.jobs.get(handle["id"], "running") == "running":
            self.jobs[handle["id"]] = "stopped"

    @property
    def running(self):
        return [key for key, state in self.jobs.items() if state == "running"]

    def end(self, state):
        self.jobs |= dict.fromkeys(self.running, state)


@pytest.fixture(params=["workers", "server"])
def place(request, mocker):
    place = Place(request.param)
    mocker.patch.object(operator, "remote_for", return_value=place)
    mocker.patch.object(remote, "remote_for", return_value=place)
    mocker.patch.object(courier, "remote_for", return_value=place)
    mocker.patch.object(courier.outbox, "expose_team_connections")
    mocker.patch.object(operator, "_wait_briefly", lambda attempt, there, handle, *_: there.poll(handle))
    return place


@pytest.fixture
def start(airflow, place):
    def start(node=None, init_params=None, **fields):
        job = {"id": 1, "runOn": place.name, "appName": "shop", "processorInfo": "shop.Load", **fields}
        airflow.add("load", workflow([{"nodeId": 1, "jobId": 1, **(node or {})}], jobs=[job]))
        return airflow.trigger("load", init_params)

    return start


def deliver(run):
    """Tries each stop that the run owes. Those that failed stay."""
    for name, row in list(run.sections.get(STOPS, {}).items()):
        if not courier.attempt(PendingStop.load(row), 0):
            del run.sections[STOPS][name]


def fire_trigger(airflow, run):
    airflow.wake(run, "node_1", event={"handle": run.instances["node_1"].deferral.trigger.handle})


CUTS = {
    "stop": lambda airflow, run: airflow.stop(run),
    "mark the run failed": lambda airflow, run: airflow.mark_run_failed(run),
    "time limit": lambda airflow, run: airflow.mark_run_failed(run, "time limit"),
    "mark the task failed": lambda airflow, run: setattr(run.instances["node_1"], "state", "failed"),
    "mark the task a success": lambda airflow, run: setattr(run.instances["node_1"], "state", "success"),
    "the trigger gives up": lambda airflow, run: airflow.wake(run, "node_1", event={"error": "no news for an hour"}),
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_job_is_stopped_with_no_trigger_running_and_through_an_outage(airflow, start, place, cut):
    run = start()
    airflow.run_until()
    CUTS[cut](airflow, run)
    airflow.run_until()
    place.is_down = True
    deliver(run)
    assert (len(place.running), len(run.sections[STOPS])) == (1, 1)
    place.is_down = False
    deliver(run)
    assert (place.running, run.sections[STOPS]) == ([], {})


def test_a_stop_reaches_the_job_of_every_item(airflow, start, place):
    run = start({"forEach": {"items": "context.all", "as": "one"}}, '{"all": [1, 2, 3]}')
    airflow.run_until()
    assert len(place.running) == 3
    airflow.stop(run)
    deliver(run)
    assert place.running == []


@pytest.mark.parametrize("state", ["succeeded", "failed"])
def test_a_job_that_was_seen_to_end_is_owed_nothing(airflow, start, place, state):
    run = start()
    airflow.run_until()
    place.end(state)
    fire_trigger(airflow, run)
    assert airflow.finish(run).nodes[1].result == state
    assert not run.sections.get(STOPS)


def test_a_task_that_is_woken_for_progress_stores_it_and_waits_on_with_the_same_deadline(airflow, start, place):
    run = start(instanceTimeLimit=3_600_000)
    airflow.run_until()
    before = run.instances["node_1"].deferral.trigger
    event = {"handle": before.handle, "progress": [0.25, "2 of 8"], "deadline": before.deadline}
    airflow.wake(run, "node_1", event=event)
    node = airflow.finish(run).nodes[1]
    assert (node.status, node.progress, node.message, node.tries) == ("RUNNING", 0.25, "2 of 8", 1)
    assert run.instances["node_1"].deferral.trigger.serialize()[1] == before.serialize()[1] | {"shown": "2 of 8"}


def test_a_stop_that_comes_late_does_not_hit_the_retry(airflow, start, place):
    run = start()
    airflow.run_until()
    airflow.stop(run)
    airflow.run_until()
    airflow.retry(run)
    airflow.run_until()
    deliver(run)
    assert list(place.jobs.values()) == ["stopped", "running"]


def test_a_job_that_finished_before_its_stop_came_does_not_run_again(airflow, start, place):
    run = start()
    airflow.run_until()
    airflow.stop(run)
    airflow.run_until()
    place.end("succeeded")
    deliver(run)
    airflow.retry(run)
    assert (airflow.finish(run).status, len(place.started)) == ("SUCCEED", 1)


@pytest.mark.parametrize("place", ["workers"], indirect=True)
@pytest.mark.parametrize(("meanwhile", "starts"), [("running", 1), ("succeeded", 1), ("failed", 2)])
def test_the_retry_of_a_task_that_died_takes_its_job_up_unless_that_has_failed(
    airflow, start, place, meanwhile, starts
):
    run = start(instanceRetryNum=1)
    worker = airflow.pause_at(run, "node_1", messages.Start)
    worker.step()
    assert worker.request is None  # Asking to start was all that it took.
    airflow.kill(worker)
    place.end(meanwhile)
    airflow.run_until()
    deliver(run)
    assert (len(place.started), len(place.running)) == (starts, meanwhile != "succeeded")


@pytest.mark.parametrize("seed", range(25))
def test_no_job_outlives_a_run_whatever_is_done_to_it(airflow, start, place, seed):
    chance, run = random.Random(seed), start(instanceRetryNum=1)
    for _ in range(30):
        choices = airflow.moves() * 4 + [lambda: airflow.clear(run), lambda: deliver(run)]
        if run.state == "running" and airflow.report(run).status == "RUNNING":
            choices.append(lambda: airflow.stop(run))
        if run.state == "failed":
            choices.append(lambda: airflow.retry(run))
        if place.name == "workers":  # On a server, a task that dies as it starts its job cannot name it.
            choices += [lambda worker=worker: airflow.kill(worker) for worker in airflow.workers]
        chance.choice(choices)()
    airflow.run_until()
    deliver(run)
    assert len(place.running) == (run.state == "running")


@pytest.fixture
def fused(airflow, place, monkeypatch):
    monkeypatch.setattr(inline_child, "UNSAVED_SECONDS", 600)

    def fused(*nodes, **fields):
        job = {"id": 1, "runOn": "workers", "appName": "shop", "processorInfo": "shop.Load", **fields}
        nodes = [{"nodeId": n, "jobId": 1, "nodeParams": str(n), **node} for n, node in enumerate(nodes, 1)]
        airflow.add("load", workflow(nodes, jobs=[job], execution="fused"))

    return fused


def die_before_a_save(airflow, run, saves=0):
    worker = airflow.pause_at(run, "workflow", messages.Update)
    for _ in range(saves):
        worker.step()
    airflow.kill(worker)
    airflow.run_until()
    airflow.retry(run)


only_on_workers = pytest.mark.parametrize("place", ["workers"], indirect=True)


@only_on_workers
def test_a_fused_task_that_dies_repeats_no_java_job_though_it_had_saved_none(airflow, fused, place):
    fused({}, {}, {})
    run = airflow.trigger("load")
    for _ in range(2):
        die_before_a_save(airflow, run)
        assert place.started == ["1", "2", "3"]
    assert [node.status for node in airflow.finish(run).nodes.values()] == ["SUCCEED"] * 3
    assert place.started == ["1", "2", "3"]
    airflow.clear(run)
    airflow.finish(run)
    assert place.started == ["1", "2", "3"] * 2


@only_on_workers
@pytest.mark.parametrize("saves", [0, 1])
@pytest.mark.parametrize("ending", ["failed", "stopped"])
def test_after_that_death_a_job_that_had_failed_runs_again_and_once(airflow, fused, place, ending, saves):
    fused({}, {})
    place.endings, run = ["succeeded", ending], airflow.trigger("load")
    die_before_a_save(airflow, run, saves)
    die_before_a_save(airflow, run)
    assert (airflow.finish(run).status, place.started) == ("SUCCEED", ["1", "2", "2"])


@only_on_workers
def test_inside_a_fused_task_each_retry_and_each_item_is_a_job_of_its_own(airflow, fused, place):
    fused({}, {"forEach": {"items": "context.all", "as": "one", "maxParallel": 1}}, instanceRetryNum=1, retryDelay=0)
    place.endings, run = ["failed"], airflow.trigger("load", '{"all": ["a", "b"]}')
    die_before_a_save(airflow, run, saves=2)
    assert (airflow.finish(run).status, place.started) == ("SUCCEED", ["1", "1", "2a", "2b"])


@only_on_workers
def test_after_that_death_an_edited_job_runs_and_so_does_a_clean_up(airflow, fused, place):
    fused({}, {"runWhen": "always"})
    run = airflow.trigger("load")
    die_before_a_save(airflow, run)
    fused({"nodeParams": "edited"}, {"runWhen": "always"})
    assert (airflow.finish(run).status, place.started) == ("SUCCEED", ["1", "2", "edited", "2"])
