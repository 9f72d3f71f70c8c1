"""PowerJob's rules: what may start, what is cancelled, how the context grows and how a run ends.

Both engines call these and add none of their own.
"""

from powerdag_airflow.core.rules.context import Context
from powerdag_airflow.core.rules.graph import Graph, GraphFault, task_id
from powerdag_airflow.core.rules.init_params import initial_context
from powerdag_airflow.core.rules.plan import Plan, Step
from powerdag_airflow.core.rules.progress import Progress, blocks, tolerant
from powerdag_airflow.core.rules.upstream import Upstream

__all__ = [
    "Context",
    "Graph",
    "GraphFault",
    "Plan",
    "Progress",
    "Step",
    "Upstream",
    "blocks",
    "initial_context",
    "task_id",
    "tolerant",
]
