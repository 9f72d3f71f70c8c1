"""Our dealings with Airflow's DAG processor. Every process imports this with the plugin, so the rest comes late."""

import os
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any


def is_this_process() -> bool:
    """True in the DAG processor itself, and false in the parses that it forks."""
    return _is_the_command() and os.environ.get("_AIRFLOW_PROCESS_CONTEXT") == "server"


def before_each_parse(callback: Callable[[], None]) -> None:
    """Airflow has no hook for this, but each parse is a fork."""
    if _is_the_command():
        os.register_at_fork(before=lambda: callback() if is_this_process() else None)


def stop_reading_json_as_python() -> None:
    """Airflow looks through each file's syntax tree twice, and JSON has one, with nothing in it to find.

    For a workflow of 15 MB that would hold the DAG processor itself up for six seconds, and take over a gigabyte.
    """
    from airflow.dag_processing import processor

    def but_not_json(look: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda file: look(os.devnull if file.lower().endswith(".json") else file)

    for name in ("iter_airflow_imports", "check_dag_file_stability"):
        setattr(processor, name, but_not_json(getattr(processor, name)))


def ask_to_parse(bundle: str, files: set[str]) -> None:
    """As Airflow's own "Reparse" button does. It also has the bundle listed again, which finds new files."""
    from airflow.models.dagbag import DagPriorityParsingRequest as Request
    from airflow.utils.session import create_session
    from sqlalchemy import select
    from sqlalchemy.exc import IntegrityError

    for may_retry in (True, False) if files else ():
        try:
            with create_session(scoped=False) as session:
                asked = set(session.scalars(select(Request.relative_fileloc).where(Request.bundle_name == bundle)))
                session.add_all(Request(bundle_name=bundle, relative_fileloc=file) for file in files - asked)
            return
        except IntegrityError:  # Someone has just asked for one of them.
            if not may_retry:
                raise


def last_parse(dag_id: str) -> tuple[datetime | None, bool] | None:
    """When the DAG was last parsed, and whether it had a schedule. None if Airflow has no such DAG.

    Raises PowerDagError if the database cannot be read.
    """
    from airflow.models.dag import DagModel
    from sqlalchemy.exc import SQLAlchemyError

    from powerdag_airflow.core.errors import PowerDagError

    try:
        dag = DagModel.get_dagmodel(dag_id)
    except SQLAlchemyError:
        raise PowerDagError("Airflow's database cannot be read from here") from None
    return (dag.last_parsed_time, dag.timetable_periodic) if dag else None


def _is_the_command() -> bool:
    return sys.argv[1:2] == ["dag-processor"]
