"""Starting jobs and workflows, and operating their instances."""

import asyncio
import json
import threading
from http.client import HTTPConnection

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors.standalone import instance_params
from powerdag_airflow.core.rules import initial_context
from powerdag_airflow.powerjob import instance_ids
from powerdag_airflow.powerjob.openapi import endpoint, start_text
from tests.builders import decision, job, runs
from tests.openapi.gateways import Client, gateway, served
from tests.openapi.java_caller import Refused
from tests.openapi.shop import acting, job_file, workflow_file
from tests.waiting import until

HOUR = 3_600_000
TEXTS = [
    "订单 42 🚚",
    " a+b&c=%20\n",
    "null",
    "{}",
    '{"a": 1.50, "b": null}',
    '{"initParams":"x"}',
    "{oops",
    "{{ ds }}",
]


@pytest.mark.parametrize("text", [None, *TEXTS])
def test_a_processor_sees_the_text_that_was_sent_and_the_caller_gets_it_back(fake, shop, text):
    instance = shop.runJob2(jobId=7, instanceParams=text)
    fake.finish()
    info = shop.fetchInstanceInfo(instanceId=instance)
    assert (json.loads(info["result"]), info["instanceParams"]) == (text, text)
    assert (info["instanceId"], info["jobId"], info["status"], info["runningTimes"]) == (instance, 7, 5, 1)


@given(st.lists(st.sampled_from([*'{}[]":, \\\ufeffx1', '"initParams"', "null", '{"initParams":']), min_size=1))
def test_any_text_reaches_a_processor(pieces):
    text = "".join(pieces)
    sent = start_text.to_init_params(text, "job")
    ctx = JobContext("", initial_context(sent), {})
    ctx.init_params = sent
    assert instance_params(ctx) == start_text.from_init_params(sent) == text


def test_a_password_reaches_the_job_and_is_hidden_in_the_answer(fake, shop, tmp_path):
    fake.simulation.add("nine", job_file(9, **acting({"journal": str(tmp_path / "journal")})))
    instance = shop.runJob(jobId=9, instanceParams="password=hunter22")
    fake.finish()
    assert runs(tmp_path / "journal")[0]["context"] == {"initParams": "password=hunter22"}
    assert shop.fetchInstanceInfo(instanceId=instance)["instanceParams"] == "password=***"


def test_ids_rise_and_are_above_those_that_powerjob_gave():
    issuer = instance_ids.Issuer()
    ids = [issuer.next() for _ in range(5000)]
    from_powerjob_in_2025 = 760_000_000_000_000_000
    assert ids == sorted(set(ids)) and from_powerjob_in_2025 < ids[0] and ids[-1] < 2**63


def test_a_delayed_job_waits_and_can_be_cancelled_then_retried(fake, shop):
    cancelled, stopped = (shop.runJob2(jobId=7, delay=HOUR, outerKey="订单```\n#") for _ in range(2))
    info = shop.fetchInstanceInfo(instanceId=cancelled)
    assert (info["status"], info["actualTriggerTime"]) == (1, None)
    assert info["expectedTriggerTime"] == instance_ids.time_of(cancelled) + HOUR

    shop.cancelInstance(instanceId=cancelled)
    shop.stopInstance(instanceId=stopped)
    fake.finish()
    ends = [shop.fetchInstanceInfo(instanceId=each) for each in (cancelled, stopped)]
    assert [(end["status"], end["result"], end["runningTimes"], end["outerKey"]) for end in ends] == [
        (9, "canceled by user", 0, "订单```\n#"),
        (10, "stopped by user", 0, "订单```\n#"),
    ]
    with pytest.raises(Refused, match="no longer waiting"):
        shop.cancelInstance(instanceId=cancelled)

    shop.retryInstance(instanceId=cancelled)
    assert shop.fetchInstanceStatus(instanceId=cancelled) == 1
    fake.finish()
    assert shop.fetchInstanceStatus(instanceId=cancelled) == 5


def test_a_cancel_that_comes_just_too_late_says_so(fake, shop):
    instance = shop.runJob(jobId=7)
    fake.fault = lambda request: fake.begin(fake.runs[0]) if request.method == "PATCH" else None
    with pytest.raises(Refused, match="stopped and not cancelled"):
        shop.cancelInstance(instanceId=instance)
    assert shop.fetchInstanceStatus(instanceId=instance) == 10


def test_a_running_job_can_be_stopped_but_not_cancelled_or_retried(fake, shop):
    instance = shop.runJob(jobId=7, delay=-5)
    fake.begin(fake.runs[0])
    fake.simulation.pause_at(fake.runs[0], "node_1")
    assert shop.fetchInstanceStatus(instanceId=instance) == 3
    for call, words in ((shop.cancelInstance, "no longer waiting"), (shop.retryInstance, "still under way")):
        with pytest.raises(Refused, match=words):
            call(instanceId=instance)
    shop.stopInstance(instanceId=instance)
    assert shop.fetchInstanceStatus(instanceId=instance) == 10
    with pytest.raises(Refused, match="has ended"):
        shop.stopInstance(instanceId=instance)


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_a_job_is_retried_after_a_failure_and_after_a_success(fake, shop, tmp_path, execution):
    params = {"journal": str(tmp_path / "journal"), "fail": 1, "error": "缺货", "result": {"n": 1}}
    fake.simulation.add("nine", job_file(9, **acting(params)) | {"execution": execution})
    instance, ends = shop.runJob(jobId=9), []
    for _ in range(3):
        fake.finish()
        ends.append(shop.fetchInstanceInfo(instanceId=instance))
        shop.retryInstance(instanceId=instance)
    assert [end["status"] for end in ends] == [4, 5, 5]
    assert ends[0]["result"].endswith("缺货") and "node 1" not in ends[0]["result"] and ends[1]["result"] == '{"n":1}'
    assert len(runs(tmp_path / "journal")) == 3


def test_a_failed_workflow_goes_on_past_a_marked_node(fake, shop):
    nodes = [decision(1, "context.city == '杭州'"), job(2, fail=9), job(3), job(4, append={"b": 2}, result="完")]
    fake.simulation.add("nightly", workflow_file(3, nodes, [(1, 2, "true"), (1, 3, "false"), (2, 4)]))
    instance = shop.runWorkflow(workflowId=3, initParams='{"city": "杭州"}')
    assert shop.fetchWfInstanceInfo(wfInstanceId=instance)["status"] == 1
    fake.finish()
    info = shop.fetchWfInstanceInfo(wfInstanceId=instance)
    assert (info["status"], info["workflowId"], info["wfInitParams"]) == (3, 3, '{"city": "杭州"}')
    assert [node["status"] for node in json.loads(info["dag"])["nodes"]] == [5, 4, 9, 1]

    with pytest.raises(Refused, match="only one that failed"):
        shop.markWorkflowNodeAsSuccess(wfInstanceId=instance, nodeId=4)
    shop.markWorkflowNodeAsSuccess(wfInstanceId=instance, nodeId=2)
    shop.retryWfInstance(wfInstanceId=instance)
    fake.finish()
    info = shop.fetchWfInstanceInfo(wfInstanceId=instance)
    assert (info["status"], info["result"], json.loads(info["wfContext"])) == (4, "完", {"city": "杭州", "b": "2"})
    with pytest.raises(Refused, match="has succeeded"):
        shop.retryWfInstance(wfInstanceId=instance)
    with pytest.raises(Refused, match="no job instance"):
        shop.fetchInstanceInfo(instanceId=instance)


def test_a_workflow_takes_broken_json_for_text_and_can_be_stopped_while_delayed(fake, shop):
    fake.simulation.add("nightly", workflow_file(3, [job(1)]))
    instance = shop.runWorkflow(workflowId=3, initParams="{oops", delay=HOUR)
    shop.stopWfInstance(wfInstanceId=instance)
    info = shop.fetchWfInstanceInfo(wfInstanceId=instance)
    assert (info["status"], info["wfInitParams"], info["wfContext"]) == (10, "{oops", '{"initParams":"{oops"}')


@pytest.mark.parametrize(
    ("state", "words"), [("is_paused", "is paused"), ("is_stale", "is gone"), ("has_import_errors", "has faults")]
)
def test_a_dag_that_cannot_run_is_not_started_and_its_runs_can_be_read(fake, shop, state, words):
    instance = shop.runJob(jobId=7)
    fake.finish()
    fake.overrides["seven"] = {state: True}
    for call in (shop.runJob, shop.retryInstance):
        with pytest.raises(Refused, match=words):
            call(jobId=7, instanceId=instance)
    assert shop.fetchInstanceStatus(instanceId=instance) == 5


def test_of_two_dags_for_one_job_only_a_live_one_is_started(fake, shop):
    fake.simulation.add("seven_renamed", job_file(7))
    with pytest.raises(Refused, match="two DAGs, seven and seven_renamed"):
        shop.runJob(jobId=7)
    fake.overrides["seven"] = {"is_stale": True}
    shop.runJob(jobId=7)
    assert [run.dag_id for run in fake.runs] == ["seven_renamed"]


def test_a_delay_that_would_hold_the_schedule_up_is_refused(fake, shop):
    in_a_minute = instance_ids.iso(instance_ids.time_of(instance_ids.Issuer().next()) + 60_000)
    fake.overrides["seven"] = {"next_dagrun_run_after": in_a_minute, "max_active_runs": 2}
    shop.runJob(jobId=7, delay=HOUR)
    with pytest.raises(Refused, match="hold its schedule up"):
        shop.runJob(jobId=7, delay=HOUR)
    shop.runJob(jobId=7, delay=1000)
    assert len(fake.runs) == 2


def test_nothing_starts_for_a_caller_that_has_hung_up(fake, shop):
    usual, hung_up, answered = fake.fault, threading.Event(), threading.Event()

    async def stall(request):
        fake.fault = usual
        await asyncio.to_thread(hung_up.wait)
        await asyncio.sleep(0.01)  # The server's turn to read the end of the connection.
        return fake(request)

    async def watched(scope, receive, send):
        await shop.gateway(scope, receive, send)
        answered.set()

    fake.fault = stall
    with served(watched) as address:
        connection = HTTPConnection(address)
        connection.request("POST", "/openApi/runJob", "jobId=7", shop.headers)
        until(lambda: fake.fault is usual, pause=0.01)
        connection.close()
        hung_up.set()
        assert answered.wait(60)
    assert not fake.runs


def test_airflows_token_is_renewed_once_it_has_expired(fake, shop):
    assert fake.logins == 1
    shop.runJob(jobId=7)
    fake.token = "second"
    shop.runJob(jobId=7)
    shop.runJob(jobId=7)
    assert (fake.logins, len(fake.runs)) == (2, 3)


def raising(error):
    def fault(request):
        raise error

    return fault


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (raising(httpx.ConnectError("")), "cannot reach Airflow"),
        (raising(httpx.ReadTimeout("")), "did not answer"),
        (lambda _: httpx.Response(502, text="Bad Gateway"), "status 502"),
        (lambda _: httpx.Response(200, text="<html>"), "not Airflow's API"),
    ],
)
def test_a_client_logs_in_while_airflow_is_down_and_works_once_it_is_back(fake, fault, words):
    usual, fake.fault = fake.fault, fault
    shop = Client(gateway(fake)).log_in()
    with pytest.raises(Refused, match=words):
        shop.runJob(jobId=7)
    fake.fault = usual
    assert shop.fetchInstanceStatus(instanceId=shop.runJob(jobId=7)) == 1


def test_a_start_with_no_answer_is_not_sent_again_and_names_its_instance(fake, shop):
    fake.fault = lambda request: httpx.Response(504) if request.method == "POST" else None
    with pytest.raises(Refused, match=r"may have started, as instance \d+"):
        shop.runJob(jobId=7)
    assert sum(request.url.path.endswith("/runs") for request in fake.requests) == 1


def test_a_wrong_airflow_user_is_named_as_the_cause(fake, shop):
    with pytest.raises(Refused, match=r"refuses the gateway's user and password \(401\)$"):
        Client(gateway(fake, airflow_password="wrong")).log_in().runJob(jobId=7)
    forbidden = httpx.Response(403, json={"detail": "Forbidden"})
    fake.fault = lambda request: None if "auth" in request.url.path else forbidden
    with pytest.raises(Refused, match="lacks a permission"):
        shop.runJob(jobId=7)


@pytest.mark.parametrize(
    ("route", "sent", "words"),
    [
        ("runJob", {"data": {"jobId": "seven"}}, '"jobId" should be a whole number'),
        ("runJob", {"data": {"jobId": 7, "delay": 2**63 - 1}}, '"delay"'),
        ("runJob", {"content": b"jobId=7&instanceParams=%ff"}, "UTF-8"),
        ("runJob", {"data": {"jobId": 7, "instanceParams": "x" * endpoint.BODY_BYTES}}, "limit of 2 MiB"),
        ("runJob2", {"json": [7]}, '"jobId" is missing'),
        ("runJob2", {"json": {"jobId": 7, "extendValue": "x" * 1000}}, "too long"),
        ("fetchInstanceInfo", {"data": {"instanceId": 2**63}}, '"instanceId"'),
        ("fetchInstanceInfo", {"data": {"instanceId": 2**63 - 1}}, "no job instance"),
        ("fetchInstanceInfo", {"data": {"instanceId": -(2**63) + 7}}, "no job instance"),
        ("reboot", {}, "does not know this call"),
    ],
)
def test_bad_input_is_refused_in_words(fake, shop, route, sent, words):
    with pytest.raises(Refused, match=words):
        shop.post(route, **sent)
    assert not fake.runs
