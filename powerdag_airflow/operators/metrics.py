"""The metrics that we emit through Airflow's own. docs/deploying.md lists them."""

from datetime import timedelta

from airflow.sdk.observability import stats

from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import Status


def attempt_ended(dag_id: str, kind: NodeType, status: Status, start: float | None, end: float | None) -> None:
    """Whether its node has a task of its own or runs fused."""
    tags = {"dag_id": dag_id, "node_type": kind.name.lower()}
    stats.incr(f"powerdag.node.{status.lower()}", tags=tags)
    if start and end:
        stats.timing("powerdag.node.duration", timedelta(seconds=end - start), tags=tags)
