"""Importing this loads what every task needs, so that a process which forks tasks pays for it once, and they never.

Our listener imports it in the scheduler and the DAG processor. Celery workers are told to; see deploy/airflow.env.
"""

from powerdag_airflow import loader  # noqa: F401
from powerdag_airflow.core import decisions
from powerdag_airflow.core.model import DeclaredGraph, Defaults, Job, Workflow
from powerdag_airflow.operators import child_run, inline, turn  # noqa: F401
from powerdag_airflow.runs.marks import Marks
from powerdag_airflow.runs.record import Record
from powerdag_airflow.runs.snapshot import Snapshot

for model in (DeclaredGraph, Defaults, Job, Workflow, Marks, Record, Snapshot):
    model.model_rebuild()
decisions.decide("context.a == 'b'", "groovy", {}, {})
