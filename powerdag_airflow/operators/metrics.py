"""The metrics that we emit through Airflow's own. docs/deploying.md lists them."""

from datetime import timedelta

from airflow.sdk.observability import stats

from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import NodeReport


def node_ended(dag_id: str, kind: NodeType, node: NodeReport) -> None:
    """One attempt of a node, whether it has a task of its own or runs fused."""
    tags = {"dag_id": dag_id, "node_type": kind.name.lower()}
    stats.incr(f"powerdag.node.{node.status.lower()}", tags=tags)
    if node.start and node.end:
        stats.timing("powerdag.node.duration", timedelta(seconds=node.end - node.start), tags=tags)
