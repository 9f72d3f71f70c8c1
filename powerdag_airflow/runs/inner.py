"""The report of a graph that runs inside one task, as a row for each node: saving a node costs only its own size."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import Graph, context
from powerdag_airflow.core.rules.edits import Shape
from powerdag_airflow.runs.formats import InnerRecord
from powerdag_airflow.runs.values import Packer

TOP = "top"
"""The key of a row whose child is the outermost report."""


def key_of(owner: Report, node_id: int) -> str:
    """By the owner's run key and not by its path, so that a child which starts over finds no rows of the old one."""
    return f"{_prefix(owner)}/{node_id}"


def _prefix(owner: Report) -> str:
    return hashlib.blake2s(owner.run_key.encode(), digest_size=10).hexdigest()


def nodes_of(report: Report) -> Iterator[tuple[str, NodeReport]]:
    """Each node that has anything to store, at any depth, with its key."""
    for node_id, node in report.nodes.items():
        if node.order or node.attempts or node.result:
            yield key_of(report, node_id), node
        if node.child:
            yield from nodes_of(node.child)


def row_of(node: NodeReport, packer: Packer, secrets: set[str]) -> str:
    attempts = tuple(
        replace(each, appended=each.appended and packer.entries(each.appended, secrets)) for each in node.attempts
    )
    result = packer.result(node.true_result, node.result, secrets) if node.status is Status.SUCCEED else node.result
    child_succeeded = node.child and node.child.status is Status.SUCCEED
    child = node.child and replace(
        node.child,
        result=packer.result(node.child.result, node.child.result, secrets) if child_succeeded else node.child.result,
        initial_context=packer.entries(node.child.initial_context, secrets),
        items=packer.entries(node.child.items, secrets),
        init_params=None,
        context={},
        nodes={},
        secrets=set(),
    )
    return InnerRecord(node=replace(node, attempts=attempts, result=result, unmasked=None, child=child)).dump()


def report_of(rows: Mapping[str, str], shape: Shape | None) -> Report | None:
    """Its values are still references."""
    if TOP not in rows:
        return None
    by_owner: dict[str, dict[int, NodeReport]] = {}
    for key, row in rows.items():
        prefix, _, node_id = key.partition("/")
        if node_id:
            by_owner.setdefault(prefix, {})[int(node_id)] = InnerRecord.load(row).node
    top = InnerRecord.load(rows[TOP]).node.child
    return top and _filled(top, by_owner, shape)


def _filled(report: Report, by_owner: dict[str, dict[int, NodeReport]], shape: Shape | None) -> Report:
    graph = shape.graph if shape else Graph((), ())
    report.nodes = by_owner.get(_prefix(report), {})
    report.context = {} if report.for_each else context.final(graph, report)
    for node_id, node in report.nodes.items():
        if node.child:
            _filled(
                node.child, by_owner, shape.inside(node_id, node.child) if shape and node_id in graph.nodes else None
            )
    return report
