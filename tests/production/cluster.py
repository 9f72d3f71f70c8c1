"""The services of docker-compose.yml, with its commands and settings, as processes on loopback."""

import base64
import re
import secrets
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from tests.airflow_stack import Airflow, free_port, tuned_settings
from tests.mysql import MySQL
from tests.programs import needs

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
WORKERS, SLOTS = ("worker-1", "worker-2"), 3

# Airflow takes minutes to give a process up for dead.
IMPATIENT = {
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "45",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    "AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_THRESHOLD": "10",
    "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "5",
    "AIRFLOW__TRIGGERER__TRIGGERER_HEALTH_CHECK_THRESHOLD": "10",
    "AIRFLOW__WORKERS__MISSING_DAG_RETRY_DELAY": "20",
    "AIRFLOW__CORE__PARALLELISM": None,
}


def filled(text, values):
    """As Compose fills ${NAME}, ${NAME:?message} and ${NAME:-default} in."""
    return re.sub(r"\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}", lambda found: values.get(found[1], found[2]), text)


class Cluster(Airflow):
    """Each service has a home and a temporary folder of its own, and is restarted when it exits, as Docker would."""

    def __init__(self, folder, database, redis):
        services = {name: COMPOSE[name]["command"] for name in ("api-server", "scheduler", "dag-processor")}
        # Log servers listen on every interface.
        services["triggerer"] = [*COMPOSE["triggerer"]["command"], "--skip-serve-logs"]
        for name in WORKERS:
            own = ["--skip-serve-logs", "--celery-hostname", name, "--concurrency", str(SLOTS)]
            services[name] = [*COMPOSE["worker"]["command"], *own]
        super().__init__(folder, IMPATIENT, services=services)
        self.database = database
        values = {name: secrets.token_hex(32) for name in ("JWT_SECRET", "API_SECRET_KEY")}
        values |= {"FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()}
        values |= {"POSTGRES_PASSWORD": "", "REDIS_PASSWORD": "", "ADMIN_PASSWORD": self.passwords["admin"]}
        hosts = {
            "airflow:@postgres:5432/airflow": database.uri.partition("//")[2],
            ":@redis:6379": redis,
            "api-server:8080": f"127.0.0.1:{self.port}",
        }
        for name, text in COMPOSE["init"]["environment"].items():
            self.env[name] = filled(text, values)
            for theirs, ours in hosts.items():
                self.env[name] = self.env[name].replace(theirs, ours)
        if isinstance(database, MySQL):
            self.env["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = database.uri
            self.env["AIRFLOW__CELERY__RESULT_BACKEND"] = f"db+{database.uri}"
        self.env |= tuned_settings()
        self.env["AIRFLOW__CORE__DAGS_FOLDER"] = str(self.dags)
        self._ended, self._changing = threading.Event(), threading.RLock()

    def set_up_database(self):
        command = [part.replace("$$", "$") for part in COMPOSE["init"]["command"]]
        subprocess.run(command, env=self.env, check=True, capture_output=True)
        threading.Thread(target=self._restart_what_exits, daemon=True).start()

    def env_of(self, name):
        own = tempfile.mkdtemp(prefix=f"{name}-", dir=self.home)
        return self.env | {"AIRFLOW_HOME": own, "TMPDIR": own}

    def kill(self, name):
        with self._changing:
            super().kill(name)

    def _restart_what_exits(self):
        while not self._ended.wait(1):
            with self._changing:
                for name in [name for name, process in self.processes.items() if process.poll() is not None]:
                    self.kill(name)
                    if len(list(self.home.glob(f"{name}-*"))) < 10:
                        self.start(name)

    def __exit__(self, *error):
        self._ended.set()
        with self._changing:
            super().__exit__(*error)

    def answers(self):
        with suppress(httpx.TransportError):
            return self.http.get("/api/v2/dags").is_success


@contextmanager
def cluster(folder, kind):
    port, password = free_port(), secrets.token_hex(8)
    command = [
        needs("redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--requirepass",
        password,
        "--save",
        "",
    ]
    with kind(max_connections=200) as database, subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            with Cluster(folder, database, f":{password}@127.0.0.1:{port}") as airflow:
                yield airflow
        finally:
            redis.kill()
