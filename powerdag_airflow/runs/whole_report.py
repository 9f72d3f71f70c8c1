"""A run's report together with those of the runs that it started."""

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.report import Report
from powerdag_airflow.runs import ending
from powerdag_airflow.runs.reports import report_of, shown
from powerdag_airflow.runs.store import RunStore


def whole_report(store: RunStore, depth: int = 0) -> Report:
    """As people read it, with its items and its children at any depth."""
    run = ending.reading(store)
    found = shown(run, report_of(run, with_items=True))
    nodes = list(found.nodes.values())
    for node in nodes:
        if node.child and node.child.for_each:
            nodes += node.child.nodes.values()
        elif node.child and node.child.run_id and depth < limits.WORKFLOW_NESTING:
            child = store.other(node.child.dag_id, node.child.run_id)
            try:
                node.child = whole_report(child, depth + 1) if child else None
            except BadInput:  # An ordinary DAG, called from a hand-written one.
                node.child = None
            found.sealed = found.sealed or (node.child.sealed if node.child else "")
    return found
