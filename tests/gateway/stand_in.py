"""A worker that a test moves by hand, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.gateway.rig import until

RUNNING = 3


class StandIn(ThreadingHTTPServer):
    """Takes jobs and holds them until told to report. `mood` is "normal", "full", "mute", "deaf" or "broken"."""

    def __init__(self, gateway, app, host="127.0.0.1", tag=""):
        super().__init__((host, 0), Handler)
        self.gateway, self.app, self.tag = gateway, app, tag
        self.address = f"{host}:{self.server_port}"
        self.mood = "normal"
        self.connections = 0
        self.runs, self.stops, self.held = [], [], set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def beat(self, **fields):
        beat = {"workerAddress": self.address, "appName": self.app, "appId": self.server_port, "tag": self.tag}
        return self.gateway.http.post("/server/workerHeartbeat", json=beat | fields)

    def report(self, status, **fields):
        report = {"instanceId": self.runs[-1]["instanceId"], "sourceAddress": self.address, "instanceStatus": status}
        return self.gateway.http.post("/server/reportInstanceStatus", json=report | fields).json()["success"]

    def log(self, *lines):
        entries = [{"instanceId": self.runs[-1]["instanceId"], "logContent": line} for line in lines]
        body = {"workerAddress": self.address, "instanceLogContents": entries}
        self.gateway.http.post("/server/reportLog", json=body).raise_for_status()

    def submit(self, **fields):
        return self.gateway.submit(**{"appName": self.app, "logConfig": {"type": 2}} | fields)

    def take(self, **fields):
        self.beat()
        before = len(self.runs)
        job = self.submit(**fields)
        until(lambda: len(self.runs) > before)
        return job


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        worker = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mood, answer = worker.mood, b""
        if self.path == "/worker/runJob":
            if mood in ("normal", "mute"):
                worker.held.add(body["instanceId"])
            worker.runs.append(body)
        elif self.path == "/worker/stopInstance":
            worker.stops.append(body["instanceId"])
        else:
            answer = json.dumps({"success": body["instanceId"] in worker.held}).encode()
        if mood not in ("mute", "deaf"):
            self.send_response(500 if mood == "broken" else 200)
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_):
        pass
