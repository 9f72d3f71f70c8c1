"""From a DAG's callbacks to mock servers. Only the run's report is given; test_live.py reads a real one."""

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
from airflow.sdk import DAG, BaseNotifier, BaseOperator

from powerdag_airflow import notifications
from powerdag_airflow.core import catalog
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.notifications import base, delivery
from powerdag_airflow.notifications.webhook import WebhookNotifier
from tests.notifications.mocks import Smtp, Web, serving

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
def build(tmp_path):
    def build(*alarms, name="Nightly", params="", child_alarms=(), script="true"):
        nodes = [{"nodeId": 1, "jobId": 1, "nodeName": "copy", "nodeParams": params}]
        nested = {"nodeId": 2, "nodeType": 3, "jobId": 8, "nodeName": "load"}
        workflows = [
            {"id": 7, "appId": 3, "wfName": name, "alarms": alarms, "dag": {"nodes": [*nodes, nested]}},
            {"id": 8, "wfName": "Child", "alarms": child_alarms, "dag": {"nodes": nodes}},
        ]
        job = {"id": 1, "processorType": "SHELL", "processorInfo": script}
        path = tmp_path / "etl.json"
        path.write_text(json.dumps({"workflows": workflows, "jobs": [job]}))
        dag = DAG("etl_7")
        BaseOperator(task_id="node_1", dag=dag)
        notifications.attach(dag, catalog.load(path, "7"))
        return dag

    return build


@pytest.fixture
def end(mocker):
    def end(dag, report, state=None):
        mocker.patch.object(delivery.callback_report, "fetch", side_effect=[report])
        state = state or ("success" if report.status is Status.SUCCEED else "failed")
        context = context_of(dag, state) | {"reason": "timed_out"}
        for callback in (dag.on_success_callback if state == "success" else dag.on_failure_callback) or ():
            callback(context)

    return end


def context_of(dag, state):
    return {"dag": dag, "run_id": "r+1", "dag_run": SimpleNamespace(state=state, start_date=START, end_date=START)}


def failed(result="disk full", **fields):
    return Report(Status.FAILED, result, nodes={1: NodeReport(Status.FAILED, result)}, failed_node=1, **fields)


def above(child, status=Status.FAILED):
    return Report(status, child.result, nodes={2: NodeReport(child.status, child=child)}, failed_node=2)


def test_no_alarms_means_no_callbacks(build):
    dag = build()
    assert not (dag.has_on_failure_callback or dag.has_on_success_callback or dag.tasks[0].on_execute_callback)


def test_a_webhook_gets_powerjobs_fields_once(build, end, web, monkeypatch):
    monkeypatch.setenv("AIRFLOW__API__BASE_URL", "https://airflow.example.com/")
    end(build(HOOK, {**HOOK, "on": ["FAILED", "STOPPED"]}), failed())
    (request,) = web.received
    assert 0 < request.body.pop("wfInstanceId") < 2**53
    assert request.body == {
        "appId": 3,
        "workflowId": 7,
        "workflowName": "Nightly",
        "status": 3,
        "result": "disk full",
        "actualTriggerTime": 1893456000000,
        "finishedTime": 1893456000000,
        "timeExpressionType": 1,
        "statusName": "FAILED",
        "dagId": "etl_7",
        "runId": "r+1",
        "failedNode": "copy (node 1)",
        "url": "https://airflow.example.com/dags/etl_7/runs/r%2B1",
    }


@pytest.mark.parametrize(("status", "code"), [(Status.STOPPED, 10), (Status.SUCCEED, 4)])
def test_other_endings_are_told_only_if_asked(build, end, web, status, code):
    end(build(HOOK), Report(status))
    end(build({**HOOK, "on": [status]}), failed())
    assert web.received == []
    end(build({**HOOK, "on": [status]}), Report(status))
    assert [request.body["status"] for request in web.received] == [code]


def test_a_start_is_told_once_however_often_the_task_runs(build, web):
    dag, kept = build({**HOOK, "on": "RUNNING"}), {}
    context = context_of(dag, "running") | {"task_state_store": SimpleNamespace(get=kept.get, set=kept.__setitem__)}
    for callback in dag.tasks[0].on_execute_callback * 2:
        callback(context)
    assert [request.body["status"] for request in web.received] == [2]


@pytest.mark.parametrize("report", [Report(Status.RUNNING), RuntimeError("the API server is down")])
def test_a_failure_that_the_report_does_not_explain_is_still_told(build, end, web, report):
    end(build(HOOK), report, state="failed")
    assert [(each.body["status"], each.body["result"]) for each in web.received] == [
        (3, "Airflow failed the run: timed_out")
    ]


def test_a_child_with_a_run_of_its_own_tells_of_itself(build, end, web):
    report = above(failed())
    report.nodes[2].child = Report(dag_id="etl_8", run_id="child_run")
    end(build(HOOK, child_alarms=[HOOK]), report)
    assert [request.body["failedNode"] for request in web.received] == ["load (node 2)"]


def test_a_parent_names_the_node_inside_a_fused_child(build, end, web):
    end(build(HOOK), above(failed()))
    assert [request.body["failedNode"] for request in web.received] == ["load > copy (node 1)"]


def test_a_fused_child_is_told_of_by_its_parent_but_not_again_after_a_retry(build, end, web):
    dag = build(child_alarms=[HOOK])
    end(dag, above(failed(end=START.timestamp() + 1), Status.SUCCEED))
    end(dag, above(failed(end=START.timestamp() - 1), Status.SUCCEED))
    assert [(each.body["workflowId"], each.body["status"]) for each in web.received] == [(8, 3)]


@pytest.mark.parametrize(
    ("fields", "header", "value"),
    [
        ({"login": "ops", "password": "hunter2"}, "Authorization", "Basic b3BzOmh1bnRlcjI="),
        ({"password": "hunter2"}, "Authorization", "Bearer hunter2"),
        ({"extra": {"X-Key": "hunter2"}}, "X-Key", "hunter2"),
    ],
)
def test_a_webhook_logs_in(build, end, web, connect, fields, header, value):
    connect("hook", host="127.0.0.1/alarm?team=a", port=web.port, schema="http", **fields)
    end(build(HOOK), failed())
    (request,) = web.received
    assert (request.path, request.query, request.headers[header]) == ("/alarm", {"team": "a"}, value)


def test_dingtalk_is_signed_and_plain_text(build, end, web, connect):
    connect("ding", host=web.url, password="the-token", extra={"secret": "SECabc"})
    end(build({"type": "dingtalk", "connId": "ding", "atMobiles": [13800000000]}), failed(TRICKY))
    (request,) = web.received
    signed = hmac.new(b"SECabc", f"{request.query['timestamp']}\nSECabc".encode(), hashlib.sha256).digest()
    assert (request.path, request.query["access_token"]) == ("/robot/send", "the-token")
    assert base64.b64decode(request.query["sign"]) == signed
    assert abs(int(request.query["timestamp"]) / 1000 - time.time()) < 3600
    assert (request.body["msgtype"], request.body["at"]) == ("text", {"atMobiles": ["13800000000"]})
    assert request.body["text"]["content"].endswith(f"Result: {TRICKY}")


def test_names_and_results_stay_text_in_mail(build, end, smtp):
    end(build(MAIL, name=TRICKY), failed(TRICKY))
    (mail,) = smtp.received
    assert (mail.recipients, mail.message["Bcc"]) == (["ops@example.com"], None)
    assert mail.message["Subject"] == f"Workflow {' '.join(TRICKY.split())} failed"
    body = mail.message.get_body().get_content()
    assert "{{ 7*7 }} &lt;script&gt;" in body
    assert "<script>" not in body


def test_the_users_own_notifier_renders_its_template_and_not_the_result(build, end):
    Pager.pages.clear()
    dag = build({"type": "notifier", "notifier": f"{__name__}:Pager", "args": {"text": "P1 {{ alarm.result }}"}})
    end(dag, failed(TRICKY))
    end(dag, failed("again"))
    assert Pager.pages == [f"P1 {TRICKY}", "P1 again"]


def test_our_notifiers_work_in_a_hand_written_dag(web):
    WebhookNotifier(conn_id="hook")(context_of(DAG("plain"), "failed"))
    assert [(each.body["dagId"], each.body["status"]) for each in web.received] == [("plain", 3)]


def test_secrets_stay_out(build, end, web):
    result = "from-script: cannot log in with from-params, from-init or from-context at pg://u:from-result@db "
    report = failed(result.ljust(1995, ".") + "from-params", context={"token": "from-context", "day": "private-day"})
    report.init_params = "password=from-init"
    end(build(HOOK, params='{"password": "from-params"}', script="mysql -pfrom-script"), report)
    sent = json.dumps(web.received[0].body)
    assert "cannot log in with ***, *** or *** at pg://u:***@db" in sent
    assert "from" not in sent
    assert "private-day" not in sent


def test_a_long_result_is_cut(build, end, web):
    end(build(HOOK), failed("\ud800" + "x" * 100_000))
    assert web.received[0].body["result"] == "?" + "x" * 1999 + "..."


def test_channels_that_are_down_hold_up_no_other_and_leak_no_token(build, end, web, connect, mocker):
    log = mocker.patch.object(delivery, "log")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        connect("deaf", host=f"http://127.0.0.1:{deaf.getsockname()[1]}/hunter2")
        connect("broken", host=f"{web.url}/broken?key=hunter2")
        connect("refuse", host=f"{web.url}/refuse", password="hunter2")
        connect("blank")
        hooks = [{"type": "webhook", "connId": name} for name in ("deaf", "broken", "blank", "absent")]
        own = [{"type": "notifier", "notifier": name} for name in ("absent:Pager", "builtins:dict")]
        end(build(*hooks, *own, {"type": "dingtalk", "connId": "refuse"}, HOOK), failed())
    assert [request.path for request in web.received].count("/alarm") == 1
    errors = [call.args[0] % call.args[1:] for call in log.error.call_args_list]
    assert len(errors) == 7
    assert "hunter2" not in str(errors)
    for cause in ("ConnectError", "status 500", "needs a host", "sign not match", "not a subclass"):
        assert cause in str(errors)


def test_a_channel_that_hangs_is_waited_for_once(build, end, web, connect, mocker):
    log = mocker.patch.object(delivery, "log")
    mocker.patch.object(delivery, "WAIT_SECONDS", 2)
    mocker.patch.object(base, "TIMEOUT_SECONDS", 600)
    connect("slow", host=f"{web.url}/hang")
    dag = build({"type": "webhook", "connId": "slow"}, HOOK)
    for _ in range(3):
        end(dag, failed())
    assert [request.path for request in web.received].count("/alarm") == 3
    assert log.error.call_count == 1
