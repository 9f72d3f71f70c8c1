"""Reads a run that the first release stored. Whoever changes the run next saves it in today's format.

That release kept a record in each task's XCom, copies of it in the task's state store and under a key of the run, a
journal for each fused task, and what the server knew of the run in its conf.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from powerdag_airflow.core import masking, report_json
from powerdag_airflow.core.report import Attempt, NodeReport, Report, Status
from powerdag_airflow.core.rules import records
from powerdag_airflow.core.values import map_text
from powerdag_airflow.runs import conf, formats, inner
from powerdag_airflow.runs.formats import RunHead, RunStart, TaskRecord
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.store import Format1, RunStore, TaskFacts
from powerdag_airflow.runs.values import Packer

RECORD, WHOLE_JOURNAL, RECENT_JOURNAL = "powerdag", "powerdag_report", "powerdag_recent"
KEEPER = "powerdag kept"
"""The task_id under which a failed run kept its failed tasks' state stores through a clear."""

Json = dict[str, Any]
_PLACEHOLDER = re.compile("\ufdd0(\\d+)\ufdd1")


def read(
    store: RunStore, head: RunHead, outline: Outline, tasks: Mapping[str, TaskFacts], packer: Packer
) -> tuple[RunHead, dict[str, TaskRecord], dict[str, dict[str, str]]]:
    """The run's head, its records by task_id, and the rows of its fused tasks by section. A new run has none."""
    facts, old = store.facts, _with_kept(store.format_1())
    marks = facts.conf.get(conf.KEY)
    marks = marks if isinstance(marks, dict) and marks.get("run") == facts.run_id else {}
    head.parent = tuple(marks["parent"]) if marks.get("parent") else None
    head.clear_number = facts.clear_number
    head.announced = [Status.RUNNING] if old.xcoms or facts.clear_number else []
    head.failed = facts.state == "failed" or marks.get("ended") == facts.clear_number - 1 >= 0
    if marks.get("ended") == facts.clear_number:
        head.stopped, head.stop_is_failure = marks.get("stopped", ""), marks.get("failed", False)
    found, rows, resume = {}, {}, _resume_by_parent(store, head)
    for task_id, node_id in outline.node_ids.items():
        data, task = _record(old, task_id), tasks.get(task_id)
        if task is None or not outline.nodes[node_id]["enable"] or not (data or task_id in marks.get("tolerated", ())):
            continue
        data = data or {"node": {"status": "FAILED", "tries": 1}, "final": True}
        found[task_id] = record = _converted(data, task, packer)
        record.node.definition = outline.definitions[node_id]
        if task_id in marks.get("interrupted", ()) and data.get("generation", 0) <= marks["ended"]:
            _interrupt(record, marks.get("stopped", ""), task)
        if task_id in resume.get("done", ()) and data.get("resumed") != resume["token"]:
            record.unconfirmed = True
            if record.node.status is not Status.SUCCEED:
                records.mark(record.node)
        if report := _inner_report(old, task_id, data, marks):
            _name_runs(report, f"{facts.dag_id}/{facts.run_id}")
            nodes = [(inner.TOP, NodeReport(child=report)), *inner.nodes_of(report)]
            rows[formats.inside(task_id)] = {key: inner.row_of(node, packer, set()) for key, node in nodes}
    if facts.clear_number and head.failed is False:
        head.resumed = max((record.node.order for record in found.values()), default=0)
    return head, found, rows


def start_as_text(run_conf: Json, packer: Packer) -> RunStart:
    """That release took init params that it could not read as an object for plain text."""
    start = conf.start_of({"initParams": {"initParams": conf.init_params_of(run_conf)}}, packer)
    return RunStart(init_params=start.context.get("initParams"), context=start.context)


def _with_kept(old: Format1) -> Format1:
    kept = {(task_id, key): json.loads(text) for task_id, key, text in old.states.get((KEEPER, RECORD)) or ()}
    return Format1(old.xcoms, kept | old.states)


def _record(old: Format1, task_id: str) -> Json | None:
    copies = (text for (_, key), text in old.xcoms.items() if key == f"{RECORD}_of_{task_id}")
    text = old.xcoms.get((task_id, RECORD)) or old.states.get((task_id, RECORD)) or next(copies, None)
    return json.loads(text[1:]) if isinstance(text, str) and text.startswith("1{") else None


def _resume_by_parent(store: RunStore, head: RunHead) -> Json:
    """A parent cleared its whole child to resume it, and listed the tasks that were not to run again."""
    parent = head.parent and store.facts.clear_number and store.other(*head.parent[:2])
    data = _record(_with_kept(parent.format_1()), head.parent[2]) if parent and head.parent else None
    return data.get("resume", {}) if data and data.get("child") == [store.facts.dag_id, store.facts.run_id] else {}


def _converted(data: Json, task: TaskFacts, packer: Packer) -> TaskRecord:
    fields = {name: value for name, value in data.get("node", {}).items() if name != "child"}
    node = TypeAdapter(NodeReport).validate_python(report_json.with_attempts(fields))
    record = TaskRecord(node=node, try_number=task.try_number, max_tries=task.max_tries, child_run=data.get("child"))
    if data.get("final"):
        record.ended_as = "success" if node.status is Status.SUCCEED else "failed"
    else:
        node.status, node.end, record.waits_for_child = Status.RUNNING, None, bool(record.child_run)
        record.notes = {"key": data["remote_key"], "handle": data.get("handle")} if data.get("remote_key") else {}
    if node.attempts and (appended := node.attempts[0].appended):
        # Each key had its own stamp, which is the order of the attempt that appended it.
        last, stamps, packed = node.attempts[0], data.get("stamps", {}), packer.entries(appended, set())
        by_stamp: dict[int, dict[str, str]] = {}
        for key, stored in packed.items():
            by_stamp.setdefault(stamps.get(key, 0), {})[key] = stored
        last.appended = by_stamp.pop(last.order, None) if last.status is not Status.RUNNING else None
        earlier = (
            Attempt(status=Status.FAILED, order=stamp, appended=each) for stamp, each in sorted(by_stamp.items())
        )
        node.attempts = (*earlier, last)
    if node.status is Status.SUCCEED:
        node.result = packer.result(data.get("sealed") or node.result, node.result, set())
    return record


def _interrupt(record: TaskRecord, reason: str, task: TaskFacts) -> None:
    node = record.node
    if node.status is not Status.SUCCEED:
        records.finish(node, Status.STOPPED, reason, node.end or task.end, node.order)
        record.ended_as, record.waits_for_child = "failed", False


def _inner_report(old: Format1, task_id: str, data: Json, marks: Json) -> Report | None:
    """A journal is a whole report and the nodes that have ended since. It is ahead of the record of a killed task."""
    node = data.get("node", {})
    if node.get("status") != "SUCCEED" and (whole := old.states.get((task_id, WHOLE_JOURNAL))):
        report = Report.from_json(_replayed(whole, old.states.get((task_id, RECENT_JOURNAL))))
    elif node.get("child"):
        report = TypeAdapter(Report).validate_python(_with_attempts(node["child"]))
    else:
        return None
    for generation, task, path in marks.get("marked", ()):
        level: Report | None = report
        for node_id in map(int, path[:-1]):
            level = level.nodes[node_id].child if level and node_id in level.nodes else None
        if level and task == task_id and generation >= data.get("generation", 0):
            records.mark(level.nodes.setdefault(int(path[-1]), NodeReport()))
    return report


def _replayed(whole: str, recent: str | None) -> Json:
    number, report = json.loads(whole)
    changed_since, *changes = json.loads(recent or "[0]")
    for path, node in changes if changed_since == number else ():
        level = report
        for node_id in path[:-1]:
            level = level["nodes"][str(node_id)]["child"]
        level["nodes"][str(path[-1])] = {"child": level["nodes"].get(str(path[-1]), {}).get("child")} | node
    return dict(report)


def _with_attempts(report: Json) -> Json:
    for node in report.get("nodes", {}).values():
        report_json.with_attempts(node)
        _with_attempts(node.get("child") or {})
    return report


def _name_runs(report: Report, key: str) -> None:
    report.run_key = key
    for node_id, node in report.nodes.items():
        if node.child:
            _name_runs(node.child, f"{key}/{node_id}")


def with_passwords(result: Any, secrets: set[str]) -> Any:
    """That release stored a result with a number in place of each password from its job's parameters."""
    numbered = dict(enumerate(sorted(secrets)))
    return map_text(
        result, lambda text: _PLACEHOLDER.sub(lambda found: numbered.get(int(found[1]), masking.HIDDEN), text)
    )
