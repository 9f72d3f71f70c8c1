"""A cache of all the records of a run, in one XCom, since XCom has no batch read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.runs.record import Record, Stored, Value, merge

SNAPSHOT_KEY = "powerdag_context"
SHORT_RESULT = 200


def holder(task_ids: Iterable[str]) -> str:
    """The task whose XCom holds the snapshot: the lowest node, which is usually a root and seldom cleared."""
    return min(task_ids, key=lambda task_id: (not task_id.startswith("node_"), len(task_id), task_id))


class Snapshot(Stored):
    """Tasks write it with no lock, so it may miss a record, but never holds a wrong one. Readers fill the gaps."""

    generation: int = 0
    records: dict[str, Record] = {}
    values: dict[str, Value] = {}
    idle: dict[str, str] = {}
    """The states of tasks that ended with no record: the skipped, and those that do nothing."""

    @staticmethod
    def load(text: Any, generation: int) -> Snapshot:
        """After a clear, only what failed attempts appended stands; the rest is read again from the tasks."""
        found = Snapshot.model_validate_json(Stored.body(text)) if isinstance(text, str) else Snapshot()
        if found.generation >= generation:
            return found
        done = {task_id for task_id, record in found.records.items() if record.node.status is Status.SUCCEED}
        values = {key: value for key, value in found.values.items() if value[2] not in done}
        return Snapshot(generation=generation, values=values)

    def add(self, task_id: str, record: Record) -> None:
        merge(self.values, record.values(task_id))
        node = record.node
        result = node.result if record.sealed is None else record.sealed
        abridged = record.sealed is not None or (result is not None and len(compact(result)) > SHORT_RESULT)
        self.records[task_id] = Record(
            node=NodeReport(node.status, None if abridged else result, tries=node.tries, order=node.order),
            kind=record.kind,
            tolerant=record.tolerant,
            final=record.final,
            stamps=record.stamps,
            abridged=abridged,
        )

    def absorb(self, other: Snapshot) -> None:
        merge(self.values, other.values)
        for task_id, record in other.records.items():
            known = self.records.get(task_id)
            if known is None or (record.final, record.node.order) > (known.final, known.node.order):
                self.records[task_id] = record
