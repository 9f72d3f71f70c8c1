import socket
from types import SimpleNamespace

import pytest

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob import client as client_module
from powerdag_airflow.powerjob.client import Client, Refused, Settings, Unreachable, connect
from tests.powerjob.app import versions
from tests.powerjob.fake_server import APP, APP_ID, PASSWORD


def settings(host, port=None, schema=None, login=APP):
    fields = {"host": host, "port": port, "schema": schema, "login": login, "password": PASSWORD}
    return Settings.of(SimpleNamespace(conn_id="pj", conn_type="powerjob", extra_dejson={}, **fields))


@pytest.mark.parametrize(
    ("fields", "urls"),
    [
        (("pj",), ["http://pj:7700"]),
        ((" pj ", 8080), ["http://pj:8080"]),
        (("pj:80",), ["http://pj"]),
        (("pj", None, "HTTPS"), ["https://pj"]),
        (("pj", 8443, "https"), ["https://pj:8443"]),
        (("pj", None, "powerjob"), ["http://pj:7700/powerjob"]),
        (("https://example.com/powerjob/",), ["https://example.com/powerjob"]),
        (("http://pj:7700/#/oms/home",), ["http://pj:7700"]),
        (("a, b:7701", 7700), ["http://a:7700", "http://b:7701"]),
    ],
)
def test_hosts_as_people_type_them(fields, urls):
    assert list(settings(*fields).urls) == urls


@pytest.mark.parametrize("fields", [("",), ("ftp://pj",), ("http://me:hunter2@pj",), ("pj", 1, None, "")])
def test_a_connection_that_cannot_work_is_named(fields):
    with pytest.raises(BadInput, match='connection "pj" needs') as raised:
        settings(*fields)
    assert "hunter2" not in str(raised.value)


def test_settings_do_not_show_passwords():
    assert PASSWORD not in repr(settings("pj"))


@versions
def test_logs_in_and_lists_every_page(app, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 2)
    job = app.job()
    made = {app.workflow(job) for _ in range(5)}
    assert {workflow["id"] for workflow in app.client.workflows()} == made


@versions
def test_a_wrong_password_is_refused_and_not_shown(server, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_POWERJOB_DEFAULT", server.uri("not-the-one"))
    with pytest.raises(Refused, match="cannot log in to PowerJob as app") as raised:
        connect("powerjob_default").log_in()
    assert "not-the-one" not in str(raised.value)


@versions
def test_a_password_beyond_ascii(server, monkeypatch):
    server.password = "密码"
    monkeypatch.setenv("AIRFLOW_CONN_POWERJOB_DEFAULT", server.uri("密码"))
    assert connect("powerjob_default").log_in() == APP_ID


def test_an_expired_token_is_renewed_and_the_call_runs_once(server, app):
    app.job()
    server.tokens.clear()
    app.job()
    assert len(server.jobs) == 2


def test_listing_without_a_console_user_says_what_to_add(server, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_POWERJOB_DEFAULT", server.uri(console=False))
    with pytest.raises(Refused, match="console_user"):
        list(connect("powerjob_default").workflows())


def test_the_next_host_is_tried_when_one_is_down(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        assert Client(settings(f"{down},127.0.0.1:{server.port}")).app_id == APP_ID
        with pytest.raises(Unreachable, match=down):
            Client(settings(down)).log_in()


def test_an_address_that_is_not_powerjob(server):
    with pytest.raises(Refused, match="HTTP 404, not as PowerJob does"):
        Client(settings(f"http://127.0.0.1:{server.port}/elsewhere")).log_in()


@versions
def test_the_hook(server, app, monkeypatch):
    from powerdag_airflow.hooks import PowerJobHook

    job = app.job(jobName="report")
    assert PowerJobHook().call("fetchJob", jobId=job)["jobName"] == "report"
    assert PowerJobHook().test_connection()[0]
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", server.uri("wrong"))
    works, message = PowerJobHook("other").test_connection()
    assert not works and "cannot log in" in message
