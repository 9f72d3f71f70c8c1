"""Whether a run can go on after its workflow was edited: only if the part that has run, or is running, is as it was.

Each record keeps its node's definition, which is two digests: of what the node does, and of the edges into it.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Protocol

from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules.graph import Graph
from powerdag_airflow.core.rules.progress import blocks


class Shape(Protocol):
    """What the rules need of a workflow. A Plan has it, and so has the outline that a run keeps on Airflow."""

    @property
    def graph(self) -> Graph: ...

    @property
    def definitions(self) -> Mapping[int, str]: ...

    def inside(self, node_id: int, child: Report) -> Shape | None:
        """What the report inside a node's record is about: a nested node's child, or a for-each node's items."""


def digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def definition(work: str, graph: Graph, node_id: int) -> str:
    """`work` is the digest of what the node does."""
    parents = sorted(graph.parents[node_id])
    sides = [
        (graph.sides[each][True] == node_id, graph.sides[each][False] == node_id)
        for each in parents
        if each in graph.sides
    ]
    return f"{work}.{digest(f'{parents}{sides}')}"


def same_work(then: str, now: str) -> bool:
    """A node with no definition counts as unchanged: format 1 and hand-written DAGs have none."""
    return not (then and now) or then.partition(".")[0] == now.partition(".")[0]


def conflict(shape: Shape, nodes: Mapping[int, NodeReport]) -> str | None:
    """Names the first edit that these records cannot go on with."""
    for node_id, record in nodes.items():
        if edit := _edit_of(shape, node_id, record):
            return f"node {node_id} ({record.name}) is {record.status} in that run, and {edit}"
        inside = record.child and node_id in shape.graph.nodes and shape.inside(node_id, record.child)
        resumes = record.status is not Status.SUCCEED and same_work(
            record.definition, shape.definitions.get(node_id, "")
        )
        if inside and record.child and resumes and (edit := conflict(inside, record.child.nodes)):
            return f"in the child of node {node_id} ({record.name}), {edit}"
    return None


def _edit_of(shape: Shape, node_id: int, record: NodeReport) -> str | None:
    ran = any(not attempt.withdrawn for attempt in record.attempts)
    if node_id not in shape.graph.nodes:
        return "is no longer in the workflow" if ran else None
    for_each = shape.graph.nodes[node_id].for_each
    if record.child and record.child.for_each not in ("", for_each and for_each.items):
        return 'the "items" of its "forEach" have changed'
    then, now = record.definition, shape.definitions.get(node_id, "")
    # A node that is yet to run, or to run again, is there to be mended.
    if record.status is Status.WAITING or blocks(shape.graph.nodes[node_id], record.status) or not (then and now):
        return None
    if not same_work(then, now) and (ran or record.status is not Status.CANCELED):
        return "its job, parameters, script or child have changed"
    return "the edges into it have changed" if then.partition(".")[2] != now.partition(".")[2] else None
