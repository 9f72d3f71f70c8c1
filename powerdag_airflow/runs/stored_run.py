"""One run, as read from its store. Changes stay in memory until `save`, so a reader can use the same code."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from time import time
from typing import Any

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.fire_time import FireTime
from powerdag_airflow.core.report import Attempt, NodeReport, Report, Status
from powerdag_airflow.core.rules import context
from powerdag_airflow.core.rules.readiness import Readiness
from powerdag_airflow.runs import conf, format_1, formats, inner
from powerdag_airflow.runs.formats import (
    HEAD,
    OUTLINE,
    RUN,
    START,
    STOPS,
    TASK,
    PendingStop,
    RunHead,
    RunStart,
    TaskRecord,
)
from powerdag_airflow.runs.outline import Outline, item_key, item_task, list_task, split_key
from powerdag_airflow.runs.store import ENDED, RunStore, TaskFacts
from powerdag_airflow.runs.value_rows import ValueRows

CACHED_OUTLINES = 256
_outlines: dict[str, Outline] = {}
"""By digest."""


class StoredRun:
    """Raises BadInput if the run's DAG has no workflow node."""

    def __init__(self, store: RunStore) -> None:
        self.store, self.facts, self.tasks = store, store.facts, store.tasks()
        self.values = ValueRows(store)
        self.packer = self.values.packer
        self.children_to_stop: list[tuple[str, str]] = []
        self.tasks_to_reset: set[str] = set()
        self.items: dict[str, TaskRecord] = {}
        self.item_tasks: dict[str, TaskFacts] = {}
        """These two are by an item's key, and hold only the items that have been opened."""
        self._saved_items: dict[str, str] = {}
        self._saved = store.read(RUN)
        self._unsaved: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._deleted: set[str] = set()
        self.head = RunHead.load(self._saved[HEAD]) if HEAD in self._saved else RunHead()
        self.records = {
            key.removeprefix(TASK): TaskRecord.load(row) for key, row in self._saved.items() if key.startswith(TASK)
        }
        """By task_id."""
        self.start = RunStart.load(self._saved[START]) if START in self._saved else self.start_from_conf()
        if self.head.outline:
            self._use(self._stored_outline())
        elif outline := store.outline(self.dag_version):
            self.follow(outline)
            self.head.dag_version = self.dag_version
        else:
            raise BadInput(f"DAG {self.facts.dag_id} is not a workflow, and has no workflow node")
        if HEAD not in self._saved:
            self.head, old_records, old_rows = format_1.read(
                store, self.head, self.outline.tasks, self.tasks, self.packer
            )
            self.records |= old_records
            self._unsaved |= old_rows
            if old_records and self.start.problem:
                self.start = format_1.start_as_text(self.facts.conf, self.packer)
            self._use(self.outline)

    # The graph.

    @property
    def dag_version(self) -> str:
        """The newest among its tasks. After an edit, the scheduler moves those that have not ended to the new one."""
        return max((task.dag_version for task in self.tasks.values()), default="")

    def follow(self, outline: Outline) -> None:
        self.head.outline = outline.digest
        self._unsaved[OUTLINE][OUTLINE] = outline.text
        self._use(outline)

    def _use(self, outline: Outline) -> None:
        self.outline, self.graph = outline, outline.tasks.graph
        self.node_ids = outline.tasks.node_ids
        for task_id in {*self.node_ids, *map(list_task, outline.tasks.for_each_nodes)} - self.records.keys():
            self.records[task_id] = TaskRecord()
        self.nodes: dict[int, NodeReport] = {
            node_id: self.records[task].node for task, node_id in self.node_ids.items()
        }

    def _stored_outline(self) -> Outline:
        outline = _outlines.get(self.head.outline) or Outline.parse(self.store.read(OUTLINE)[OUTLINE])
        if len(_outlines) >= CACHED_OUTLINES:
            _outlines.clear()
        _outlines[outline.digest] = outline
        return outline

    def each(self) -> Iterator[tuple[str, int, TaskRecord]]:
        """The task_id, node id and record of every node."""
        return ((task_id, node_id, self.records[task_id]) for task_id, node_id in self.node_ids.items())

    def task_of(self, node_id: int) -> str:
        return str(self.outline.tasks.nodes[node_id]["taskId"])

    def node_of(self, key: str) -> int:
        """Of a node's task, or of one of its parts."""
        return self.node_ids[key] if key in self.node_ids else self.outline.tasks.parts[split_key(key)[0]]

    def is_part(self, key: str) -> bool:
        return split_key(key)[0] in self.outline.tasks.parts

    def tasks_of(self, node_id: int) -> list[str]:
        parts = [list_task(node_id), item_task(node_id)] if "forEach" in self.outline.tasks.nodes[node_id] else []
        return [*parts, self.task_of(node_id)]

    def readiness(self) -> Readiness:
        given_up = {
            node_id
            for task_id, node_id, _ in (self.each() if self.graph.handlers and not self.head.stopped else ())
            if self.has_ended(task_id)
        }
        return Readiness(self.graph, self.nodes, self.head.resumed, given_up)

    def has_ended(self, task_id: str) -> bool:
        """A task that an edit has yet to add may still come, unless the run stays on its version."""
        state = self.tasks[task_id].state if task_id in self.tasks else "removed"
        return state in ENDED and (state != "removed" or self.facts.pinned)

    def set_task_states(self, states: Mapping[str, str]) -> None:
        for key, state in states.items():
            known = self.tasks if key in self.tasks else self.item_tasks
            known[key] = known[key]._replace(state=state)
        if states:
            self.store.set_task_states(states)

    # The records.

    def record(self, key: str) -> TaskRecord:
        """Of a task or an item. It is a blank one, which is not kept, if there is no such thing."""
        task_id, index = split_key(key)
        if index >= 0 and key not in self.items:
            self.open_items(task_id, index)
        return self.records.get(key) or self.items.get(key) or TaskRecord()

    def task(self, key: str) -> TaskFacts | None:
        self.record(key)
        return self.tasks.get(key) or self.item_tasks.get(key)

    def open_items(self, task_id: str, index: int | None = None) -> None:
        """All of a mapped task's, or one."""
        section = formats.items_of(task_id)
        rows = {} if section in self._deleted else self.store.read(section, None if index is None else [str(index)])
        for number, row in rows.items():
            if (key := item_key(task_id, int(number))) not in self.items:
                self.items[key], self._saved_items[key] = TaskRecord.load(row), row
        for each, task in self.store.mapped_tasks(task_id, index).items():
            self.item_tasks.setdefault(item_key(task_id, each), task)

    @property
    def fire_time(self) -> FireTime:
        asked_for = min(self.facts.expected_start or 0, time())  # The run of `airflow tasks test` is put off.
        seconds = self.start.fire_time or self.facts.logical_date or asked_for
        return FireTime(seconds, self.outline.data.get("timezone") or self.start.timezone)

    @property
    def starts(self) -> list[float]:
        """The first, then one for each time that it was taken up again."""
        return sorted(filter(None, {*self.head.starts, self.facts.start}))

    @property
    def initial_context(self) -> dict[str, str]:
        return self.start.context | self.start.defaults

    @property
    def order(self) -> int:
        """That of the latest event."""
        return max(self.head.resumed, *(record.node.order for record in self.records.values()))

    @property
    def over(self) -> bool:
        """Whether it has ended, or was stopped and only waits for the scheduler to notice."""
        return self.facts.state in ("success", "failed") or bool(self.head.stopped)

    def as_report(self) -> Report:
        """Just enough of one for the rules of the context."""
        return Report(nodes=self.nodes, initial_context=self.initial_context)

    def seen_by(self, key: str, attempt: Attempt | None = None) -> dict[str, str]:
        """The context of a node's latest attempt. An item also sees itself, and what it has appended."""
        node_id = self.node_of(key)
        latest = self.nodes[node_id].attempts[-1:] or [Attempt(None, self.order, self.order)]
        seen = context.seen_by(self.graph, self.as_report(), node_id, attempt or latest[0])
        if item := self.items.get(key):
            seen |= {self.outline.nodes[node_id]["forEach"]["as"]: item.item} | (item.node.appended or {})
        return seen

    def note_definition(self, node_id: int) -> None:
        node, declared = self.nodes[node_id], self.outline.tasks.nodes[node_id]
        node.name, node.definition = declared["name"], declared.get("definition", "")

    def release_work(self, record: TaskRecord) -> None:
        """The node no longer waits for its child or its remote job, which is to be stopped if it still runs."""
        if record.waits_for_child and record.child_run:
            self.children_to_stop.append(record.child_run)
        record.waits_for_child = False
        # The task or its trigger is quicker to stop the job, but only if it is alive and gets an answer just then.
        notes = record.notes
        if notes.get("place") and notes["handle"] and not notes.get("stopped"):
            stop = PendingStop(dag_id=self.facts.dag_id, place=notes["place"], handle=notes["handle"])
            self._unsaved[STOPS][uuid.uuid4().hex], record.notes = stop.dump(), notes | {"stopped": True}

    def drop_work(self, key: str) -> None:
        """So that the next attempt takes nothing up from earlier ones. A list task loses its items."""
        record = self.record(key)
        self.release_work(record)
        record.child_run, record.notes, record.try_number, record.unconfirmed = None, {}, None, False
        ran_inside = key not in self.items or "child" in self.outline.tasks.nodes.get(self.node_of(key), ())
        if record.node.attempts and ran_inside:
            self._delete(formats.inside(key))
        if key in self.records and self.is_part(key):
            task_id, record.listing = item_task(self.node_of(key)), None
            self.open_items(task_id)
            for each in [each for each in self.items if split_key(each)[0] == task_id]:
                self.drop_work(each)
                del self.items[each]
                self._saved_items.pop(each, None)
            self._delete(formats.items_of(task_id))

    def _delete(self, section: str) -> None:
        self._deleted.add(section)
        self._unsaved.pop(section, None)

    def start_afresh(self) -> None:
        for task_id in self.records:
            self.drop_work(task_id)
        self.records = {task_id: TaskRecord() for task_id in self.records}
        self.head.resumed, self.head.dag_version, self.head.starts = 0, "", []
        self.start.defaults, self.start.checked = {}, ""
        if not (self.head.parent or conf.pointer_in(self.facts.conf)):  # A backfill may have given it another conf.
            self.start = self.start_from_conf()
        self._use(self.outline)

    def start_from_conf(self) -> RunStart:
        source = conf.pointer_in(self.facts.conf)
        if source is None:
            return conf.start_of(self.facts.conf, self.packer)
        other = self.store.other(self.facts.dag_id, source)
        if not (row := other and other.read(RUN, [START]).get(START)):
            return RunStart(problem=f"its conf takes the init params of run {source[:250]}, which is gone")
        start = RunStart(**RunStart.load(row).model_dump(include={"init_params", "context", "problem"}))
        start.init_params, *copies = self.values.copy([start.init_params, *start.context.values()])
        start.context = dict(zip(start.context, copies, strict=True))
        return start

    # The graphs inside tasks.

    def inner_rows(self, task_id: str) -> dict[str, str]:
        section = formats.inside(task_id)
        return ({} if section in self._deleted else self.store.read(section)) | self._unsaved.get(section, {})

    def save_inner(self, task_id: str, rows: Mapping[str, str]) -> None:
        self._unsaved[formats.inside(task_id)].update(rows)

    def with_inner(self, key: str) -> NodeReport:
        """A copy of a record, with the report of the graph that ran inside its task. It leaves out items."""
        node_id, record = self.node_of(key), self.record(key)
        declared = self.outline.tasks.nodes[node_id]
        if "forEach" in declared and key in self.node_ids:
            listed = self.records[list_task(node_id)]
            stands = listed.listing if record.node.status is not Status.WAITING else None
            child = Report(dag_id=self.facts.dag_id, for_each=stands.expression) if stands else None
            return replace(record.node, child=child)
        if declared["type"] != "NESTED_WORKFLOW" or not record.node.attempts or record.child_run:
            return replace(record.node)
        inside = Outline(declared["child"]) if declared.get("child") else None
        return replace(record.node, child=inner.report_of(self.inner_rows(key), inside))

    def save(self) -> None:
        self.values.save()
        for section in self._deleted:
            self.store.delete(section)
        blank, self.head.starts = TaskRecord().dump(), self.starts
        rows = {HEAD: self.head.dump(), START: self.start.dump()}
        rows |= {TASK + task_id: record.dump() for task_id, record in self.records.items()}
        self._unsaved[RUN] = {
            key: row for key, row in rows.items() if row != self._saved.get(key, blank if key != HEAD else "")
        }
        for key, record in self.items.items():
            if (row := record.dump()) != self._saved_items.get(key):
                task_id, index = split_key(key)
                self._unsaved[formats.items_of(task_id)][str(index)] = self._saved_items[key] = row
        for section, changed in self._unsaved.items():
            self.store.write(section, changed)
        self._saved |= self._unsaved[RUN]
        self._unsaved.clear()
        self._deleted.clear()


def store_start(store: RunStore, run_conf: Mapping[str, Any]) -> None:
    """For a new run whose init params cannot stay in its conf."""
    values = ValueRows(store)
    store.write(RUN, {START: conf.start_of(run_conf, values.packer).dump()})
    values.save()
