"""The runs inside a node: a nested node's child, and a for-each node's items."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from itertools import islice
from types import MappingProxyType
from typing import Any

from powerdag_airflow.core.engine.workflow_run import WorkflowRun
from powerdag_airflow.core.processors import interpolation
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.core.rules import Graph, Progress, Step, Upstream, items, outcome


def inner_run(owner: WorkflowRun, step: Step, on_end: Callable[[], None]) -> WorkflowRun:
    """It takes up the report that the node has from an earlier attempt, if any. Raises JobFailed or BadInput."""
    report, seen, plan = owner.report.nodes[step.id].child, owner.context_of(step), step.child
    if for_each := step.node.for_each:
        if report is None:
            listed = items.listed(for_each.items, seen, owner.upstream_of(step).as_json())
            report = items.new_report(owner.plan.dag_id, step.name, for_each.items, listed)
        return ItemsRun(owner, step, report, on_end)
    assert plan
    report = report or outcome.new_report(plan, {**seen, **interpolation.child_params(step.node.params, seen)})
    outcome.add_params(report, plan, owner.fire_time._replace(zone=plan.workflow.timezone or owner.fire_time.zone))
    if step.node.params or plan.workflow.params:
        owner.execution.note_secrets(report.initial_context)
    return WorkflowRun(owner.execution, plan, report, (*owner.path, step.id), on_end)


class ItemsRun(WorkflowRun):
    """A run of a graph that has a node for each item, and no edges."""

    def __init__(self, owner: WorkflowRun, step: Step, report: Report, on_end: Callable[[], None]) -> None:
        for_each = step.node.for_each
        assert for_each
        plan = owner.plan.of_items(step, len(report.items))
        super().__init__(owner.execution, plan, report, (*owner.path, step.id), on_end)
        self.run_key, self.fire_time = owner.run_key, owner.fire_time
        self._progress = _InTurn(plan.graph, for_each.max_parallel)
        self._key, self._seen, self._owner, self._step = for_each.key, owner.context_of(step), owner, step

    def context_of(self, step: Step) -> Mapping[str, str]:
        own = {self._key: self.report.items[str(step.id)]} | (self._nodes[step.id].appended or {})
        return MappingProxyType(ChainMap(own, self._seen))  # type: ignore[arg-type]  # Nothing writes to it.

    def upstream_of(self, step: Step) -> Upstream:
        return self._owner.upstream_of(self._step)

    def results(self) -> tuple[Any, Any]:
        ended = self._nodes.values()
        hides = any(item.unmasked is not None for item in ended)
        return [item.result for item in ended], [item.true_result for item in ended] if hides else None

    def _merge(self, appended: dict[str, str]) -> None:
        """An item's appends stay its own."""
        self.execution.note_secrets(appended)

    def _conclude(self) -> None:
        failure = items.failure(self._nodes)
        self.report.status, self.report.result = Status.FAILED if failure else Status.SUCCEED, failure


class _InTurn(Progress):
    """Each item that ends lets one more start."""

    def __init__(self, graph: Graph, at_once: int) -> None:
        super().__init__(graph)
        self._waiting = iter(graph.roots)
        self.roots = list(islice(self._waiting, at_once or None))

    def passed(self, node_id: int, answer: bool | None = None) -> list[int]:
        return list(islice(self._waiting, 1))

    skipped = blocked = passed
