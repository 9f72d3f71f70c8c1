"""What the commands that act on an Airflow run share."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TextIO

from powerdag_airflow.cli import output
from powerdag_airflow.core.errors import PowerDagError


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dag_id", metavar="DAG_ID")
    parser.add_argument("run_id", metavar="RUN_ID")


@contextmanager
def airflow() -> Iterator[tuple[ModuleType, TextIO]]:
    """The control module, and a standard output that Airflow's logging cannot write to."""
    os.environ.setdefault("AIRFLOW__LOGGING__LOGGING_LEVEL", "WARNING")
    with output.reserved_stdout() as out:
        from sqlalchemy.exc import DBAPIError

        from powerdag_airflow.internals import control

        try:
            yield control, out
        except DBAPIError as error:
            raise PowerDagError(
                f"cannot use Airflow's database: {str(error.orig).strip()}\n"
                "Run this where the `airflow` command works, with the same AIRFLOW_HOME and settings."
            ) from None
