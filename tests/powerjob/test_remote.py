import json
import threading
import time
import uuid

import pytest

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.processors.remote import run_blocking
from powerdag_airflow.powerjob import carrier, remote
from tests.powerjob.app import versions


@pytest.fixture
def job(app):
    return Job(id=app.job(jobParams="from=server"), processor_info="demo.Work", run_on="server")


def context(params="", **values):
    return JobContext(params, values, {})


def start(job, params="", key=None, **values):
    return remote.start(job, context(params, **values), key or uuid.uuid4().hex)


def finish(handle):
    while not (poll := remote.poll(handle)).done:
        time.sleep(0.02)
    return poll


@versions
def test_only_the_keys_that_changed_come_back(job):
    poll = finish(start(job, r"new=D:\data\x;old=2;echo=day", day='a b;c&"密"+%', old="1", same="x"))
    assert (poll.succeeded, poll.result) == (True, 'a b;c&"密"+%')
    assert poll.appended == {"new": r"D:\data\x", "old": "2"}


def test_blank_params_leave_the_servers_own_and_an_empty_context_stays_empty(job):
    assert finish(start(job)).appended == {"from": "server"}


def test_a_failure_has_the_jobs_words_and_keeps_its_appends(job):
    ctx = context("a=1;fail")
    with pytest.raises(JobFailed, match="boom"):
        run_blocking(job, ctx)
    assert ctx.appended == {"a": "1"}


def test_a_failure_with_no_words_keeps_its_empty_result(job):
    with pytest.raises(JobFailed, match=r"\A\Z"):
        run_blocking(job, context("fail=silently"))


def test_the_handle_holds_no_secret_and_no_context(job):
    handle = start(job, "token=abcdefgh", day="monday")
    assert json.loads(json.dumps(handle)).keys() == {"connId", "wfInstanceId"}


@versions
def test_a_second_start_with_the_same_key_runs_nothing(job):
    first = start(job, "a=1", key=(key := uuid.uuid4().hex))
    finish(first)
    assert start(job, "a=1") != first
    assert start(job, "a=1", key=key) == first


@pytest.mark.parametrize("earlier", range(8))
def test_a_run_is_found_whichever_page_it_is_on(job, monkeypatch, earlier):
    monkeypatch.setattr(carrier, "RECENT_RUNS", 3)
    for _ in range(earlier):
        start(job)
    first = start(job, key=(key := uuid.uuid4().hex))
    start(job)
    start(job)
    assert start(job, key=key) == first


def test_runs_share_one_uncapped_carrier_for_each_params(app, job):
    before = len(list(app.client.workflows()))
    handles = [start(job, params) for params in ("sleep=200", "sleep=200", "sleep=200", "b=1")]
    assert all(finish(handle).succeeded for handle in handles)
    assert len(list(app.client.workflows())) == before + 2


def test_a_carrier_that_was_edited_is_not_used(app, job):
    first = carrier.carrier_of(app.client, app.client.job(job.id), "a=1")
    app.workflow({"jobId": job.id, "nodeParams": "a=2"}, id=first, maxWfInstanceNum=0)
    assert finish(start(job, "a=1")).appended == {"a": "1"}


@versions
def test_stop(job):
    handle = start(job, "sleep=60000")
    assert not remote.poll(handle).done
    remote.stop(handle)
    remote.stop(handle)
    poll = finish(handle)
    assert (poll.succeeded, poll.result) == (False, "stopped by user")


def test_cancelling_in_process_stops_it_on_the_server(server, job):
    ctx, runs = context("sleep=60000"), server.runs

    def cancel():
        while not runs:
            time.sleep(0.01)
        ctx.cancel()

    thread = threading.Thread(target=cancel)
    thread.start()
    with pytest.raises(JobFailed, match="stopped"):
        run_blocking(job, ctx)
    thread.join()
    assert [run["status"] for run in runs.values()] == [10]


def test_another_job_with_that_id_is_not_run(job):
    with pytest.raises(JobFailed, match='another "processorInfo"'):
        start(job.model_copy(update={"processor_info": "demo.Other"}))


def test_a_deleted_or_missing_job(app, job):
    app.client.call("deleteJob", jobId=job.id)
    with pytest.raises(JobFailed, match="deleted"):
        start(job)
    with pytest.raises(JobFailed, match="can't find job"):
        start(job.model_copy(update={"id": 987654}))


def test_an_exported_job_runs_under_the_servers_id(job):
    linked = job.model_copy(update={"id": 987654, "powerjob": {"connId": "powerjob_default", "id": job.id}})
    assert finish(start(linked)).succeeded


def test_a_context_far_larger_than_a_url_arrives(job):
    assert finish(start(job, "echo=last", big="x" * 300_000, last="here")).result == "here"


@versions
def test_a_lost_answer_does_not_lose_or_repeat_the_run(server, job):
    server.faults["runWorkflow"] = "drop"
    assert finish(start(job, "a=1")).appended == {"a": "1"}
    assert len(server.runs) == 1


@pytest.mark.parametrize("fault", ["502", "drop", "refuse"])
def test_an_outage_is_waited_out(server, job, fault):
    handle = start(job)
    server.faults["fetchWfInstanceInfo"] = fault
    during = remote.poll(handle)
    assert not during.done and "waiting" in during.log[0]
    after = remote.poll(during.handle)
    assert after.succeeded and after.handle == handle


def test_a_long_outage_or_a_lost_run_fails_the_node(server, job):
    handle = start(job)
    server.faults["fetchWfInstanceInfo"] = "502"
    with pytest.raises(JobFailed, match="may still run"):
        remote.poll(handle | {"outageSince": time.time() - remote.OUTAGE_SECONDS - 1})
    server.runs.clear()
    with pytest.raises(JobFailed, match="can't find workflow instance"):
        remote.poll(handle)


def test_stop_is_tried_again(server, job):
    handle = start(job, "sleep=60000")
    server.faults["stopWfInstance"] = "502"
    remote.stop(handle)
    assert finish(handle).result == "stopped by user"
