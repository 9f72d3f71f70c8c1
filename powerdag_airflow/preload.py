"""Importing this loads what every task needs, so that a process which forks tasks pays for it once, and they never.

Our listener imports it in the scheduler and the DAG processor. Celery workers are told to; see deploy/airflow.env.
"""

import encodings.idna  # noqa: F401  # A process loads it at its first connection.

from airflow.sdk import Connection  # noqa: F401

from powerdag_airflow import loader  # noqa: F401
from powerdag_airflow.core import decisions
from powerdag_airflow.core.model import DeclaredGraph, Defaults, Job, Workflow
from powerdag_airflow.operators import child_run, inline_child, remote, task_attempt  # noqa: F401
from powerdag_airflow.runs import formats, messages

for model in (
    DeclaredGraph,
    Defaults,
    Job,
    Workflow,
    formats.InnerRecord,
    messages.Start,
    messages.Admission,
    messages.End,
    messages.Update,
    messages.ReadCancelled,
    messages.Cancelled,
):
    model.model_rebuild()
decisions.decide("context.a == 'b'", "groovy", {}, {})
