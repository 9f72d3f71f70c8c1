"""A run as a task sees it: every task's state and record, in a number of calls that does not grow with the graph."""

import logging
from collections.abc import Callable
from time import time_ns
from typing import Any

from powerdag_airflow.report import NodeReport, Status
from powerdag_airflow.runs import sdk
from powerdag_airflow.runs.record import NO_RESULT, RECORD_KEY, Record, Value, texts
from powerdag_airflow.runs.snapshot import SNAPSHOT_KEY, Snapshot, holder

log = logging.getLogger(__name__)

_BUSY = ("scheduled", "queued", "running", "deferred", "up_for_retry")


class Ledger:
    """`keeps_record` picks the tasks worth asking for a record."""

    def __init__(
        self, dag_id: str, run_id: str, generation: int, keeps_record: Callable[[str], bool] = lambda _: True
    ) -> None:
        self.dag_id, self.run_id, self.generation = dag_id, run_id, generation
        self.states = sdk.task_states(dag_id, run_id)
        self._holder = holder(self.states or [""])
        self._whole: dict[str, Record | None] = {}
        begun = generation or any(state in (*sdk.ENDED, "up_for_retry") for state in self.states.values())
        self._snapshot = self._fetch_snapshot() if begun else Snapshot()
        for task_id, state in self.states.items():
            cached = self.records.get(task_id)
            ended = state in sdk.ENDED and not (cached and cached.final)
            # A task that runs again has put back what its earlier attempts appended.
            rerunning = self.generation > 0 and state in ("running", "deferred") and not cached
            if (ended or rerunning) and keeps_record(task_id):
                self._repair(task_id, state, ended)

    @property
    def records(self) -> dict[str, Record]:
        """Without their appends and long results; `whole` has those."""
        return self._snapshot.records

    @property
    def values(self) -> dict[str, Value]:
        return self._snapshot.values

    def whole(self, task_id: str) -> Record | None:
        if task_id not in self._whole:
            self._whole[task_id] = sdk.get_record(self.dag_id, self.run_id, task_id)
        return self._whole[task_id]

    def result(self, task_id: str) -> Any:
        record = self.records.get(task_id)
        if record and record.abridged:
            record = self.whole(task_id)
        return record and (record.node.result if record.sealed is None else record.sealed)

    def latest(self) -> int:
        """The highest stamp in the run."""
        orders = (record.node.order for record in self.records.values())
        return max(max(orders, default=0), max((value[0] for value in self.values.values()), default=0))

    def stamp(self, above: int = 0) -> int:
        """The time, unless some other machine's clock ran ahead: a node always comes after what it has read."""
        return max(time_ns() // 1000, self.latest() + 1, above + 1)

    def appended_until(self, stamp: int) -> dict[str, str]:
        """The appends as they stood at a stamp."""
        found = texts({key: value for key, value in self.values.items() if value[0] <= stamp})
        for key in self.values.keys() - found.keys():
            older = [(at, task) for task, each in self.records.items() if 0 < (at := each.stamps.get(key, 0)) <= stamp]
            if older and (record := self.whole(max(older)[1])) and record.node.appended:
                found[key] = record.node.appended[key]
        return found

    def publish(self, task_id: str, record: Record) -> None:
        """Store a task's own record, and share it with the next reader if the attempt is over."""
        sdk.set_xcom(self.dag_id, self.run_id, task_id, RECORD_KEY, record.dump())
        others = [state for other, state in self.states.items() if other != task_id]
        # The last task has no reader but a parent, to which a snapshot from before a clear would look current.
        awaited = self.generation or any(state is None or state in _BUSY for state in others)
        if record.node.status is Status.RUNNING or not awaited:
            return
        try:
            if self.generation or any(state in _BUSY for state in others):
                current = self._fetch_snapshot()
                if current.generation > self._snapshot.generation:  # The run was cleared while this task ran.
                    self._snapshot = current
                self._snapshot.absorb(current)
            self._snapshot.add(task_id, record)
            sdk.set_xcom(self.dag_id, self.run_id, self._holder, SNAPSHOT_KEY, self._snapshot.dump())
        except Exception as error:
            log.info("Another task wrote the run's snapshot first, which costs the next reader one call (%s)", error)

    def _fetch_snapshot(self) -> Snapshot:
        return Snapshot.load(sdk.get_xcom(self.dag_id, self.run_id, self._holder, SNAPSHOT_KEY), self.generation)

    def _repair(self, task_id: str, state: str | None, ended: bool) -> None:
        record = self.whole(task_id)
        if ended and not (record and record.final):
            # It was killed, or a person set its state.
            outcome = (Status.SUCCEED, None) if state == "success" else (Status.FAILED, NO_RESULT)
            record = (record or Record()).model_copy(update={"final": True})
            old = record.node
            record.node = NodeReport(*outcome, old.name, appended=old.appended, order=old.order, child=old.child)
            self._whole[task_id] = record
        if record:
            self._snapshot.add(task_id, record)
