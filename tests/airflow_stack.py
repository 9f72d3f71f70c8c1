"""A real Airflow on loopback, for tests and benchmarks: API server, scheduler, DAG processor and triggerer."""

import fcntl
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil
import sqlalchemy

from powerdag_airflow.cli.init import FILES
from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.errors import BadInput
from tests.waiting import until

LOCK = Path(tempfile.gettempdir(), "powerdag-airflow-tests.lock")
SERVICES = {
    "api-server": ["api-server"],
    "scheduler": ["scheduler", "--skip-serve-logs"],
    "dag-processor": ["dag-processor"],
    "triggerer": ["triggerer", "--skip-serve-logs"],
}
_NO_KEEPALIVE = httpx.Limits(max_keepalive_connections=0)  # A server that has failed a request drops the connection.
QUICK = {
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.1",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "15",
    "AIRFLOW__DAG_PROCESSOR__STALE_DAG_THRESHOLD": "2",
    "AIRFLOW__SCHEDULER__PARSING_CLEANUP_INTERVAL": "2",
    "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
    "AIRFLOW__CORE__PARALLELISM": "6",
    "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "120",
    "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "240",
}


def tuned_settings():
    """Those that scripts/start and docker-compose.yml share."""
    lines = (Path(__file__).parents[1] / "deploy/airflow.env").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("#"))


IS_3_3 = version("apache-airflow").startswith("3.3.")
HAS_IMPORTERS = not IS_3_3
IMPORTER_SETTING = "AIRFLOW__DAG_PROCESSOR__DAG_IMPORTER_CONFIGS"
IMPORTER = {name: value for name, value in tuned_settings().items() if name.startswith("AIRFLOW__DAG_PROCESSOR__")} | {
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "0",
    "AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "1",
}
"""Settings for the importer. Without them workflows come through the loader, which is cheaper for many at once."""


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Airflow:
    """`env` overrides settings, and None drops one. Its users are admin and viewer; see `passwords`.

    `database` is a Postgres or a MySQL that has been started, in place of SQLite.
    """

    def __init__(self, folder, env=None, *, database=None, prefix="", services=None, python=sys.executable):
        self.home, self.services = Path(folder), SERVICES if services is None else services
        self.dags, self.bin = self.home / "dags", Path(python).parent
        self.database = database
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}{prefix}"
        self.passwords = {"admin": secrets.token_hex(8), "viewer": secrets.token_hex(8)}
        settings = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")},
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "DO_NOT_TRACK": "1",
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(self.port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            **QUICK,
            **(env or {}),
        }
        self.env = {name: value for name, value in settings.items() if value is not None}
        self.processes = {}
        self._http, self._closing = None, ExitStack()

    def __enter__(self):
        fcntl.flock(
            self._closing.enter_context(LOCK.open("w")), fcntl.LOCK_EX
        )  # Two at once would starve a small machine.
        try:
            self.dags.mkdir(parents=True, exist_ok=True)
            for name in self.loader_files:
                (self.dags / name).write_text(FILES[name])
            (self.home / "passwords.json").write_text(json.dumps(self.passwords))
            self.set_up_database()
            for name in self.services:
                self.start(name)
            if "api-server" in self.services:
                self.wait_for_api()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
        self._closing.close()

    @property
    def loader_files(self):
        return [] if HAS_IMPORTERS and IMPORTER_SETTING in self.env else list(FILES)

    def set_up_database(self):
        database = self.database
        if not database and IS_3_3:  # Its busy API server locks SQLite up.
            from tests.postgres import Postgres

            database = self._closing.enter_context(Postgres())
        if database:
            self.env["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = database.uri
        if IS_3_3 and database.uri.startswith("mysql"):
            # It imports mysqlclient, which takes a compiler to install, even where it then uses PyMySQL.
            (stand_in := self.home / "stand-ins/MySQLdb").mkdir(parents=True, exist_ok=True)
            (stand_in / "converters.py").write_text("conversions, DateTime2literal = {}, None")
            self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(stand_in.parent), self.env.get("PYTHONPATH")]))
        self.cli("db", "migrate")

    def env_of(self, name):
        return self.env

    def start(self, name):
        with (self.home / f"{name}.log").open("ab") as log:
            command = [self.bin / "airflow", *self.services[name]]
            self.processes[name] = subprocess.Popen(
                command, env=self.env_of(name), cwd=self.home, stdout=log, stderr=log, start_new_session=True
            )

    def kill(self, name):
        """With everything that it has started."""
        process = self.processes.pop(name)
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def wait_for_api(self):
        def up():
            assert self.processes["api-server"].poll() is None, (self.home / "api-server.log").read_text()[-3000:]
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/api/v2/version", trust_env=False).is_success

        until(up, "the API server", 240)

    def login(self, user, password=None):
        client = httpx.Client(base_url=self.url, timeout=120, trust_env=False, limits=_NO_KEEPALIVE)
        reply = client.post("/auth/token", json={"username": user, "password": password or self.passwords[user]})
        client.headers["Authorization"] = f"Bearer {reply.raise_for_status().json()['access_token']}"
        return client

    @property
    def http(self):
        self._http = self._http or self.login("admin")
        return self._http

    def api(self, method, path, **options):
        reply = self.http.request(method, path, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def _command(self, program, args, check):
        command = [self.bin / program, *map(str, args)]
        done = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        return done

    def cli(self, *args, check=True):
        return self._command("airflow", args, check)

    def powerdag(self, *args, check=False):
        return self._command("powerdag", args, check)

    def add(self, name, document, *, parse=True):
        """Write a workflow file, or any text under a name that has an ending."""
        path = self.dags / (name if "." in name else f"{name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        text = document if isinstance(document, str) else json.dumps(document, ensure_ascii=False)
        path.write_text(text, encoding="utf-8")
        if parse:
            self.parse()
        return path

    def parse(self):
        """The DAG processor takes a changed loader up at once, and the importer needs no telling."""
        for name in self.loader_files:
            (self.dags / name).touch()

    def refresh(self):
        """For a new Python file, which the DAG processor looks for only every few minutes."""
        self.cli("dags", "reserialize")

    def wait_for_dag(self, dag_id):
        """And for its children, which the importer parses apart from it."""
        family = [dag_id]
        with suppress(BadInput):
            family = family if self.loader_files else [each.dag_id for each in Catalog(self.dags).find(dag_id).family()]

        def there():
            replies = (self.http.get(f"/api/v2/dags/{quote(each)}") for each in family)
            return all(reply.is_success and not reply.json()["is_stale"] for reply in replies)

        until(there, lambda: f"DAG {dag_id}; import errors: {self.import_errors()}", 180)

    def import_errors(self):
        return "\n".join(each["stack_trace"] for each in self.api("GET", "/api/v2/importErrors")["import_errors"])

    def pause(self, dag_id, paused=True):
        self.api("PATCH", f"/api/v2/dags/{quote(dag_id)}", json={"is_paused": paused})

    def run(self, dag_id, init_params=None):
        self.wait_for_dag(dag_id)
        body = {"logical_date": None, "conf": {} if init_params is None else {"initParams": init_params}}
        return self.api("POST", f"/api/v2/dags/{quote(dag_id)}/dagRuns", json=body)["dag_run_id"]

    def run_url(self, dag_id, run_id):
        return f"/api/v2/dags/{quote(dag_id)}/dagRuns/{quote(run_id, safe='')}"

    def state(self, dag_id, run_id):
        return self.api("GET", self.run_url(dag_id, run_id))["state"]

    def task_states(self, dag_id, run_id):
        found = self.api("GET", f"{self.run_url(dag_id, run_id)}/taskInstances", params={"limit": 100})
        return {each["task_id"]: each["state"] for each in found["task_instances"]}

    def log(self, dag_id, run_id, task_id):
        """Of all its tries, from disk."""
        folder = self.home / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}" / f"task_id={task_id}"
        return "".join(path.read_text(errors="replace") for path in sorted(folder.rglob("*.log")))

    def operate(self, dag_id, run_id, action, **options):
        """Stop, retry or mark a run through our REST API."""
        return self.api("POST", f"/powerdag/api/dags/{quote(dag_id)}/runs/{quote(run_id, safe='')}/{action}", **options)

    def approve(self, dag_id, run_id, task_id):
        task = f"{self.run_url(dag_id, run_id)}/taskInstances/{task_id}"
        if IS_3_3:  # It fails a task that resumes before the scheduler has seen its first part end.
            ended = re.escape(f"Finished: dag_id={dag_id}, task_id={task_id}, run_id={run_id},")
            ended += f".* try_number={self.api('GET', task)['try_number']},"
            until(lambda: re.search(ended, (self.home / "scheduler.log").read_text(errors="replace")), ended)
        self.api("PATCH", f"{task}/-1/hitlDetails", json={"chosen_options": ["Approve"], "params_input": {}})

    def clear_tasks(self, dag_id, run_id, **which):
        """By default, the failed ones."""
        body = {"dry_run": False, "dag_run_id": run_id, **which}
        self.api("POST", f"/api/v2/dags/{quote(dag_id)}/clearTaskInstances", json=body)

    def clear_run(self, dag_id, run_id, **options):
        self.api("POST", f"{self.run_url(dag_id, run_id)}/clear", json={"dry_run": False, **options})

    def dump_database(self):
        """Every row of every table, as text."""
        url = self.env.get("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", f"sqlite:///{self.home}/airflow.db")
        engine = sqlalchemy.create_engine(
            url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sqlalchemy.NullPool
        )
        with engine.connect() as connection:
            tables = sqlalchemy.inspect(connection).get_table_names()
            return str([connection.exec_driver_sql(f'select * from "{table}"').all() for table in tables])

    def report(self, dag_id, run_id):
        return self.api("GET", f"/powerdag/api/dags/{quote(dag_id)}/runs/{quote(run_id, safe='')}")

    def wait(self, dag_id, run_id, timeout=240):
        """The report, once the run has ended."""
        until(
            lambda: self.state(dag_id, run_id) in ("success", "failed"),
            lambda: f"{dag_id} to end: {self.task_states(dag_id, run_id)}",
            timeout,
            0.3,
        )
        return self.report(dag_id, run_id)
