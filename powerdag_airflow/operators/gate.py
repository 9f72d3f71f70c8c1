"""Settles what no trigger rule can say: whether a task that Airflow has started would have started in PowerJob."""

from typing import Any

from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import Status
from powerdag_airflow.operators.node import JunctionOperator, NodeOperator
from powerdag_airflow.runs.ledger import Ledger

_ANSWERS = ("true", "false")


def is_node(task: Any) -> bool:
    """Whether it keeps a record. A disabled node's EmptyOperator and other people's tasks do not."""
    return isinstance(task, NodeOperator)


def _tolerant(task: Any) -> bool:
    return is_node(task) and task.skip_when_failed


def decides(task: Any) -> bool:
    return is_node(task) and task.kind is NodeType.DECISION


class Gate:
    def __init__(self, task: NodeOperator, ledger: Ledger) -> None:
        self._task, self._ledger = task, ledger
        self._tasks: dict[str, Any] = task.dag.task_dict

    def cancelled(self) -> bool:
        """Whether every incoming edge is disabled."""
        parents = self._task.upstream_task_ids
        return bool(parents) and all(self._disabled(parent, self._task.task_id) for parent in parents)

    def cancels(self, refused: set[str]) -> list[Any]:
        """The tasks that have no live edge left once this decision has refused its edges to some."""
        gone = {self._task.task_id: refused}
        live: dict[str, int] = {}
        queue = [self._task.task_id]
        for source in queue:
            for target in gone[source]:
                if target not in live:
                    parents = self._tasks[target].upstream_task_ids
                    live[target] = sum(each in gone or not self._disabled(each, target) for each in parents)
                live[target] -= 1
                if not live[target] and self._ledger.states.get(target) != "skipped":
                    gone[target] = self._tasks[target].downstream_task_ids
                    queue.append(target)
        return [self._tasks[task_id] for task_id in queue[1:]]

    def _disabled(self, source: str, target: str) -> bool:
        state = self._ledger.states.get(source)
        if state == "success" and decides(self._tasks[source]):
            return target in self._tasks[source].refused(self._ledger.result(source))
        return state == "skipped"

    def unfinished_parent(self) -> str | None:
        """Why a predecessor holds this node back."""
        for parent in sorted(self._task.upstream_task_ids):
            state, record = self._ledger.states.get(parent), self._ledger.records.get(parent)
            if state == "failed" and record and record.ran:
                if not _tolerant(self._tasks[parent]):
                    return f"{parent} failed"
            elif state not in ("success", "skipped"):
                return f"{parent} did not run"
            elif state == "success" and decides(self._tasks[parent]) and self._ledger.result(parent) not in _ANSWERS:
                return f"the decision {parent} was marked as a success, which takes neither side; clear it"
        return None

    def _failures(self) -> dict[str, int]:
        """The tasks that have failed the workflow, each with the stamp at which it did."""
        return {
            task_id: self.released(task_id) - 1 if record.kind is NodeType.DECISION else record.node.order
            for task_id, record in self._ledger.records.items()
            if record.final
            and record.node.status is Status.FAILED
            and self._ledger.states.get(task_id) in ("failed", "running")
            and task_id in self._tasks
            and task_id != self._task.task_id
            and not _tolerant(self._tasks[task_id])
        }

    def failed_by(self, generation: int) -> bool:
        """Whether a failure of that generation, or an earlier one, still stands."""
        records = map(self._ledger.whole, self._failures())
        return any(record is None or record.generation <= generation for record in records)

    def halted_by(self) -> str | None:
        """A node that PowerJob would have dispatched before the failure runs, however long Airflow queued it."""
        failures = self._failures()
        if failures and not isinstance(self._task, JunctionOperator):
            first = min(failures, key=failures.__getitem__)
            if failures[first] < self.released(self._task.task_id):
                return f"{first} failed the workflow first"
        return None

    def released(self, task_id: str) -> int:
        """The stamp of the last job that a task waited for. In PowerJob nothing but jobs takes any time."""
        stamp, queue, seen = 0, [task_id], {task_id}
        for each in queue:
            for parent in self._tasks[each].upstream_task_ids - seen:
                seen.add(parent)
                record, task = self._ledger.records.get(parent), self._tasks[parent]
                instant = not is_node(task) or decides(task) or isinstance(task, JunctionOperator)
                if record and record.ran and record.node.order and not instant:  # One that was killed has no stamp.
                    stamp = max(stamp, record.node.order)
                else:
                    queue.append(parent)
        return stamp
