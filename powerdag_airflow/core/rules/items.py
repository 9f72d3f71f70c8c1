"""A for-each node: its list, and how its items' outcomes make its own.

The node's record holds its items as a child report, whose nodes are numbered from 0 and have no edges.
"""

import uuid
from collections.abc import Mapping
from typing import Any

from powerdag_airflow.core import decisions, limits
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import NodeReport, Report, Status

_DONE = (Status.SUCCEED, Status.CANCELED)


def listed(expression: str, context: Mapping[str, str], upstream: Mapping[str, Any]) -> list[str]:
    """Each item as the context will hold it. Raises JobFailed."""
    found = decisions.search_list(expression, context, upstream)
    if len(found) > limits.ITEMS:
        raise JobFailed(f'"forEach" gives {len(found):,} items, over the limit of {limits.ITEMS:,}')
    return [compact(item) for item in found]


def new_report(dag_id: str, node_name: str, expression: str, texts: list[str]) -> Report:
    nodes = {index: NodeReport(name=name_of(node_name, index)) for index in range(len(texts))}
    items = {str(index): text for index, text in enumerate(texts)}
    return Report(nodes=nodes, dag_id=dag_id, for_each=expression, items=items, run_key=uuid.uuid4().hex)


def name_of(node_name: str, index: int) -> str:
    return f"{node_name} [{index}]"


def failure(items: Mapping[int, NodeReport]) -> str | None:
    """Why the node fails, if it does. An item that skipped itself is no failure, and its result is null."""
    undone = [index for index, item in items.items() if item.status not in _DONE]
    if not undone:
        return None
    first = min(undone, key=lambda index: (items[index].status is not Status.FAILED, index))
    reason = "it did not run" if items[first].status is Status.WAITING else items[first].result
    return f"{len(undone):,} of {len(items):,} items did not succeed; item {first}: {reason}"
