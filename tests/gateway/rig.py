"""A real gateway process and real Java workers, all on loopback."""

import os
import shutil
import subprocess
import sys
import uuid
from functools import partial
from pathlib import Path

import httpx

from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from powerdag_airflow.powerjob.gateway import database, remote
from powerdag_airflow.powerjob.gateway.store import Store
from tests import waiting
from tests.airflow_stack import free_port
from tests.programs import needs

APP = Path(__file__).parent / "app"

TOKEN = "a-token-for-these-tests"
POWERDAG = [sys.executable, "-m", "powerdag_airflow"]
until = partial(waiting.until, timeout=90, pause=0.05)


def open_store(place):
    """The store, and its database to close."""
    opened = database.Database(database.url_of(str(place)))
    try:
        assert opened.take()
    except BaseException:
        opened.close()
        raise
    return Store(opened), opened


class Gateway:
    """`powerdag gateway`, with an Airflow connection of its own in the environment."""

    def __init__(self, folder, *options, state=None):
        self.port = free_port()
        self.output = folder / f"gateway-{self.port}.log"
        self.options = ["--port", str(self.port), "--state", str(state or folder / "gateway.db"), *options]
        self.conn_id = f"gateway_{uuid.uuid4().hex}"
        self.variable = f"AIRFLOW_CONN_{self.conn_id.upper()}"
        self.uri = f"http://:{TOKEN}@127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False
        )

    def __enter__(self):
        os.environ[self.variable] = self.uri
        self.start()
        return self

    def __exit__(self, *_):
        del os.environ[self.variable]
        self.kill()
        self.http.close()
        assert "Traceback" not in self.output.read_text(), self.output.read_text()

    def start(self):
        with self.output.open("a") as output:
            said = output.tell()
            self.process = subprocess.Popen(
                [*POWERDAG, "gateway", *self.options],
                env=os.environ | {"POWERDAG_GATEWAY_TOKEN": TOKEN},
                stderr=output,
            )
        until(lambda: self.answers() or "Standing by" in self.output.read_text()[said:])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def workers(self):
        return {worker["worker_address"] for worker in self.http.get("/api/workers").json()}

    def job(self, processor="Echo", **fields):
        usual = {"id": 7, "runOn": "workers", "appName": "shop", "connId": self.conn_id}
        return Job.model_validate(usual | {"processorInfo": f"App${processor}"} | fields)

    def submit(self, processor="Echo", params="", context=None, key=None, beat=None, **fields):
        ctx = JobContext(str(params), context or {}, {})
        return Running(remote.start(self.job(processor, **fields), ctx, key or uuid.uuid4().hex, beat))

    def answers(self):
        assert self.process.poll() is None, self.output.read_text()
        try:
            return self.http.get("/api/workers").is_success
        except httpx.TransportError:
            return False


class Running:
    """A started job, polled as the trigger polls it."""

    def __init__(self, handle):
        self.handle = handle
        self.log = []

    def poll(self, wait=0):
        poll = remote.poll(self.handle, wait)
        self.handle = poll.handle
        self.log += poll.log
        return poll

    def logged(self, text):
        self.poll()
        return any(text in line for line in self.log)

    def end(self):
        return until(lambda: poll if (poll := self.poll(5)).done else None, pause=0.01)

    def whole_log(self):
        until(lambda: not self.end().copy_late_log)
        return self.log


def build_app(folder, version):
    """Compile the test app against this version of powerjob-worker, and return its class path."""
    needs("java", "javac", "mvn")
    shutil.copy(APP / "pom.xml", folder)
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
    subprocess.run(
        ["mvn", "-B", "-q", f"-Dpowerjob.version={version}", "-Dmdep.outputFile=jars", goal], cwd=folder, check=True
    )
    jars = (folder / "jars").read_text()
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder, APP / "App.java"], check=True)
    return f"{folder}{os.pathsep}{jars}"


class JavaWorker:
    """`gateway` is anything with a port, or a list of such."""

    def __init__(self, class_path, folder, gateway, tag, app="shop", protocol="HTTP", port=None, quick=True):
        servers = ",".join(f"127.0.0.1:{each.port}" for each in (gateway if isinstance(gateway, list) else [gateway]))
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.output = folder / f"{tag}.log"
        properties = {
            "powerjob.network.local.address": "127.0.0.1",
            "powerjob.worker.workspace": folder / tag,
            "user.home": folder / tag,
            "java.io.tmpdir": folder,
        }
        java = ["java", "-cp", class_path]
        if quick:  # To start, and with timers shorter than the 10 and 15 seconds that they are by default.
            java += ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
            properties |= {"heartbeat": 1, "powerjob.worker.status-check.normal.period": 4}
        java += [f"-D{name}={value}" for name, value in properties.items()]
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [*java, "App", servers, app, str(self.port), tag, protocol],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
