import json
import logging
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from powerdag_airflow.core import masking


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(masking, "_remembered", frozenset())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AIRFLOW_HOME", os.environ.get("AIRFLOW_HOME") or str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def log():
    """The lines that jobs log. Importing Airflow takes pytest's own handler away."""
    lines, logger, handler = [], logging.getLogger("powerdag.job"), logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    yield lines
    logger.removeHandler(handler)
    logger.setLevel(level)


@pytest.fixture
def serve():
    """Starts loopback servers. `reply` takes the request, and gives (status, body) or (status, body, headers)."""
    servers = []

    def start(reply=lambda request: (200, "ok")):
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
                status, content, *headers = reply(seen[-1])
                self.send_response(status)
                for name, value in dict(*headers).items():
                    self.send_header(name, value)
                self.end_headers()
                content = json.dumps(content) if isinstance(content, dict) else content
                content = content.encode() if isinstance(content, str) else content
                try:
                    for chunk in [content] if isinstance(content, bytes) else content:
                        self.wfile.write(chunk)
                except ConnectionError:
                    pass

            do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = answer

            def log_message(self, *args):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", seen=seen)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
