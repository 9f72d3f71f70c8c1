"""Tells people how a run stands: in its note, and by alarms.

An alarm is stored in the transaction that ends the run, with all that it takes to send it. So it is owed exactly once,
and nothing that happens to the workflow's file can lose it. courier.py delivers it.
"""

import re
import uuid
from collections.abc import Iterator
from dataclasses import replace

from powerdag_airflow.core import alarms
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.runs import reports
from powerdag_airflow.runs.alarm import Alarm, alarm_of
from powerdag_airflow.runs.formats import ALARMS, PendingAlarm
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.stored_run import StoredRun

MARKED_FAILED = "the run was marked as failed"
NOTE_CHARS = 900  # Airflow's column holds 1,000.
_NOT_FOR_A_NOTE = re.compile(r"`{3,}|[\x00\ud800-\udfff\U00010000-\U0010ffff]")
"""What would end the block of code, and what Postgres or MySQL would refuse."""
_ENDED = (Status.FAILED, Status.SUCCEED, Status.STOPPED)


def started(run: StoredRun) -> None:
    if not run.head.stopped:
        _note(run, "")
        if _is_news(run, Status.RUNNING) and "alarms" in run.outline.data:
            _owe(run, run.outline, alarm_of(run.outline, Report(Status.RUNNING), run.facts))


def late(run: StoredRun) -> None:
    if not run.over and "alarms" in run.outline.data and _is_news(run, alarms.LATE):
        report = reports.report_of(run)
        names = [node.name for node in report.nodes.values() if node.status is Status.RUNNING]
        result = f"still running: {', '.join(names)}" if names else "no node is running"
        _owe(run, run.outline, replace(alarm_of(run.outline, Report(Status.RUNNING, result), run.facts), late=True))


def ended(run: StoredRun, *, marked_failed: bool = False) -> None:
    if run.outline.hand_written:
        return
    report = reports.report_of(run, with_items=True)
    already_told = Status.STOPPED in run.head.announced
    if marked_failed and report.status is Status.STOPPED and not already_told:
        # The run shows as stopped. But whoever pressed that button said "failed", and channels listen for that.
        report.status, report.result = Status.FAILED, MARKED_FAILED
    elif Status.FAILED in run.head.announced and report.status is Status.STOPPED:
        return
    if not _is_news(run, report.status):
        return
    _note(run, _as_code(f"{report.status}: {_shown_result(run, report)}".removesuffix(": ")))
    for outline, part in [(run.outline, report), *_ended_inside(run.outline, report, run.facts.start or 0)]:
        if "alarms" in outline.data:
            _owe(run, outline, alarm_of(outline, replace(part, result=_shown_result(run, part)), run.facts))


def _is_news(run: StoredRun, event: str) -> bool:
    """Notes the event as told."""
    news = event not in run.head.announced
    run.head.announced = [*run.head.announced, str(event)] if news else run.head.announced
    return news


def _shown_result(run: StoredRun, report: Report) -> str:
    result = reports.shown(run, Report(result=report.result)).result
    return "" if result is None else compact(result)


def _ended_inside(outline: Outline, report: Report, since: float) -> Iterator[tuple[Outline, Report]]:
    """The children that had no Airflow run of their own. One that ended before a retry in place was told of then."""
    for node_id, node in report.nodes.items():
        if node.child and not node.child.run_id and (inside := outline.inside(node_id, node.child)):
            if node.child.status in _ENDED and (node.child.end or since) >= since:
                yield inside, node.child
            yield from _ended_inside(inside, node.child, since)


def _owe(run: StoredRun, outline: Outline, alarm: Alarm) -> None:
    channels = [(alarms.read(settings), settings) for settings in outline.data["alarms"]["channels"]]
    # A channel that is listed twice is told once.
    wanting = {each.model_dump_json(exclude={"on"}): settings for each, settings in channels if alarm.event in each.on}
    rows = {uuid.uuid4().hex: PendingAlarm(alarm=alarm, channel=settings).dump() for settings in wanting.values()}
    run.store.write(ALARMS, rows)


def _note(run: StoredRun, note: str) -> None:
    if note != run.head.note:
        run.store.replace_note(run.head.note, note)
        run.head.note = note


def _as_code(text: str) -> str:
    """Airflow shows a note as Markdown, and a result must stay text."""
    return f"```\n{_NOT_FOR_A_NOTE.sub(' ', text[:NOTE_CHARS])}\n```"
