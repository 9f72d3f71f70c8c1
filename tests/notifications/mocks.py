"""A web server and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


class Web(BaseHTTPRequestHandler):
    """/hang answers when the server closes, /broken with an error, and /refuse as DingTalk refuses."""

    def do_POST(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = SimpleNamespace(path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers, body=body)
        self.server.received.append(request)
        if url.path == "/hang":
            self.server.closing.wait()
            return
        self.send_response(500 if url.path == "/broken" else 200)
        self.end_headers()
        answer = {"errcode": 310000, "errmsg": "sign not match"} if url.path == "/refuse" else {"errcode": 0}
        if self.server.refusals:  # As the robots say that their limit is spent.
            self.server.refusals, answer = self.server.refusals - 1, {"errcode": 45009, "code": 11232}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        recipients = []
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"RCPT"):
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(data, policy=email.policy.default)
                self.server.received.append(SimpleNamespace(recipients=recipients, message=message))
            self.wfile.write(b"250 ok\r\n")


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.closing, server.refusals = [], threading.Event(), 0
        server.port = server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
