"""From a run in memory to mock servers. tests/on_airflow/test_alarms_and_schedules.py has the real courier."""

import base64
import hashlib
import hmac
import json
import socket
import time
from datetime import datetime, timezone
from types import SimpleNamespace
from typing import ClassVar

import pytest
from airflow.sdk import DAG, BaseNotifier

from powerdag_airflow import courier
from powerdag_airflow.notifications import base
from powerdag_airflow.notifications.webhook import WebhookNotifier
from powerdag_airflow.runs import announcing, ending
from powerdag_airflow.runs.formats import ALARMS, PendingAlarm
from tests.builders import JOBS, graph, job, nested
from tests.notifications.mocks import Smtp, Web, serving
from tests.runs.conftest import airflow as airflow

START = datetime(2030, 1, 1, tzinfo=timezone.utc)
HOOK = {"type": "webhook", "connId": "hook"}
MAIL = {"type": "mail", "connId": "mail", "to": "ops@example.com"}
TRICKY = "{{ 7*7 }} <script>alert(1)</script> [x](http://example.com) 夜间\r\nBcc: eve@example.com"


class Pager(BaseNotifier):
    template_fields = ("text",)
    pages: ClassVar = []

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        self.pages.append(self.text)


@pytest.fixture
def connect(monkeypatch):
    def connect(conn_id, **fields):
        monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps({"conn_type": "http", **fields}))

    return connect


@pytest.fixture
def web(connect):
    with serving(Web) as server:
        connect("hook", host=f"{server.url}/alarm")
        yield server


@pytest.fixture
def smtp(connect):
    with serving(Smtp) as server:
        extra = {"from_email": "airflow@example.com", "disable_ssl": True, "disable_tls": True}
        connect("mail", conn_type="smtp", host="127.0.0.1", port=server.port, extra=extra)
        yield server


@pytest.fixture
def start(airflow):
    """Starts a run of a job, then a child. By default the job fails."""

    def start(*alarms, name="Nightly", child_alarms=(), child=None, nesting=None, init_params=None, **params):
        params = params or {"fail": 9, "error": "disk full"}
        nodes = [
            job(1, {"nodeName": "copy"}, journal=airflow.folder / "first", **params),
            nested(2, 8, nodeName="load", **nesting or {}),
        ]
        inner = job(1, {"nodeName": "copy"}, **child or {})
        workflows = [
            {"id": 7, "appId": 3, "wfName": name, "alarms": alarms, "dag": graph(nodes)},
            {"id": 8, "wfName": "Child", "alarms": child_alarms, "dag": graph([inner])},
        ]
        airflow.add("etl", {"workflows": workflows, "jobs": JOBS})
        return airflow.trigger("etl_7", init_params)

    return start


@pytest.fixture
def deliver(airflow, mocker):
    """Lets the runs end, and tries each alarm that they owe once. Returns those that are to be tried again."""
    mocker.patch.object(courier.outbox, "expose_team_connections")
    mocker.patch.object(courier.outbox, "callback_context", return_value={})

    def deliver(*, end=True):
        if end:
            airflow.run_until()
        rows = [row for run in airflow.runs.values() for row in run.sections.pop(ALARMS, {}).values()]
        return list(filter(None, (courier.attempt(PendingAlarm.load(row), 0) for row in rows)))

    return deliver


def told(web, *fields):
    return [tuple(request.body.get(name) for name in fields) for request in web.received]


def test_a_webhook_gets_powerjobs_fields_once(start, deliver, web, monkeypatch):
    monkeypatch.setenv("AIRFLOW__API__BASE_URL", "https://airflow.example.com/")
    start(HOOK, {**HOOK, "on": ["FAILED", "STOPPED"]})
    assert deliver() == []
    (request,) = web.received
    assert 0 < request.body.pop("wfInstanceId") < 2**53
    assert request.body == {
        "appId": 3,
        "workflowId": 7,
        "workflowName": "Nightly",
        "status": 3,
        "result": "middle job failed: node 1 (copy): RuntimeError: disk full",
        "actualTriggerTime": 1000,
        "timeExpressionType": 1,
        "statusName": "FAILED",
        "dagId": "etl_7",
        "runId": "manual_0",
        "failedNode": "copy (node 1)",
        "url": "https://airflow.example.com/dags/etl_7/runs/manual_0",
    }


def test_each_event_is_told_once_and_only_if_asked(airflow, start, deliver, web):
    run = start({**HOOK, "on": "RUNNING,STOPPED,SUCCEED,LATE"}, fail=1)
    airflow.finish(run)
    airflow.retry(run)
    airflow.pause_at(run, "node_1")
    for _ in range(2):
        with ending.changing(run) as stored:
            announcing.late(stored)
    airflow.stop(run)
    airflow.finish(run)
    airflow.mark_run_failed(run)
    airflow.retry(run)
    deliver()
    assert told(web, "statusName", "status") == [("RUNNING", 2), ("LATE", 2), ("STOPPED", 10), ("SUCCEED", 4)]
    assert web.received[1].body["result"] == "still running: copy"


def test_a_run_that_is_marked_as_failed_or_passes_its_limit_says_so(airflow, start, deliver, web):
    marked, late = start(HOOK, result=1), airflow.trigger("etl_7")
    for run, by in ((marked, "hand"), (late, "time limit")):
        airflow.pause_at(run, "node_1")
        airflow.mark_run_failed(run, by)
    airflow.mark_run_failed(marked)
    deliver()
    assert told(web, "status", "result") == [(3, "the run was marked as failed"), (3, "instance execute timeout")]


def test_the_alarm_needs_no_file(airflow, start, deliver, web):
    run = start(HOOK)
    airflow.pause_at(run, "node_1")
    (airflow.folder / "etl.json").unlink()
    deliver()
    assert told(web, "status") == [(3,)]


@pytest.mark.parametrize(("execution", "failed_node"), [("tasks", "load (node 2)"), ("fused", "load > copy (node 1)")])
def test_a_child_and_its_parent_each_tell_their_own_channels(start, deliver, web, execution, failed_node):
    start(HOOK, child_alarms=[HOOK], child={"fail": 1}, nesting={"execution": execution}, result=1)
    deliver()
    assert told(web, "workflowId", "failedNode") == [(7, failed_node), (8, "copy (node 1)")]


def test_a_fused_child_that_may_fail_is_told_of_but_not_again_after_a_clear(airflow, start, deliver, web, mocker):
    run = start(
        child_alarms=[HOOK], child={"fail": 1}, nesting={"execution": "fused", "skipWhenFailed": True}, result=1
    )
    deliver()
    airflow.clear(run, ["node_1"])
    run.start = time.time()
    deliver()
    assert told(web, "workflowId", "status") == [(8, 3)]


@pytest.mark.parametrize(
    ("fields", "header", "value"),
    [
        ({"login": "ops", "password": "hunter2"}, "Authorization", "Basic b3BzOmh1bnRlcjI="),
        ({"password": "hunter2"}, "Authorization", "Bearer hunter2"),
        ({"extra": {"X-Key": "hunter2"}}, "X-Key", "hunter2"),
    ],
)
def test_a_webhook_logs_in(start, deliver, web, connect, fields, header, value):
    connect("hook", host="127.0.0.1/alarm?team=a", port=web.port, schema="http", **fields)
    start(HOOK)
    deliver()
    (request,) = web.received
    assert (request.path, request.query, request.headers[header]) == ("/alarm", {"team": "a"}, value)


def test_dingtalk_is_signed_and_plain_text(start, deliver, web, connect):
    connect("ding", host=web.url, password="the-token", extra={"secret": "SECabc"})
    start({"type": "dingtalk", "connId": "ding", "atMobiles": [13800000000]}, fail=1, error=TRICKY)
    deliver()
    (request,) = web.received
    signed = hmac.new(b"SECabc", f"{request.query['timestamp']}\nSECabc".encode(), hashlib.sha256).digest()
    assert (request.path, request.query["access_token"]) == ("/robot/send", "the-token")
    assert base64.b64decode(request.query["sign"]) == signed
    assert abs(int(request.query["timestamp"]) / 1000 - time.time()) < 3600
    assert (request.body["msgtype"], request.body["at"]) == ("text", {"atMobiles": ["13800000000"]})
    assert request.body["text"]["content"].endswith(f"RuntimeError: {TRICKY}")


@pytest.mark.parametrize(
    ("kind", "path", "query"),
    [("wecom", "/cgi-bin/webhook/send", {"key": "the-key"}), ("feishu", "/open-apis/bot/v2/hook/the-key/", {})],
)
def test_wecom_and_feishu_get_plain_text_and_a_refusal_is_tried_again(start, deliver, web, connect, kind, path, query):
    connect("robot", host=web.url, password="the-key")
    start({"type": kind, "connId": "robot"}, fail=1, error='<at user_id="all">夜间</at>')
    web.refusals = 1
    [again] = deliver()
    assert courier.attempt(again, 10) is None
    _, request = web.received
    text = json.dumps(request.body, ensure_ascii=False)
    assert (request.path, request.query, "Workflow Nightly failed" in text, "夜间" in text, "<" in text) == (
        path,
        query,
        True,
        True,
        False,
    )


def test_names_and_results_stay_text_in_mail(start, deliver, smtp):
    start(MAIL, name=TRICKY, fail=1, error=TRICKY)
    deliver()
    (mail,) = smtp.received
    assert (mail.recipients, mail.message["Bcc"]) == (["ops@example.com"], None)
    assert mail.message["Subject"] == f"Workflow {' '.join(TRICKY.split())} failed"
    body = mail.message.get_body().get_content()
    assert "{{ 7*7 }} &lt;script&gt;" in body
    assert "<script>" not in body


def test_the_users_own_notifier_renders_its_template_and_not_the_result(start, deliver):
    Pager.pages.clear()
    start(
        {"type": "notifier", "notifier": f"{__name__}:Pager", "args": {"text": "P1 {{ alarm.result }}"}},
        fail=1,
        error=TRICKY,
    )
    deliver()
    assert Pager.pages == [f"P1 middle job failed: node 1 (copy): RuntimeError: {TRICKY}"]


def test_our_notifiers_work_in_a_hand_written_dag(web):
    run = SimpleNamespace(state="failed", start_date=START, end_date=START)
    WebhookNotifier(conn_id="hook")({"dag": DAG("plain"), "run_id": "r", "dag_run": run})
    assert told(web, "dagId", "status") == [("plain", 3)]


def test_secrets_stay_out_and_a_long_result_is_cut(start, deliver, web):
    error = (
        "cannot log in with from-params or from-context at pg://u:from-result@db ".ljust(1945, ".") + "from-params" * 99
    )
    start(
        HOOK, init_params={"token": "from-context", "day": "private-day"}, password="from-params", fail=1, error=error
    )
    deliver()
    sent = json.dumps(web.received[0].body)
    assert "cannot log in with *** or *** at pg://u:***@db" in sent
    assert ("from" in sent, "private-day" in sent, len(web.received[0].body["result"]) <= 2003) == (False, False, True)


def test_channels_that_are_down_are_tried_for_an_hour_and_leak_no_token(start, deliver, web, connect, mocker):
    log = mocker.patch.object(courier, "log")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        connect("deaf", host=f"http://127.0.0.1:{deaf.getsockname()[1]}/hunter2")
        connect("broken", host=f"{web.url}/broken?key=hunter2")
        connect("refuse", host=f"{web.url}/refuse", password="hunter2")
        connect("blank")
        hooks = [{"type": "webhook", "connId": name} for name in ("deaf", "broken", "blank", "absent")]
        own = [{"type": "notifier", "notifier": name} for name in ("absent:Pager", "builtins:dict")]
        start(*hooks, *own, {"type": "dingtalk", "connId": "refuse"}, HOOK)
        again = deliver()
    assert ([request.path for request in web.received].count("/alarm"), len(again)) == (1, 7)
    errors = [call.args[0] % call.args[1:] for call in log.error.call_args_list]
    assert "hunter2" not in str(errors)
    for cause in ("ConnectError", "status 500", "needs a host", "sign not match", "not a subclass"):
        assert cause in str(errors)
    pending, times = again[1].model_copy(update={"first_try": 1, "next_try": 1}), []
    while pending:
        times.append(pending.next_try)
        pending = courier.attempt(pending, pending.next_try)
    assert (times[:3], 3600 < times[-1] < 3800) == ([1, 6, 11], True)


def test_a_channel_that_takes_an_alarm_and_hangs_is_not_sent_it_twice(start, deliver, web, connect, mocker):
    mocker.patch.object(base, "TIMEOUT_SECONDS", 0.2)
    connect("slow", host=f"{web.url}/hang")
    start({"type": "webhook", "connId": "slow"})
    assert deliver() == []


def test_a_runs_result_is_its_note_unless_a_person_has_written_one(airflow, start):
    run = start(fail=1, error="```[x](http://example.com)")
    airflow.finish(run)
    assert run.note == "```\nFAILED: middle job failed: node 1 (copy): RuntimeError:  [x](http://example.com)\n```"
    airflow.retry(run)
    airflow.finish(run)
    assert run.note == "```\nSUCCEED\n```"
    run.note = "looked into it"
    airflow.clear(run)
    airflow.finish(run)
    assert run.note == "looked into it"
