import base64
import itertools
import json
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, unquote, urlsplit
from xml.etree import ElementTree

import pytest

from powerdag_airflow.core.errors import BadInput, JobFailed
from tests.processors.support import HTTP, Attempt, awkward_values, eventually


def test_a_get_with_powerjobs_defaults(serve):
    server = serve(lambda _: (200, "好".encode("gbk"), {"Content-Type": "text/plain; charset=gbk"}))
    assert Attempt(HTTP, {"url": server.url.removeprefix("http://") + "/a?b=中"}).run() == "code:200, body:好"
    assert (server.seen[0].method, server.seen[0].path, server.seen[0].body) == ("GET", "/a?b=%E4%B8%AD", b"")


@pytest.mark.parametrize(
    ("fields", "body", "media_type"),
    [
        ("method: 'post'", "{}", "application/json"),
        ("Method: 'PUT', body: {'sum': 1.10, 'to': \"中\"},", '{"sum":1.10,"to":"中"}', "application/json"),
        ("method: 'DELETE', body: '<a/>', media_type: 'text/xml', timeout: '5'", "<a/>", "text/xml"),
        ("method: 'POST', /* why */ body: 'it\\'s ${x} {{ x }}'", "it's ${x} {{ x }}", "text/plain"),
    ],
)
def test_bodies_and_json_as_fastjson_reads_it(serve, fields, body, media_type):
    server = serve()
    Attempt(HTTP, f"{{url: '{server.url}', headers: {{'X-N': 3}}, {fields}}}", {"x": "1"}).run()
    (seen,) = server.seen
    assert seen.body.decode() == body
    assert (seen.headers["Content-Type"], seen.headers["X-N"]) == (f"{media_type}; charset=utf-8", "3")


@pytest.mark.parametrize("status", [201, 404, 500])
def test_only_200_succeeds(serve, status):
    with pytest.raises(JobFailed, match=f"^code:{status}, body:hm$"):
        Attempt(HTTP, {"url": serve(lambda _: (status, "hm")).url}).run()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("", "are empty"),
        ('{"url": ', "not JSON"),
        ("[" * 100_000, "not JSON"),
        ({"method": "GET"}, '"url": field required'),
        ({"url": "file:///a"}, "http or https"),
        ({"url": "127.0.0.1:port"}, "http or https"),
        ({"url": "127.0.0.1", "timeout": "soon"}, '"timeout"'),
        ({"url": "127.0.0.1", "headers": {"A": "1\nB: 2"}}, "line break"),
        ({"url": "127.0.0.1", "append": {"a": "body.["}}, "JMESPath"),
        ({"url": "http://${host}/a"}, "must not choose the host"),
        ({"url": "http://127.0.0.1${path}"}, "must not choose the host"),
        ({"url": "http://127.0.0.1/a", "connId": "api"}, "should be a path"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_load_errors(params, message):
    with pytest.raises(BadInput, match=message):
        Attempt(HTTP, params, interpolate=True).check()


def test_warnings():
    warnings = Attempt(HTTP, {"url": "127.0.0.1", "method": "patch", "header": {}}).check()
    assert '"header" is unknown' in warnings[0]
    assert "sent as PATCH" in warnings[1]


def test_one_job_gets_a_token_and_the_next_sends_it(serve, log, caplog):
    caplog.set_level(logging.INFO, "httpx")
    server = serve(lambda _: (200, {"data": {"token": "t0ken/9", "n": 2}}, {"X-Id": "7"}))
    append = {"token": "body.data.token", "data": "body.data", "id": 'headers."x-id"'}
    login = Attempt(HTTP, {"url": server.url, "append": append})
    login.run()
    assert login.ctx.appended == {"token": "t0ken/9", "data": '{"token":"t0ken/9","n":2}', "id": "7"}
    params = {"url": server.url + "/${data.n}?t=${token}", "headers": {"Authorization": "Bearer {{ token }}"}}
    Attempt(HTTP, params, login.ctx.appended, interpolate=True).run()
    assert (server.seen[1].path, server.seen[1].headers["Authorization"]) == ("/2?t=t0ken%2F9", "Bearer t0ken/9")
    assert "t0ken" not in f"{log}{caplog.text}"
    with pytest.raises(JobFailed, match=r"nothing at body\.nope"):
        Attempt(HTTP, {"url": server.url, "append": {"a": "body.nope"}}).run()


def test_a_value_stays_a_value_in_every_position(serve):
    server = serve()

    def send(value, **fields):
        params = {"method": "POST", "url": server.url + "/a/${v}/b?q=${v}&z=1", **fields}
        Attempt(HTTP, params, {"v": value}, interpolate=True).run()
        return server.seen[-1].body.decode()

    for value in awkward_values(25, seed=4):
        value = f"x{value}"
        assert json.loads(send(value, body={"k": "${v}"})) == {"k": value}
        assert json.loads(send(value, body='{"k": ${v}, "z": 1}')) == {"k": value, "z": 1}
        form = send(value, body="k=${v}&z=1", mediaType="application/x-www-form-urlencoded")
        assert parse_qs(form) == {"k": [value], "z": ["1"]}
        assert ElementTree.fromstring(send(value, body="<k>${v}</k>", mediaType="text/xml")).text == value
        url = urlsplit(server.seen[-1].path)
        assert [unquote(segment) for segment in url.path.split("/")] == ["", "a", value, "b"]
        assert parse_qs(url.query) == {"q": [value], "z": ["1"]}


@pytest.mark.parametrize(("value", "path"), [("..", "/a/${v}/b"), ("", "/orders/${v}"), ("1\r\nB: 2", "/")])
def test_a_value_that_cannot_be_encoded_sends_nothing(serve, value, path):
    server = serve()
    with pytest.raises(JobFailed):
        Attempt(HTTP, {"url": server.url + path, "headers": {"A": "${v}"}}, {"v": value}, interpolate=True).run()
    assert server.seen == []


def test_credentials_do_not_follow_a_redirect_to_another_server(serve):
    other = serve()
    first = serve(lambda request: (302, "", {"Location": "/next" if request.path == "/" else other.url}))
    assert Attempt(HTTP, {"url": first.url, "headers": {"X-Api-Key": "k"}}).run() == "code:200, body:ok"
    assert [seen.headers["X-Api-Key"] for seen in first.seen + other.seen] == ["k", "k", None]


def test_a_connection_gives_the_host_and_login_and_keeps_its_secrets(serve, monkeypatch):
    server = serve(lambda request: (401, f"{request.headers['Authorization']} {request.headers['X-Token']}"))
    connection = {"conn_type": "http", "host": server.url + "/v1", "login": "me", "password": "hunter2"}
    monkeypatch.setenv("AIRFLOW_CONN_API", json.dumps({**connection, "extra": {"X-Token": "t0ken-9"}}))
    with pytest.raises(JobFailed, match=r"^code:401, body:Basic \*\*\* \*\*\*$"):
        Attempt(HTTP, {"connId": "api", "url": "/orders"}).run()
    assert server.seen[0].path == "/v1/orders"
    assert server.seen[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2").decode()


def test_the_jobs_own_authorization_wins_over_the_connections_login(serve, monkeypatch):
    server = serve(lambda _: (200, ""))
    connection = {"conn_type": "http", "host": server.url, "login": "me", "password": "hunter2"}
    monkeypatch.setenv("AIRFLOW_CONN_API", json.dumps(connection))
    Attempt(HTTP, {"connId": "api", "url": "/orders", "headers": {"authorization": "Bearer t0ken-9"}}).run()
    assert server.seen[0].headers["Authorization"] == "Bearer t0ken-9"


def test_an_unreachable_server_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(JobFailed, match=r"GET http://me:\*\*\*@127.0.0.1:\d+ failed: ConnectError"):
            Attempt(HTTP, {"url": f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"}).run()


def test_the_timeout_covers_a_reply_that_trickles(serve):
    server = serve(lambda _: (200, (time.sleep(0.05) or b"." for _ in itertools.count())))
    with pytest.raises(JobFailed, match=r"timed out after 0\.3 seconds"):
        Attempt(HTTP, {"url": server.url, "timeout": 0.3}).run()


def test_cancelling_ends_the_wait(serve):
    release = threading.Event()
    server = serve(lambda _: release.wait(60) and (200, ""))
    attempt = Attempt(HTTP, {"url": server.url})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(attempt.run)
        eventually(lambda: server.seen)
        attempt.ctx.cancel()
        assert "was stopped" in str(running.exception(30))
    release.set()


def test_a_huge_reply_is_cut_short(serve):
    result = Attempt(HTTP, {"url": serve(lambda _: (200, itertools.repeat(b"x" * 2**20, 40))).url}).run()
    assert result == "code:200, body:" + "x" * 2**20 + "[cut short]"


@pytest.mark.parametrize(
    ("fields", "media_type", "body"),
    [
        ({"appId": 1}, "application/json", b'{"b":[null]}'),
        ({}, "application/x-www-form-urlencoded", b'{"a":null,"b":[null]}'),
    ],
)
def test_a_job_from_powerjob_sends_what_powerjob_sent(serve, fields, media_type, body):
    server = serve()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    attempt = Attempt(
        HTTP, {"url": server.url, "method": "POST", "headers": headers, "body": {"a": None, "b": [None]}}, **fields
    )
    attempt.run()
    assert (server.seen[0].headers.get_all("Content-Type"), server.seen[0].body) == (
        [f"{media_type}; charset=utf-8"],
        body,
    )
    assert any('set "mediaType"' in warning for warning in attempt.check()) == bool(fields)


@pytest.mark.parametrize(("status", "accepted"), [(404, [200, "404"]), (202, ["2xx"]), (201, 201)])
def test_other_statuses_can_be_accepted(serve, status, accepted):
    server = serve(lambda _: (status, "x"))
    attempt = Attempt(HTTP, {"url": server.url, "okCodes": accepted, "append": {"status": "code"}})
    assert (attempt.run(), attempt.ctx.appended) == (f"code:{status}, body:x", {"status": str(status)})
    with pytest.raises(JobFailed, match=f"code:{status}"):
        Attempt(HTTP, {"url": server.url, "okCodes": [200, "3xx"]}).run()


@pytest.mark.parametrize("accepted", [[], ["ok"], [99], "200,201", [True]])
def test_statuses_that_make_no_sense_are_refused(accepted):
    with pytest.raises(BadInput, match="okCodes"):
        Attempt(HTTP, {"url": "127.0.0.1", "okCodes": accepted}).check()
