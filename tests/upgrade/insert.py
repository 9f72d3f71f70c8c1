"""Reads a sample's runs from standard input, writes them to Airflow's database, and prints their DAGs' versions.

It runs in a process of its own, with that Airflow's settings, and calls nothing of ours.
"""

import json
import sys
from datetime import datetime

from airflow.models import DagRun, Trigger
from airflow.models.dag_version import DagVersion
from airflow.models.dagcode import DagCode
from airflow.models.serialized_dag import SerializedDagModel
from airflow.models.xcom import XComModel
from airflow.serialization.serialized_objects import LazyDeserializedDAG
from airflow.state import TaskScope, get_state_backend
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState
from airflow.utils.types import DagRunTriggeredByType, DagRunType
from sqlalchemy import delete


def moment(text):
    return text and datetime.fromisoformat(text)


def insert_dag(session, data):
    serialized = SerializedDagModel(LazyDeserializedDAG(data=data))
    serialized.dag_hash = "of the old release"  # So that the next parse stores a new version, even if it is the same.
    version = DagVersion.write_dag(dag_id=serialized.dag_id, bundle_name="dags-folder", session=session)
    serialized.dag_version = version
    session.add(serialized)
    session.add(DagCode(version, data["dag"]["fileloc"], "# The old release's loader."))
    session.flush()
    return serialized


def insert_run(session, dag, row):
    run = dag.create_dagrun(
        run_id=row["run_id"],
        run_after=moment(row["run_after"]),
        conf=row["conf"],
        run_type=DagRunType(row["run_type"]),
        triggered_by=DagRunTriggeredByType(row["triggered_by"]),
        state=DagRunState(row["state"]),
        session=session,
    )
    run.start_date, run.end_date = moment(row["start_date"]), moment(row["end_date"])
    run.clear_number = row["clear_number"]
    for instance in run.get_task_instances(session=session):
        fill_task(session, instance, row["tasks"][instance.task_id])
    for task_id, values in row["state_store"].items():
        for key, value in values.items():
            get_state_backend().set(TaskScope(run.dag_id, run.run_id, task_id), key, value, session=session)


def fill_task(session, instance, row):
    instance.start_date, instance.end_date = moment(row["start_date"]), moment(row["end_date"])
    for column in ("state", "try_number", "max_tries", "next_method", "next_kwargs"):
        setattr(instance, column, row.get(column))
    if "trigger" in row:
        instance.trigger = Trigger(**row["trigger"])
        session.add(instance.trigger)
    owner = {"dag_id": instance.dag_id, "run_id": instance.run_id, "task_id": instance.task_id}
    for key, value in row["xcoms"].items():
        XComModel.set(key, value, **owner, serialize=False, session=session)


def main():
    rows, versions = json.load(sys.stdin), {}
    with create_session() as session:  # One transaction, so that no service sees a parent without its child.
        for row in rows:
            session.execute(delete(DagRun).where(DagRun.dag_id == row["dag_id"]))
            serialized = insert_dag(session, row["serialized_dag"])
            insert_run(session, serialized.dag, row)
            versions[row["dag_id"]] = serialized.dag_version.version_number
    print(json.dumps(versions))


if __name__ == "__main__":
    main()
