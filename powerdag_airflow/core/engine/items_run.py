"""The items of one for-each node, as a run of a graph that has a node for each and no edges."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from itertools import islice
from types import MappingProxyType

from powerdag_airflow.core.engine.workflow_run import WorkflowRun
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.core.rules import Graph, Progress, Step, Upstream, items


class ItemsRun(WorkflowRun):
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
