"""How a run ended, for its DAG's callbacks. They run in the DAG processor, which can read only a run's XComs."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseXCom

from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import NodeReport, Report

if TYPE_CHECKING:
    from powerdag_airflow.internals.database import DatabaseStore
    from powerdag_airflow.runs.stored_run import StoredRun

KEY = "powerdag_outcome"
RESULT_CHARS = 2_500


def leave(store: "DatabaseStore", run: "StoredRun") -> None:
    from airflow.models.xcom import XComModel

    from powerdag_airflow.runs.reports import report_of, shown

    report = _cut(shown(run, _outcome(report_of(run))))
    task_id = min(name for name, task in run.tasks.items() if task.state != "removed")
    address: dict[str, Any] = {"dag_id": run.facts.dag_id, "run_id": run.facts.run_id, "task_id": task_id}
    XComModel.set(KEY, compact(report.to_json()), serialize=False, session=store.session, **address)


def fetch(dag: Any, run_id: str) -> Report:
    text = BaseXCom.get_one(key=KEY, dag_id=dag.dag_id, run_id=run_id, task_id=min(dag.task_ids), map_index=-1)
    return Report.from_json(json.loads(str(text)))


def _outcome(report: Report) -> Report:
    """With no context, and of its nodes only the one that failed it and those with a child inside their task."""
    nodes = {
        node_id: NodeReport(node.status, child=node.child and _outcome(node.child))
        for node_id, node in report.nodes.items()
        if node_id == report.failed_node or (node.child and not node.child.run_id)
    }
    return replace(report, nodes=nodes, context={}, initial_context={}, init_params=None)


def _cut(report: Report) -> Report:
    report.result = report.result if report.result is None else compact(report.result)[:RESULT_CHARS]
    for node in report.nodes.values():
        if node.child:
            _cut(node.child)
    return report
