"""Variables and connections during an outage, through Airflow's own look-up and its line to a supervisor."""

import asyncio
import json
import socket
import sqlite3
import threading
from contextlib import suppress

import msgspec
import pytest
import tenacity
from airflow.sdk import Connection, Variable
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms, task_runner
from airflow.secrets.metastore import MetastoreBackend
from sqlalchemy.exc import OperationalError

import powerdag_airflow
from powerdag_airflow import BadInput, Flow
from powerdag_airflow.core import connections
from powerdag_airflow.core.engine import Execution
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.internals import lookups, worker
from powerdag_airflow.internals.relay import SupervisorRelay

AWAY = {"error": comms.ErrorResponse(error=ErrorType.API_SERVER_ERROR, detail={"exception_type": "ConnectError"})}
BROKEN = {"error": comms.ErrorResponse(error=ErrorType.API_SERVER_ERROR, detail={"status_code": 500})}
MISSING = {"body": comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND)}
COUNTED = {"body": comms.DRCount(count=0)}
PROD = {"body": comms.VariableResult(key="schema", value="prod")}


@pytest.fixture
def replies(monkeypatch):
    """What the supervisor answers, in turn. After those, the API server is away."""
    ours, theirs = socket.socketpair()
    script = []

    def answer():
        with suppress(OSError), theirs, theirs.makefile("rb") as stream:
            while length := int.from_bytes(stream.read(4), "big"):
                request = msgspec.msgpack.decode(stream.read(length), type=comms._RequestFrame)
                reply = {} if request.body["type"] == "MaskSecret" else script.pop(0) if script else AWAY
                fields = {name: message.model_dump(by_alias=True) for name, message in reply.items()}
                theirs.sendall(comms._ResponseFrame(id=request.id, **fields).as_bytes())

    threading.Thread(target=answer, daemon=True).start()
    monkeypatch.setattr(task_runner, "SUPERVISOR_COMMS", comms.CommsDecoder(socket=ours), raising=False)
    briefly = worker.patient(print).retry.copy(wait=tenacity.wait_none(), stop=tenacity.stop_after_attempt(3))
    monkeypatch.setattr(worker, "patient", briefly.wraps)
    lookups.wait_out_outages()
    with ours:
        yield script


@pytest.fixture
def schema(tmp_path):
    path = tmp_path / "w.json"
    flow = {"params": {"schema": "{{ var.value.get('schema', 'dev') }}"}, "nodes": [{"nodeId": 1, "jobId": 1}]}
    flow["jobs"] = [{"id": 1, "processorInfo": "builtins:repr"}]
    path.write_text(json.dumps(flow))
    return lambda: powerdag_airflow.run(path).context["schema"]


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ([PROD], "prod"),
        ([AWAY, BROKEN, PROD], "prod"),
        ([MISSING, BROKEN, PROD], "prod"),
        ([MISSING, COUNTED, PROD], "prod"),
        ([MISSING, COUNTED, MISSING], "dev"),
    ],
)
def test_only_a_variable_that_is_missing_gets_its_default(replies, schema, script, value):
    replies += script
    assert (schema(), replies) == (value, [])
    replies += script
    assert Variable.get("schema", "dev") == value


def test_an_outage_that_lasts_is_a_failure_that_says_so(replies, schema):
    with pytest.raises(BadInput, match='API server could not be asked for "schema"'):
        schema()
    with pytest.raises(lookups.Unanswered, match="仓库"):
        connections.get("仓库")


def test_a_connection_is_waited_for(replies):
    blank = dict.fromkeys(["schema", "login", "password", "port", "extra"])
    script = [AWAY, {"body": comms.ConnectionResult(conn_id="db", conn_type="generic", host="prod", **blank)}]
    replies += script
    assert connections.get("db").host == "prod"
    replies += script
    assert asyncio.run(Connection.async_get("db")).host == "prod"


def test_a_job_in_its_own_process_asks_through_its_task_and_imports_airflow_only_for_that(replies):
    def read(ctx):
        import sys

        loaded = "airflow" in sys.modules
        from airflow.sdk import Variable

        ctx.append("read", [loaded, Variable.get("schema", "dev")])
        return Variable.get("other", "dev")

    replies += [AWAY, PROD]
    flow = Flow("f")
    flow.job(read, process=True)
    execution = Execution(flow.plan(), relay=SupervisorRelay())
    execution.wait()
    assert execution.report.context == {"read": '[false,"prod"]'}
    assert 'could not be asked for "other"' in execution.report.nodes[1].result


def test_outside_a_task_a_database_that_is_away_is_not_an_empty_one(schema, monkeypatch):
    assert schema() == "dev"

    def locked(*_):
        raise OperationalError("SELECT", {}, sqlite3.OperationalError("database is locked"))

    monkeypatch.setattr(MetastoreBackend, "get_variable", locked)
    monkeypatch.setattr(MetastoreBackend, "get_connection", locked)
    with pytest.raises(BadInput, match="database is locked"):
        schema()
    with pytest.raises(JobFailed, match="database is locked"):
        connections.get("db")
