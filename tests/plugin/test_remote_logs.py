"""Logs in remote storage: the Elasticsearch provider's own handler, against a stand-in for its server."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.airflow_stack import Airflow
from tests.plugin.browser import address, page_for, part
from tests.waiting import until

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


class Elasticsearch(BaseHTTPRequestHandler):
    """Stores lines, and finds a page of those whose log the query names."""

    def do_POST(self):
        body, lines = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server.lines
        if "_bulk" in self.path:
            added = [json.loads(line) for line in body.splitlines()[1::2]]
            lines += added
            return self.reply({"errors": False, "items": [{"index": {"status": 201}}] * len(added)})
        search = json.loads(body)
        after = search["query"]["bool"]["filter"][0]["range"]["offset"]["gt"]
        found = [line for line in lines if line["log_id"] in body and line["offset"] > after][: search["size"]]
        self.reply({"hits": {"hits": [{"_source": line} for line in found]}})

    do_PUT = do_POST

    def reply(self, answer):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Elastic-Product", "Elasticsearch")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def storage():
    with ThreadingHTTPServer(("127.0.0.1", 0), Elasticsearch) as server:
        server.lines = []
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def logging_to(server, airflow):
    """The same Airflow through another API server, and with another scheduler for the while."""
    settings = {name: value for name, value in airflow.env.items() if not name.startswith("AIRFLOW__API__")} | {
        "AIRFLOW__LOGGING__REMOTE_LOGGING": "True",
        "AIRFLOW__LOGGING__DELETE_LOCAL_LOGS": "True",
        "AIRFLOW__ELASTICSEARCH__HOST": f"http://127.0.0.1:{server.server_port}",
        "AIRFLOW__ELASTICSEARCH__WRITE_TO_ES": "True",
        "AIRFLOW__ELASTICSEARCH__JSON_FORMAT": "True",
    }
    remote = Airflow(airflow.home, settings)
    remote.passwords = airflow.passwords
    airflow.kill("scheduler")
    try:
        remote.start("api-server")
        remote.start("scheduler")
        remote.wait_for_api()
        yield remote
    finally:
        remote.__exit__()
        airflow.start("scheduler")


def test_a_nodes_log_comes_whole_from_remote_storage(browser, airflow):
    with storage() as server, logging_to(server, airflow) as remote:
        run_id = remote.run("talker")
        assert remote.wait("talker", run_id)["status"] == "SUCCEED"
        until(lambda: server.lines and not remote.log("talker", run_id, "workflow"), "the log to leave the disk")
        with page_for(browser, remote, remote.http) as page:
            page.goto(address(remote, "talker", run_id, "?node=1&tab=log"))
            expect(part(page, "Log")).to_contain_text("第 1200 行")
            assert re.findall(r"第 (\d+) 行", part(page, "Log").inner_text()) == [str(n) for n in range(1, 1201)]
