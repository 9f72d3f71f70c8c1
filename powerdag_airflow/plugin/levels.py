"""One level of a run: the run itself, a nested node's child, or a for-each node's items."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from powerdag_airflow.core.errors import NotFound
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.runs.outline import Outline

OutlineOf = Callable[[str, str], dict[str, Any]]
"""Reads the outline that a run follows, by its dag_id and run_id."""


@dataclass(frozen=True)
class Level:
    report: Report
    outline: Outline
    outline_of: OutlineOf
    logs: dict[str, Any]
    """Where its nodes' tasks are. A child that ran inside its parent's task wrote to that task's log."""
    path: tuple[int, ...] = ()
    trail: tuple[str, ...] = ()
    """The ids and the names of the nodes that lead here."""

    @staticmethod
    def of(run: Report, outline_of: OutlineOf) -> Level:
        logs: dict[str, Any] = {"dagId": run.dag_id, "runId": run.run_id, "taskId": None, "above": []}
        return Level(run, Outline(outline_of(run.dag_id, run.run_id)), outline_of, logs)

    def node(self, node_id: int) -> NodeReport:
        if node_id not in self.report.nodes:
            raise NotFound(f"this run of {self.report.dag_id} has no node {node_id}")
        return self.report.nodes[node_id]

    def at(self, path: list[int]) -> Level:
        return reduce(Level.below, path, self)

    def below(self, node_id: int) -> Level:
        node = self.node(node_id)
        child = node.child
        if child is None:
            raise NotFound(f"node {node_id} of {self.report.dag_id} has no child run that you may view")
        inherited = () if child.run_id else self.report.restarts
        child = replace(child, restarts=child.restarts or inherited)
        if self._will_resume(node_id, child):
            child = replace(child, status=Status.RUNNING, result=None, end=None, failed_node=None)
            child.restarts = (*child.restarts, *self.report.restarts[-1:])
        if child.run_id:
            level = Level.of(child, self.outline_of)
        elif node_id in self.outline.nodes and (inner := self.outline.inside(node_id, child)):
            level = Level(child, inner, self.outline_of, self._logs_inside(node_id, child))
        else:
            raise NotFound(f"the workflow has changed since this run, and no longer describes node {node_id}'s child")
        return replace(level, path=(*self.path, node_id), trail=(*self.trail, node.name))

    def _will_resume(self, node_id: int, child: Report) -> bool:
        """A retry in place reaches a child only once the node above it has started again."""
        node = self.report.nodes[node_id]
        if self.report.status is not Status.RUNNING or child.status not in (Status.FAILED, Status.STOPPED):
            return False
        if node.status in (Status.WAITING, Status.RUNNING):
            return node.start is None or node.start > (child.end or 0)
        # The nodes inside a task, or inside a child, stay as they ended until that has started.
        tolerated = node.status is Status.FAILED and self.outline.nodes.get(node_id, {}).get("skipWhenFailed")
        retried = any(restart > (node.end or 0) for restart in self.report.restarts)
        return retried and node.status in (Status.FAILED, Status.STOPPED) and not tolerated

    def _logs_inside(self, node_id: int, child: Report) -> dict[str, Any]:
        logs, fused = self.logs, self.outline.fused
        if logs.get("mapped") and not fused:
            logs = {**logs, "mapped": False, "mapIndex": node_id}
        if child.for_each and not fused:  # Each item has a task instance, and a log, of its own.
            return {**logs, "mapped": True}
        above = [*logs["above"], str(node_id)] if fused else []
        return {**logs, "taskId": logs["taskId"] or self.outline.nodes[node_id]["taskId"], "above": above}

    def asking(self) -> Iterator[tuple[Level, int]]:
        """The nodes that wait for a person, here and below."""
        for node_id, node in self.report.nodes.items():
            if _asks(node):
                yield from self.below(node_id).asking() if node.child else [(self, node_id)]


def _asks(node: NodeReport) -> bool:
    if node.child:
        return any(map(_asks, node.child.nodes.values()))
    return any(each.status is Status.RUNNING and each.asked and not each.answered for each in node.attempts[-1:])
