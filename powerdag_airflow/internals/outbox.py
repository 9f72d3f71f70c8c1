"""The alarms and stops that runs owe, as the DAG processor finds and settles them."""

import argparse
import json
import os
import sys
from collections import defaultdict
from time import time
from typing import Any

from airflow.models import Connection, DagModel, DagRun
from airflow.utils.session import create_session
from sqlalchemy import delete, select, update

from powerdag_airflow.internals import dags
from powerdag_airflow.internals.database import ROWS, UNTIL_DELIVERED, task_id_of
from powerdag_airflow.runs.formats import ERRANDS, Errand

AT_ONCE = 100
LEASE_SECONDS = 180
"""For how long an errand is left to the courier that took it. Only one that was killed needs as long."""

_KINDS = {task_id_of(section): kind for section, kind in ERRANDS.items()}
_ROWS = select(ROWS.c.id, ROWS.c.task_id, ROWS.c.value)


def take_due() -> dict[str, list[int]]:
    """The rows of the errands that are due, by the bundle of their DAG. No other DAG processor takes them too."""
    pending = _ROWS.add_columns(DagModel.bundle_name).join(DagModel, DagModel.dag_id == ROWS.c.dag_id)
    pending = pending.where(ROWS.c.expires_at == UNTIL_DELIVERED, ROWS.c.task_id.in_(_KINDS))
    if bundles := _own_bundles():
        pending = pending.where(DagModel.bundle_name.in_(bundles))
    taken, now = defaultdict(list), time()
    with create_session(scoped=False) as session:
        rows = [(row, _errand_in(row)) for row in session.execute(pending.order_by(ROWS.c.id))]
        for row, errand in [each for each in rows if each[1].next_try <= now][:AT_ONCE]:
            errand.first_try, errand.next_try = errand.first_try or now, now + LEASE_SECONDS
            unchanged = update(ROWS).where(ROWS.c.id == row.id, ROWS.c.value == row.value)
            if session.connection().execute(unchanged.values(value=json.dumps(errand.dump()))).rowcount:
                taken[row.bundle_name].append(row.id)
    return taken


def _own_bundles() -> list[str]:
    """Those that this DAG processor was started for. A team's notifier must not run in another team's."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-B", "--bundle-name", action="append", default=[])
    return list(parser.parse_known_args(sys.argv[2:])[0].bundle_name)


def read(row_id: int) -> Errand | None:
    with create_session(scoped=False) as session:
        row = session.execute(_ROWS.where(ROWS.c.id == row_id)).first()
    return _errand_in(row) if row else None


def _errand_in(row: Any) -> Errand:
    return _KINDS[row.task_id].load(json.loads(row.value))


def settle(row_id: int, again: Errand | None) -> None:
    with create_session(scoped=False) as session:
        session.execute(
            (update(ROWS).values(value=json.dumps(again.dump())) if again else delete(ROWS)).where(ROWS.c.id == row_id)
        )


def bundle_path(name: str) -> str:
    from airflow.dag_processing.bundles.manager import DagBundlesManager

    return str(DagBundlesManager().get_bundle(name).path)


def expose_team_connections(dag_id: str, conn_ids: list[str]) -> None:
    """Outside a task, Airflow looks only for the connections of no team. The environment comes first everywhere."""
    with create_session(scoped=False) as session:
        team = dags.team_of(session, dag_id)
    for conn_id in conn_ids if team else ():
        os.environ[f"AIRFLOW_CONN_{conn_id.upper()}"] = Connection.get_connection_from_secrets(conn_id, team).as_json()


def callback_context(dag_id: str, run_id: str, name: str) -> dict[str, Any]:
    """What Airflow gives a DAG's callbacks, made without the DAG's file."""
    from airflow.api_fastapi.execution_api.datamodels.taskinstance import DagRun as DagRunData
    from airflow.sdk import DAG, BaseOperator
    from airflow.sdk.api.datamodels._generated import TIRunContext
    from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

    with create_session(scoped=False) as session:
        run = session.scalars(select(DagRun).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id)).one()
        last = max(run.get_task_instances(session=session), key=lambda each: (each.state == "failed", each.id))
        fields = {
            name: getattr(last, name) for name in ("id", "task_id", "dag_id", "run_id", "try_number", "map_index")
        }
        from_server = TIRunContext.model_construct(dag_run=DagRunData.model_validate(run), max_tries=last.max_tries)
    task = BaseOperator(task_id=last.task_id, dag=DAG(dag_id, dag_display_name=name, auto_register=False))
    instance = RuntimeTaskInstance.model_construct(**fields, task=task, _ti_context_from_server=from_server)
    return dict(instance.get_template_context())


def read_connections_from_the_database() -> None:
    """For a process of our own, in which the Task SDK would otherwise look only in the environment."""
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"
