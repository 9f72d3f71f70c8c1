"""Runs one job as the engines do."""

import json
import random
from functools import partial

from powerdag_airflow.core import processors
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job
from tests.waiting import until

_PACKAGE = "tech.powerjob.official.processors.impl"
SHELL = f"{_PACKAGE}.script.ShellProcessor"
PYTHON = f"{_PACKAGE}.script.PythonProcessor"
HTTP = f"{_PACKAGE}.HttpProcessor"
SQL = f"{_PACKAGE}.sql.SpringDatasourceSqlProcessor"
DYNAMIC_SQL = f"{_PACKAGE}.sql.DynamicDatasourceSqlProcessor"
CLEANUP = f"{_PACKAGE}.FileCleanupProcessor"
CONFIG = f"{_PACKAGE}.ConfigProcessor"
VERIFICATION = f"{_PACKAGE}.VerificationProcessor"
INJECT = f"{_PACKAGE}.context.InjectWorkflowContextProcessor"


class Attempt:
    def __init__(self, info, params="", context=None, folders=(), **fields):
        self.job = Job.model_validate({"processorInfo": info, **fields})
        self.params = params if isinstance(params, str) else json.dumps(params)
        self.folders = tuple(folders)
        self.ctx = JobContext(self.params, context or {}, {})

    def check(self):
        return processors.check(self.job, self.params, self.folders)

    def run(self):
        self.check()
        return processors.load(self.job, self.folders)(self.ctx)


def awkward_values(count, seed):
    """Text made of what means something to a shell, SQL, JSON or a URL."""
    pieces = [*"'\"\\`$;&|<>*?#%{}()[]=+/ \n\ta7中😀", "$(echo x)", "${v}", "{{ v }}", "--", "/*", "%s", "''", "EOF"]
    chance = random.Random(seed)
    return ["".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(count)]


# Sooner than the statements and scripts under test would end by themselves.
eventually = partial(until, timeout=30, pause=0.02)
