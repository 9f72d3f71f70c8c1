"""A run as a task sees it: every task's state and record, in a number of calls that does not grow with the graph."""

import logging
from collections.abc import Callable, Collection
from time import monotonic, time_ns
from typing import Any, NamedTuple

from powerdag_airflow.core.report import NodeReport, Status
from powerdag_airflow.runs import sdk
from powerdag_airflow.runs.record import NO_RESULT, Record, Value, texts
from powerdag_airflow.runs.snapshot import SNAPSHOT_KEY, Snapshot, holder

log = logging.getLogger(__name__)

MOST_IDS = 100
"""To ask for the states of more tasks by name would make the address too long."""


class Scope(NamedTuple):
    """The part of a run that one task needs to know of."""

    tasks: Collection[str]
    """All of the DAG's."""
    wanted: set[str]
    parents: set[str]
    parents_succeeded: bool
    """Whether its trigger rule says so."""


class Ledger:
    """`keeps_record` picks the tasks worth asking for a record. With a `scope`, `states` may lack all others."""

    def __init__(
        self, dag_id: str, run_id: str, generation: int, keeps_record: Callable[[str], bool], scope: Scope | None = None
    ) -> None:
        self.dag_id, self.run_id, self.generation = dag_id, run_id, generation
        self._keeps_record = keeps_record
        self._whole: dict[str, Record | None] = {}
        self.states: sdk.States = {} if scope else sdk.task_states(dag_id, run_id)
        self._holder = holder(scope.tasks if scope else self.states or [""])
        begun = (
            scope.wanted if scope else generation or not {*sdk.ENDED, "up_for_retry"}.isdisjoint(self.states.values())
        )
        self._snapshot = self._fetch_snapshot() if begun else Snapshot()
        self._read_at = monotonic()
        if scope:
            self._ask_within(scope)
        for task_id, state in self.states.items():
            cached = self.records.get(task_id)
            ended = state in sdk.ENDED and not (cached and cached.final)
            # A task that runs again has put back what its earlier attempts appended.
            rerunning = self.generation > 0 and state in ("running", "deferred") and not cached
            if (ended or rerunning) and keeps_record(task_id):
                self._repair(task_id, state, ended)
        self._snapshot.idle = {
            task_id: state
            for task_id, state in self.states.items()
            if state == "skipped" or (state == "success" and task_id not in self.records)
        }

    def _ask_within(self, scope: Scope) -> None:
        """Airflow is asked only for the states that the snapshot and the parents' records leave open."""
        for parent in scope.parents - self.records.keys() if scope.parents_succeeded else ():
            if self._keeps_record(parent) and (record := self.whole(parent)):
                self._snapshot.add(parent, record)
        self.states = {task_id: state for task_id, state in self._snapshot.idle.items() if task_id not in scope.parents}
        for task_id, record in self.records.items():
            if record.final and record.node.status is Status.SUCCEED:
                self.states[task_id] = "success"
        if unknown := scope.wanted - self.states.keys():
            found = sdk.task_states(self.dag_id, self.run_id, sorted(unknown) if len(unknown) <= MOST_IDS else None)
            self.states |= {task_id: found.get(task_id) for task_id in unknown}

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

    @property
    def fetched(self) -> bool:
        """Whether it has read records that the snapshot lacked."""
        return bool(self._whole)

    def share(self, task_id: str, record: Record) -> None:
        """Write the snapshot, with a task's own record."""
        try:
            quick = monotonic() - self._read_at < 1  # Then little can have been written meanwhile.
            if self.generation or record.node.status is not Status.SUCCEED or not quick:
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
            status, result = (Status.SUCCEED, None) if state == "success" else (Status.FAILED, NO_RESULT)
            record = (record or Record()).model_copy(update={"final": True})
            old = record.node
            record.node = NodeReport(status, result, old.name, appended=old.appended, order=old.order, child=old.child)
            self._whole[task_id] = record
        if record:
            self._snapshot.add(task_id, record)
