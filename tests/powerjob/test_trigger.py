"""The trigger that follows a remote job, on an event loop like the triggerer's."""

import asyncio
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.powerjob import remote
from powerdag_airflow.triggers.remote import RemoteJobTrigger

HUNG_JOBS = 48


async def event_of(place, handle, deadline=None):
    return (await anext(RemoteJobTrigger(place, handle, deadline, []).run())).payload


def started(app, params):
    job = Job(id=app.job(), processor_info="demo.Work", run_on="server")
    return remote.start(job, JobContext(params, {}, {}), uuid.uuid4().hex)


@pytest.mark.parametrize("place", ["server", "workers"])
def test_a_server_that_hangs_holds_up_no_other_trigger(app, monkeypatch, place):
    healthy = started(app, "a=1")
    conn_id = f"hung_{uuid.uuid4().hex}"
    hung = {"connId": conn_id, "wfInstanceId": "1", "key": "a", "cursor": 0}

    async def scenario(listener):
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        polls = [asyncio.create_task(event_of(place, hung)) for _ in range(HUNG_JOBS)]
        unanswered = [(await loop.sock_accept(listener))[0] for _ in polls]
        try:
            assert await asyncio.to_thread(str, "anyone's trigger") == "anyone's trigger"
            assert await event_of("server", healthy) == {"handle": healthy}
            assert not any(poll.done() for poll in polls)
            for poll in polls:
                poll.cancel()
            await asyncio.wait(polls)  # Nor does the triggerer wait for them when it lets them go.
        finally:
            for connection in unanswered:
                connection.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", f"http://orders:never-checked-1@{address}")
        asyncio.run(asyncio.wait_for(scenario(listener), 60))


def test_a_job_past_its_deadline_is_stopped(server, app):
    assert asyncio.run(event_of("server", started(app, "sleep=60000"), deadline=0))["error"] == ""
    assert [run["status"] for run in server.runs.values()] == [10]
