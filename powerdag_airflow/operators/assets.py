"""The assets that a task may update, and those that it did."""

from collections.abc import Iterable, Iterator

from airflow.sdk import Asset

from powerdag_airflow.core.model.assets import AssetName
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.core.rules import Plan


def as_assets(names: Iterable[AssetName]) -> list[Asset]:
    """Each once, since Airflow would record an event for each mention."""
    pairs = dict.fromkeys((each.name or each.uri, each.uri or each.name) for each in names)
    return [Asset(name=name, uri=uri) for name, uri in pairs]


def declared_in(plan: Plan) -> Iterator[AssetName]:
    """By any node of a graph that runs inside one task."""
    return (name for each in plan.family() for step in each.steps.values() for name in step.outlets)


def updated_in(plan: Plan, report: Report) -> Iterator[AssetName]:
    """By the nodes that ran and succeeded. One that was only marked as a success has updated nothing."""
    for node_id, node in report.nodes.items():
        if step := plan.steps.get(node_id):
            if node.status is Status.SUCCEED and node.attempts and node.attempts[-1].status is Status.SUCCEED:
                yield from step.outlets
            if step.child and node.child:
                reports = [item.child for item in node.child.nodes.values()] if node.child.for_each else [node.child]
                yield from (name for each in reports if each for name in updated_in(step.child, each))
