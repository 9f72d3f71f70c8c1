"""What real workers do too rarely to wait for, acted by stand-ins on loopback against a real gateway."""

import asyncio
import base64
import json
import re
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest

from powerdag_airflow.core import catalog, engine, masking
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.powerjob.gateway import limits, link, remote
from powerdag_airflow.powerjob.gateway.messages import FAILED, SUCCEED
from powerdag_airflow.triggers.remote import RemoteJobTrigger
from tests.airflow_stack import free_port
from tests.gateway.rig import TOKEN, Gateway, until
from tests.gateway.stand_in import RUNNING, StandIn


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), "--allow", "127.0.0.1", "--worker-timeout", "3") as gateway:
        yield gateway


@pytest.fixture
def stand_in(gateway, request):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(StandIn(gateway, request.node.name, **options))


@pytest.fixture
def worker(stand_in):
    return stand_in()


def test_one_key_starts_one_job(worker):
    worker.beat()
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: worker.submit(key="same/key ?"), range(8)))
    until(lambda: worker.runs)
    worker.report(SUCCEED, result="once")
    jobs.append(worker.submit(key="same/key ?"))
    assert {job.end().result for job in jobs} == {"once"}
    assert len(worker.runs) == 1


def test_the_first_outcome_counts_and_only_from_the_jobs_worker(worker):
    job = worker.take()
    assert not worker.report(SUCCEED, sourceAddress="127.0.0.1:1")
    assert not worker.report(SUCCEED, instanceId=1)
    assert worker.report(FAILED, result="first", appendedWfContext=None)
    assert worker.report(SUCCEED, result="second")
    remote.stop(job.handle)
    assert [(end.succeeded, end.result) for end in (job.end(), job.end())] == [(False, "first")] * 2


def test_a_job_that_may_have_arrived_is_not_sent_again(stand_in):
    mute, other = stand_in(tag="mute"), stand_in()
    mute.mood = "mute"
    other.beat()
    job = mute.take(dispatchStrategy="SPECIFY", dispatchStrategyConfig="tagEquals:mute")
    until(lambda: job.logged("did not answer"))
    mute.report(SUCCEED)
    assert job.end().succeeded
    assert (len(mute.runs), other.runs) == (1, [])


def test_a_job_that_was_on_its_way_long_ago_when_the_gateway_died_is_not_sent_again(tmp_path):
    with Gateway(tmp_path, "--worker-timeout", "3") as gateway, StandIn(gateway, "shop") as worker:
        job = worker.take()
        gateway.kill()
        worker.held.clear()  # It may have run and ended, and the worker given up on telling of it.
        with closing(sqlite3.connect(tmp_path / "gateway.db")) as state, state:
            state.execute("UPDATE powerdag_gateway_jobs SET sent = sent - 60")
        gateway.start()
        worker.beat()
        assert "does not have the job" in job.end().result
        assert len(worker.runs) == 1


def test_a_job_sees_the_id_that_its_caller_got(gateway, worker):
    worker.beat()
    ctx = JobContext("", {}, {}, run_key="orders/powerjob__1019785663327081618")
    for number, standalone in enumerate((True, True, False), 1):
        remote.start(gateway.job(appName=worker.app, standalone=standalone), ctx, f"attempt {number}")
        until(lambda number=number: len(worker.runs) == number)
    first, retry, node = worker.runs
    assert first["instanceId"] == node["wfInstanceId"] == 1019785663327081618 != retry["instanceId"]


def test_a_stop_that_overtakes_the_start_leaves_nothing_to_start(gateway, worker):
    worker.beat()
    remote.stop(remote.handle_ahead(gateway.job(), "overtaken"))
    assert (worker.submit(key="overtaken").end().result, worker.runs) == ("the job was stopped", [])


def test_a_key_tells_whether_its_job_has_failed(gateway, worker):
    def has_failed():
        return remote.has_failed(gateway.job(), "asked after")

    assert not has_failed()
    worker.take(key="asked after")
    assert not has_failed()
    worker.report(FAILED)
    assert has_failed()


def test_a_map_job_tells_its_progress(gateway, worker, tmp_path, caplog):
    caplog.set_level("INFO", "powerdag.job")
    execution = run_in_process(gateway, worker, tmp_path, executeType="MAP")
    worker.report(RUNNING, totalTaskNum=8, succeedTaskNum=1, failedTaskNum=1)
    node = execution.report.nodes[1]
    until(lambda: node.progress)
    assert (node.progress, node.message) == (0.25, "2 of 8 sub-tasks have ended, and 1 failed")
    assert node.message in caplog.text
    worker.report(SUCCEED)
    assert execution.wait(60)


def test_the_workers_are_listed_with_their_load(gateway, worker):
    job = worker.take()
    worker.beat(systemMetrics={"cpuLoad": 1.5, "cpuProcessors": 4, "jvmMaxMemory": 2})
    (found,) = (each for each in remote.workers(gateway.conn_id) if each.worker_address == worker.address)
    assert (found.jobs, found.cpu_load, found.cpu_processors, found.jvm_max_memory) == (1, 1.5, 4, 2)
    assert abs(found.last_heartbeat.timestamp() - time.time()) < 60
    remote.stop(job.handle)


PASSWORD = 'p"ä\\ss {{ conn.other.password }}'


@pytest.mark.parametrize(
    ("params", "sent"),
    [
        ("-u {{ conn.my-db.login }} -p {{conn.my-db.password}} ${day}", f"-u 王 -p {PASSWORD} ${{day}}"),
        ("{{ conn.my-db.password }}", PASSWORD),
        (
            '{"a": "\\"{{ conn.my-db.password }}", "b": {{ conn.my-db.password }}, "c": {{ conn.my-db.port }}}',
            {"a": f'"{PASSWORD}', "b": PASSWORD, "c": 5432},
        ),
    ],
)
def test_a_password_comes_from_a_connection_and_stays_out_of_the_log(worker, monkeypatch, params, sent):
    connection = {"conn_type": "generic", "login": "王", "password": PASSWORD, "port": 5432}
    monkeypatch.setenv("AIRFLOW_CONN_MY-DB", json.dumps(connection))
    job = worker.take(params=params, context={"given": "{{ conn.my-db.password }}"})
    (run,) = worker.runs
    assert (json.loads(run["jobParams"]) if isinstance(sent, dict) else run["jobParams"]) == sent
    assert json.loads(run["instanceParams"]) == {"given": "{{ conn.my-db.password }}"}
    assert "ss {{" not in json.dumps(job.handle)

    monkeypatch.setattr(masking, "_remembered", frozenset())  # As in the triggerer, which did not start the job.
    link._connection.cache_clear()
    worker.log(f"logging in with {PASSWORD}")
    until(lambda: job.logged("logging in with ***"))
    remote.stop(job.handle)


@pytest.mark.parametrize(
    ("params", "message"),
    [("{{ conn.nowhere.password }}", 'no Airflow connection "nowhere"'), ("{{ conn.db.pasword }}", "one of password")],
)
def test_a_password_that_cannot_be_had_starts_nothing(worker, params, message):
    with pytest.raises(JobFailed, match=message):
        worker.submit(params=params)


def test_a_job_that_a_full_worker_drops_is_sent_again(worker):
    worker.mood = "full"
    job = worker.take()
    until(lambda: worker.beat() and job.logged("has no room"))
    worker.mood = "normal"
    until(lambda: worker.beat() and worker.held)
    worker.report(SUCCEED)
    assert job.end().succeeded


def test_a_job_waits_for_overloaded_workers_and_can_be_stopped_meanwhile(worker):
    worker.beat(overload=True)
    stopped, kept = worker.submit(params="stopped"), worker.submit(params="kept")
    until(lambda: kept.logged("waiting for workers"))
    remote.stop(stopped.handle)
    assert not stopped.end().succeeded
    until(lambda: worker.beat() and worker.runs)
    assert [run["jobParams"] for run in worker.runs] == ["kept"]


def test_a_worker_that_refuses_the_request(worker):
    worker.mood = "broken"
    assert "refused the job: HTTP 500" in worker.take().end().result


@pytest.mark.slow
def test_a_quiet_job_lasts_until_its_worker_forgets_it(worker):
    job = worker.take()
    until(lambda: worker.connections > 4)  # Longer than the worker timeout.
    assert not job.poll().done
    worker.held.clear()
    assert "does not have the job" in job.end().result


@pytest.mark.slow
def test_a_job_that_was_given_up_is_stopped_when_its_worker_returns(worker):
    worker.mood = "mute"
    job = worker.take()
    assert "is lost" in job.end().result
    until(lambda: worker.stops)
    worker.report(RUNNING)
    until(lambda: len(worker.stops) == 2)


def test_a_broadcast_keeps_a_member_that_cannot_be_reached(worker):
    closed = f"127.0.0.1:{free_port()}"
    worker.beat(workerAddress=closed, systemMetrics={"score": 99})
    worker.take(executeType="BROADCAST")
    assert worker.runs[0]["allWorkerAddress"] == [worker.address, closed]


def test_a_map_job_is_offered_only_designated_helpers(stand_in, gateway):
    leader, late, other = stand_in(tag="blue"), stand_in(tag="blue"), stand_in(tag="red")
    leader.take(executeType="MAP", designatedWorkers="blue")
    for worker in (leader, late, other):
        worker.beat()
    answer = gateway.http.post("/server/queryJobCluster", json={"appId": leader.server_port, "jobId": 7}).json()
    assert json.loads(base64.b64decode(answer["data"])) == sorted([leader.address, late.address])


def test_a_result_does_not_wait_for_the_log_which_follows_whole(worker):
    job = worker.take(logConfig={})
    worker.report(SUCCEED, result="at once")
    end = job.poll()
    assert (end.done, end.result) == (True, "at once")
    late, lines = [], [f"{number} " + "x" * 60_000 for number in range(40)]
    end.copy_late_log(late.append)
    worker.log(*lines)
    worker.log("last")
    until(lambda: len(late) > len(lines))
    assert [line.partition(" INFO ")[2] for line in late] == [*lines, "last"]


def test_a_client_of_the_first_release_is_told_done_only_with_the_whole_log(gateway, worker):
    job = worker.take(logConfig={})
    worker.report(SUCCEED)
    assert not gateway.http.get(f"/api/jobs/{job.handle['key']}").json()["done"]


def run_in_process(gateway, worker, folder, **fields):
    job = gateway.job(appName=worker.app).model_dump(by_alias=True, exclude_defaults=True) | fields
    (folder / "flow.json").write_text(json.dumps({"jobs": [job], "nodes": [{"nodeId": 1, "jobId": 7}]}))
    worker.beat()
    execution = engine.Execution(catalog.load(folder / "flow.json"))
    until(lambda: worker.runs)
    return execution


def test_the_wait_for_a_log_does_not_count_against_the_time_limit(gateway, worker, tmp_path, caplog):
    caplog.set_level("INFO", "powerdag.job")
    execution = run_in_process(gateway, worker, tmp_path, instanceTimeLimit=5000, instanceRetryNum=1, retryDelay=0)
    worker.report(SUCCEED)  # The log stays open for longer than the limit.
    assert execution.wait(60)
    assert (execution.report.status, len(worker.runs)) == ("SUCCEED", 1)
    worker.log("after the run")
    until(lambda: re.search(r"\[node 1\] .* after the run", caplog.text))


def test_a_stopped_job_keeps_its_late_lines(gateway, worker, tmp_path, caplog):
    caplog.set_level("INFO", "powerdag.job")
    execution = run_in_process(gateway, worker, tmp_path)
    execution.stop()
    assert execution.wait(60)
    until(lambda: worker.stops)
    worker.log("where it was stuck")
    until(lambda: "where it was stuck" in caplog.text)


def test_a_trigger_asks_once_and_is_answered_when_the_job_ends(worker, mocker):
    job = worker.take()
    job.poll()
    polls = mocker.spy(remote, "poll")

    async def follow():
        event = asyncio.ensure_future(anext(RemoteJobTrigger("workers", job.handle, None, []).run()))
        await asyncio.sleep(0.5)  # Time for several polls, if it polled.
        worker.report(SUCCEED)
        return (await event).payload

    assert asyncio.run(follow()) == {"handle": job.handle}
    assert polls.call_count == 1


def test_a_trigger_wakes_its_task_when_a_map_job_has_got_further(worker, mocker):
    mocker.patch("powerdag_airflow.triggers.remote.PROGRESS_SECONDS", 0)
    job = worker.take(executeType="MAP")
    worker.report(RUNNING, totalTaskNum=8, succeedTaskNum=4)

    def event(shown, seconds):
        return asyncio.run(RemoteJobTrigger("workers", job.handle, time.time() + seconds, [], shown)._follow())

    fraction, message = event("", 60)["progress"]
    assert (fraction, message) == (0.5, "4 of 8 sub-tasks have ended, and 0 failed")
    assert "progress" not in event(message, 0.5)


def test_a_gateway_that_stops_answers_those_who_wait_and_its_successor_has_the_late_lines(tmp_path, monkeypatch):
    with Gateway(tmp_path) as gateway, StandIn(gateway, "shop") as worker, ThreadPoolExecutor() as pool:
        running, ended = worker.take(), worker.take(logConfig={})
        running.poll()
        waiting = pool.submit(running.poll, 60)
        worker.report(SUCCEED)
        late = []
        ended.end().copy_late_log(late.append)
        gateway.process.terminate()
        assert not waiting.result().done
        gateway.process.wait()
        gateway.start()
        worker.log("after the restart")
        until(lambda: late)
        assert late[0].endswith("after the restart")

        monkeypatch.setattr(limits, "LATE_LOG_SECONDS", 0)
        gateway.kill()
        until(lambda: "last lines may be missing" in late[-1])


@pytest.mark.slow
def test_after_a_restart_a_waiting_job_starts_and_a_broadcast_waits_for_everyone(tmp_path):
    with (
        Gateway(tmp_path, "--worker-timeout", "8") as gateway,
        StandIn(gateway, "shop") as first,
        StandIn(gateway, "shop") as second,
    ):
        first.beat(overload=True)
        job = first.submit(executeType="BROADCAST")
        gateway.process.terminate()
        gateway.process.wait()
        assert "cannot be reached" in job.poll().log[0]
        assert job.poll().log == ()
        gateway.start()
        first.beat()
        time.sleep(1)
        until(lambda: first.beat() and second.beat() and first.runs + second.runs)
        (run,) = first.runs + second.runs
        assert set(run["allWorkerAddress"]) == {first.address, second.address}


def test_no_connection_goes_to_a_claimed_address_outside_the_networks(stand_in, gateway):
    outsider = stand_in(host="127.0.0.2")
    assert outsider.beat().status_code == 403
    target = {"targetIp": "127.0.0.2", "targetPort": outsider.server_port}
    assert gateway.http.get("/server/checkConnectivity", params=target).json()["data"] is False
    assert f"{outsider.address} was refused: its address is outside" in outsider.submit().end().result
    assert outsider.connections == 0


def test_a_worker_may_go_by_a_name_inside_the_networks(worker):
    worker.address = f"localhost:{worker.server_port}"
    job = worker.take()
    worker.report(SUCCEED)
    assert job.end().succeeded


def test_a_starting_worker_learns_that_it_can_be_reached(gateway):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        target = {"targetIp": "127.0.0.1", "targetPort": listener.getsockname()[1]}
        answer = pool.submit(gateway.http.get, "/server/checkConnectivity", params=target)
        with listener.accept()[0] as connection:
            connection.sendall(b"pong\n")
        assert answer.result().json()["data"] is True


def test_callers_outside_the_networks_cannot_be_workers_but_may_hold_the_token(gateway, worker):
    transport = httpx.HTTPTransport(local_address="127.0.0.2")
    headers = {"X-Forwarded-For": "127.0.0.1", "Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=gateway.http.base_url, transport=transport, headers=headers) as outside:
        answer = outside.get("/server/assert?appName=shop").json()
        assert not answer["success"]
        assert "--allow" in answer["message"]
        beat = {"workerAddress": worker.address, "appName": "shop"}
        assert outside.post("/server/workerHeartbeat", json=beat).status_code == 403
        assert outside.get("/api/workers").is_success
    assert gateway.http.post("/server/workerHeartbeat", json=beat, headers={"Origin": "null"}).status_code == 403
    assert worker.address not in gateway.workers()


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", TOKEN])
@pytest.mark.parametrize("call", ["PUT /api/jobs/a", "GET /api/jobs/a", "POST /api/jobs/a/stop", "GET /api/workers"])
def test_jobs_need_the_token(gateway, call, authorization):
    order = {"app_name": "shop", "processor_info": "App$Echo"}
    assert gateway.http.request(*call.split(), json=order, headers={"Authorization": authorization}).status_code == 401
    assert gateway.http.get("/api/jobs/a").status_code == 404


def test_discovery(gateway):
    assert gateway.http.get("/server/acquire?protocol=HTTP").json()["data"] == f"127.0.0.1:{gateway.port}"
    answer = gateway.http.get("/server/acquire?appId=1&protocol=AKKA").json()
    assert not answer["success"]
    assert "powerjob.worker.protocol=http" in answer["message"]


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"\xff", b"[" * 100_000, b'{"instanceId": 1e99}', b'{"workerAddress": {}, "appId": "x"}'],
    ids=range(6),
)
@pytest.mark.parametrize("route", ["workerHeartbeat", "reportInstanceStatus", "reportLog", "queryJobCluster"])
def test_malformed_messages(gateway, route, body):
    assert gateway.http.post(f"/server/{route}", content=body).status_code == 400


def test_an_oversized_message(gateway):
    response = gateway.http.post("/server/workerHeartbeat", content=b" " * (limits.SMALL_BODY_BYTES + 1))
    assert (response.status_code, response.text) == (413, "the request is over the limit of 1 MiB")


@pytest.mark.parametrize(
    ("connection", "message"),
    [
        ("http://:not-the-token@127.0.0.1:{gateway}", "the token is missing or wrong"),
        ("http://127.0.0.1:{gateway}", "its token as the password"),
        (f"http://:{TOKEN}@127.0.0.1:{{closed}}", "cannot be reached"),
    ],
)
def test_a_bad_connection_fails_the_start(gateway, monkeypatch, connection, message):
    conn_id = f"bad_{abs(hash(message))}"
    monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", connection.format(gateway=gateway.port, closed=free_port()))
    monkeypatch.setattr(remote, "START_PATIENCE", 0)
    with pytest.raises(JobFailed, match=message) as failure:
        gateway.submit(connId=conn_id)
    assert TOKEN not in str(failure.value)


def test_a_connection_whose_host_is_a_url(gateway, monkeypatch):
    connection = {"conn_type": "http", "host": f"http://127.0.0.1:{gateway.port}/", "password": f"{TOKEN}\n"}
    monkeypatch.setenv("AIRFLOW_CONN_PASTED", json.dumps(connection))
    assert 'no worker of app "nobody"' in gateway.submit(connId="pasted", appName="nobody").end().result


def test_polling_gives_up_on_a_forgotten_job_and_on_a_long_outage(gateway, monkeypatch):
    with pytest.raises(JobFailed, match="no record of this job"):
        remote.poll({"connId": gateway.conn_id, "key": "unknown", "cursor": 0})
    assert not remote.poll({"connId": "not_found_just_now", "key": "a", "cursor": 0}).done
    monkeypatch.setenv("AIRFLOW_CONN_GONE", f"http://:{TOKEN}@127.0.0.1:{free_port()}")
    with pytest.raises(JobFailed, match="down for 60 minutes"):
        remote.poll({"connId": "gone", "key": "a", "cursor": 0, "downSince": time.time() - 3601})
