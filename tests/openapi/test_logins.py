"""Who may call, and what each app reaches."""

import argparse
import json

import httpx
import pytest
from starlette.applications import Starlette

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob import openapi
from powerdag_airflow.powerjob.openapi import calls, endpoint, logins
from tests.builders import job
from tests.openapi.gateways import Client, gateway, served
from tests.openapi.java_caller import Refused
from tests.openapi.shop import PASSWORDS, job_file, workflow_file

PASSED = b"X-POWERJOB-AUTH-PASSED"


@pytest.mark.parametrize(
    "login",
    [
        {"appName": "shop"},
        {"appName": "shop", "encryptedPassword": logins.md5(PASSWORDS["bank"]), "encryptType": "md5"},
        {"appName": "shop", "encryptedPassword": logins.md5(PASSWORDS["shop"])},
        {"appName": "nobody", "encryptedPassword": "-" * 32, "encryptType": "md5"},
        {"appName": "\ud800", "encryptedPassword": "\ud800", "encryptType": "md5"},
    ],
)
def test_a_wrong_login_does_not_say_which_part_was_wrong(fake, login):
    with pytest.raises(Refused, match="no app with this name and password"):
        Client(gateway(fake)).post("authApp", content=json.dumps(login), headers={"content-type": "json"})
    assert not fake.requests


def test_wrong_passwords_shut_one_address_out_of_one_app_for_a_minute(fake, clock):
    app = gateway(fake)
    for _ in range(logins.WRONG_PASSWORDS_A_MINUTE):
        with pytest.raises(Refused, match="name and password"):
            Client(app).log_in(password="guess")
    for log_in in (Client(app).log_in, Client(app).log_in_as_old):
        with pytest.raises(Refused, match="too many wrong passwords"):
            log_in()
    assert Client(app).log_in("bank").fetchJob(jobId=8)
    assert Client(app, "127.0.0.2").log_in().fetchJob(jobId=7)
    clock.now += 60
    assert Client(app).log_in().fetchJob(jobId=7)


@pytest.mark.parametrize("log_in", [Client.log_in, Client.log_in_as_old])
def test_another_gateway_takes_the_login_and_the_instance_id_unless_a_secret_has_changed(fake, log_in):
    client = log_in(Client(gateway(fake)))
    instance = client.runJob(jobId=7)
    client.gateway = gateway(fake)
    assert client.fetchInstanceStatus(instanceId=instance) == 1
    for changed in ({"token": "another-token-altogether"}, {"passwords": {"shop": "new"}}):
        client.gateway = gateway(fake, **changed)
        with pytest.raises(Refused, match=r"login has expired|not logged in"):
            client.fetchJob(jobId=7)


def test_only_an_expired_login_tells_the_client_to_repeat_its_call(fake, clock):
    shop = Client(gateway(fake)).log_in()
    with pytest.raises(Refused, match="no job 9"):
        shop.runJob(jobId=9)
    assert (PASSED, b"true") in shop.last.headers.raw
    clock.now += logins.TOKEN_SECONDS + 1
    with pytest.raises(Refused, match="expired"):
        shop.runJob(jobId=7)
    assert (PASSED, b"false") in shop.last.headers.raw
    assert not fake.runs


@pytest.mark.parametrize("parser", ["h11", "auto"])
def test_the_header_keeps_its_case_on_the_wire(fake, parser):
    with served(gateway(fake), http=parser) as address:
        reply = httpx.post(f"http://{address}/openApi/saveJob", trust_env=False)
    assert (PASSED, b"true") in reply.headers.raw


@pytest.mark.parametrize("route", calls.ANSWERED)
def test_the_public_app_id_opens_no_call(fake, shop, route):
    instance = shop.runJob(jobId=7)
    bank = Client(shop.gateway).log_in("bank")
    asked = len(fake.requests)
    for headers in ({}, bank.headers | {"X-POWERJOB-APP-ID": str(shop.usual["appId"])}):
        shop.headers = headers
        with pytest.raises(Refused, match=r"not logged in|not this gateway's"):
            getattr(shop, route)(jobId=7, instanceId=instance)
    assert len(fake.requests) == asked


@pytest.mark.parametrize("log_in", [Client.log_in, Client.log_in_as_old])
@pytest.mark.parametrize("other", ["bank", "SHOP"])
def test_an_app_reaches_nothing_of_another(fake, shop, log_in, other, monkeypatch):
    monkeypatch.setitem(PASSWORDS, "SHOP", "upper")
    fake.simulation.add("nightly", workflow_file(3, [job(1)]))
    fake.schedule("seven", "2027-01-01T00:00:00Z")
    ids = {"jobId": 7, "workflowId": 3, "nodeId": 1, "wfInstanceId": shop.runWorkflow(workflowId=3)}
    shop.runJob2(jobId=7, outerKey="order")
    instances = [each["instanceId"] for each in shop.queryInstance()["data"]]
    assert len(instances) == 2
    stranger = log_in(Client(gateway(fake)), other)

    for route in calls.ANSWERED.keys() - {"fetchAllJob", "queryJob", "queryInstance"}:
        for instance in instances:
            with pytest.raises(Refused, match=f'app "{other}" has no'):
                getattr(stranger, route)(**ids, instanceId=instance)
    assert 7 not in [each["id"] for each in stranger.fetchAllJob() + stranger.queryJob()]
    for query in ({}, {"jobIdEq": 7}, {"outerKeyEq": "order"}, {"instanceIdEq": instances[1]}, {"statusIn": [1, 9]}):
        assert stranger.queryInstance(**query)["totalItems"] == 0
    assert [run.state for run in fake.runs] == ["queued"] * 3


def test_with_no_app_id_only_an_old_clients_own_instances_can_be_read(fake, shop, clock, monkeypatch):
    monkeypatch.setattr(endpoint, "UNKNOWN_IDS_A_MINUTE", 3)
    old = Client(gateway(fake)).log_in_as_old()
    fake.schedule("seven", "2027-01-01T00:00:00Z")
    shop.runJob(jobId=7)
    others = [each["instanceId"] for each in shop.queryInstance()["data"]]
    own = old.runJob(jobId=7)

    nameless = Client(old.gateway)
    assert nameless.fetchInstanceStatus(instanceId=own) == 1
    assert nameless.fetchInstanceInfo(instanceId=own)["appId"] != old.usual["appId"]
    with pytest.raises(Refused, match="not logged in"):
        nameless.stopInstance(instanceId=own)
    for instance in (*others, own + 1):
        with pytest.raises(Refused, match="does not say which app"):
            nameless.fetchInstanceInfo(instanceId=instance)
    with pytest.raises(Refused, match="too many unknown instance ids"):
        nameless.fetchInstanceInfo(instanceId=own + 2)


@pytest.mark.parametrize("app", ["商店", "a b", "🚚", "x" * 200])
def test_an_app_may_have_any_name(fake, app):
    fake.simulation.add("odd", job_file(9, app))
    assert Client(gateway(fake, {app: "pw"})).log_in(app, "pw").fetchJob(jobId=9)["id"] == 9
    tags = fake.simulation.versions["odd"][-1].tags
    assert all(len(tag) <= 100 and max(tag) <= "\uffff" for tag in tags)


SET_UP = {
    openapi.APPS: '{"shop": "s3cret"}',
    openapi.URL: "http://127.0.0.1:1",
    openapi.USER: "gateway",
    openapi.PASSWORD: "s3cret",
}


def configured(monkeypatch, variables, *options):
    for name in SET_UP:
        monkeypatch.setenv(name, variables.get(name, ""))
    parser = argparse.ArgumentParser()
    openapi.add_options(parser)
    return Client(Starlette(routes=openapi.routes(parser.parse_args(options), "a-token-for-these-tests")))


def test_with_no_apps_a_client_is_told_how_to_add_one(monkeypatch):
    with pytest.raises(Refused, match=openapi.APPS):
        configured(monkeypatch, {}).log_in()


def test_the_passwords_may_be_in_files(monkeypatch, tmp_path):
    monkeypatch.setattr(endpoint.Endpoint, "_get_ready", lambda self: None)
    (tmp_path / "apps").write_text('{"商店": "芝麻"}\r\n', encoding="utf-8-sig")
    (tmp_path / "password").write_text("s3cret\n")
    files = ["--apps-file", str(tmp_path / "apps"), "--airflow-password-file", str(tmp_path / "password")]
    client = configured(monkeypatch, {}, *files, "--airflow-url", "http://127.0.0.1:1", "--airflow-user", "gateway")
    assert client.log_in("商店", "芝麻").headers


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        (openapi.APPS, "shop=s3cret", "should hold JSON"),
        (openapi.APPS, '["s3cret"]', "should hold JSON"),
        (openapi.APPS, '{"shop": ""}', 'app "shop" needs'),
        (openapi.APPS, '{"shop": 123}', 'app "shop" needs'),
        (openapi.URL, "", openapi.URL),
        (openapi.URL, "localhost:8080", "should look like"),
        (openapi.URL, "http://admin:s3cret@127.0.0.1", "no user or password"),
        (openapi.PASSWORD, "", openapi.PASSWORD),
    ],
)
def test_a_bad_set_up_is_refused_without_showing_a_password(monkeypatch, variable, value, words):
    with pytest.raises(BadInput, match=words) as caught:
        configured(monkeypatch, SET_UP | {variable: value})
    assert "s3cret" not in str(caught.value)
