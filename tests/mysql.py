"""A real, throw-away MySQL 8 server on loopback, on its default settings.

with MySQL() as server:
    server.uri, server.port, server.query("select 1"), server.restart()
"""

import os
import secrets
import shutil
import subprocess
from contextlib import suppress

import pymysql

from tests.airflow_stack import free_port
from tests.database_server import DatabaseServer
from tests.programs import needs
from tests.waiting import until


def _has_mysql_8(folder):
    """MariaDB installs a mysqld too, and has other limits."""
    program = shutil.which("mysqld", path=folder)
    return program and " Ver 8." in subprocess.run([program, "--version"], capture_output=True, text=True).stdout


class MySQL(DatabaseServer):
    database = "tests"

    def __init__(self, **settings):
        """`settings` are the server's options."""
        self.password = secrets.token_hex(12)
        self._program = needs("mysqld", path=os.pathsep.join(filter(_has_mysql_8, os.get_exec_path())))
        self._settings = {"bind_address": self.host, "mysqlx": "off", **settings}
        self._process = None

    @property
    def uri(self):
        """For SQLAlchemy, which would otherwise look for a driver that needs a compiler."""
        return f"mysql+pymysql://{self.user}:{self.password}@{self.host}:{self.port}/{self.database}"

    def start(self):
        self._process = self._launch(port=self.port, socket=self._folder / "socket", **self._settings)
        until(self._answers, "MySQL to start")

    def stop(self, mode="fast"):
        """With "immediate", the server stops as in a crash."""
        if self._process:
            self._process.kill() if mode == "immediate" else self._process.terminate()
            self._process.wait()

    def query(self, sql):
        """Run and commit one statement, and return its rows."""
        account = {"user": self.user, "password": self.password, "database": self.database}
        with pymysql.connect(host=self.host, port=self.port, autocommit=True, **account) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return list(cursor.fetchall())

    def _create(self):
        script = self._folder / "accounts.sql"
        script.write_text(
            f"create database {self.database};\n"
            f"create user {self.user} identified by '{self.password}';\n"
            f"grant all on *.* to {self.user};\n"
        )
        self._process = self._launch(initialize="on", init_file=script)
        if self._process.wait():
            raise self._failure()
        self.port = free_port()

    def _launch(self, **settings):
        # The server runs as root only when it is told to.
        settings = {"datadir": self._folder / "data", **({"user": "root"} if os.getuid() == 0 else {}), **settings}
        command = [self._program, "--no-defaults", *(f"--{name}={value}" for name, value in settings.items())]
        with (self._folder / "log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log)

    def _answers(self):
        if self._process.poll() is not None:
            raise self._failure()
        with suppress(pymysql.OperationalError):
            return self.query("select 1")

    def _failure(self):
        return RuntimeError(f"mysqld failed: {(self._folder / 'log').read_text()}")
