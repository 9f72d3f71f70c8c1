"""A real, throw-away PostgreSQL server on loopback.

with Postgres() as server:
    server.uri, server.port, server.query("select 1"), server.restart()
"""

import os
import pwd
import secrets
import subprocess
from glob import glob
from pathlib import Path

from tests.airflow_stack import free_port
from tests.database_server import DatabaseServer
from tests.programs import needs


def _programs():
    # Debian keeps the server's programs off PATH.
    folders = [os.environ["PATH"], *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True)]
    return Path(needs("initdb", "pg_ctl", path=os.pathsep.join(folders))).resolve().parent


class Postgres(DatabaseServer):
    database = "postgres"

    def __init__(self, **settings):
        """`settings` go into postgresql.conf."""
        self.password = secrets.token_hex(12)
        self._programs = _programs()
        self._settings = {"listen_addresses": self.host, "unix_socket_directories": "", "fsync": "off", **settings}
        # The server refuses to run as root.
        owner = pwd.getpwnam("nobody")
        self._as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}

    @property
    def uri(self):
        """For an Airflow connection, SQLAlchemy and psql alike."""
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{self.database}"

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log")

    def stop(self, mode="fast"):
        """With "immediate", the server stops as in a crash."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--pgdata=data", f"--mode={mode}")

    def query(self, sql):
        """Run and commit SQL, and return its rows."""
        import psycopg

        with psycopg.connect(self.uri, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def _create(self):
        if self._as_owner:
            os.chown(self._folder, self._as_owner["user"], self._as_owner["group"])
        (self._folder / "password").write_text(self.password)
        (self._folder / "password").chmod(0o644)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync"]
        self._run("initdb", "--pgdata=data", f"--username={self.user}", *options)
        self.port = free_port()
        with (self._folder / "data" / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in {**self._settings, "port": self.port}.items())

    def _run(self, program, *args):
        done = subprocess.run(
            [self._programs / program, *args], cwd=self._folder, capture_output=True, text=True, **self._as_owner
        )
        if done.returncode:
            log = self._folder / "log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}")
