"""Works out which alarms a run owes, and sends them all at once so that no channel waits for another."""

from __future__ import annotations

import logging
import pkgutil
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from airflow.sdk import BaseNotifier

from powerdag_airflow.core import alarms
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.internals import callback_report
from powerdag_airflow.notifications import base
from powerdag_airflow.notifications.alarm import Alarm, alarm_of, secrets_of
from powerdag_airflow.notifications.dingtalk import DingTalkNotifier
from powerdag_airflow.notifications.mail import MailNotifier
from powerdag_airflow.notifications.webhook import WebhookNotifier

if TYPE_CHECKING:
    from airflow.sdk import Context

    from powerdag_airflow.core.rules import Plan

log = logging.getLogger(__name__)

WAIT_SECONDS = 10.0

_NOTIFIERS: dict[str, type[BaseNotifier]] = {
    "webhook": WebhookNotifier,
    "mail": MailNotifier,
    "dingtalk": DingTalkNotifier,
}
_ENDED = (Status.FAILED, Status.SUCCEED, Status.STOPPED)
_hanging: dict[str, threading.Thread] = {}
"""By channel. Airflow runs a batch of callbacks in one process under one time limit, so each is waited out once."""


def run_started(plan: Plan, context: Context) -> None:
    alarm = alarm_of(plan, Report(Status.RUNNING), base.bare_alarm(context), set())
    deliver([(plan, alarm)], context)


def run_ended(plan: Plan, outcome: Status, context: Context) -> None:
    """`outcome` is what Airflow says of the run, which stands where its report cannot be read."""
    run = base.bare_alarm(context)
    try:
        report = callback_report.fetch(context["dag"], run.run_id)
    except Exception:  # An alarm without details is better than none.
        log.exception("Cannot read run %s of %s; its alarms go out without details", run.run_id, run.dag_id)
        report = Report()
    if report.status not in _ENDED:
        reason = f"Airflow failed the run: {context.get('reason')}" if outcome is Status.FAILED else None
        report = Report(outcome, reason)
    secrets = secrets_of(plan, report)
    ended = [(plan, report), *_ended_inside(plan, report, run.start or 0)]
    deliver([(each, alarm_of(each, part, run, secrets)) for each, part in ended if each.workflow.alarms], context)


def _ended_inside(plan: Plan, report: Report, since: float) -> Iterator[tuple[Plan, Report]]:
    """The children that had no Airflow run of their own. One that ended before a retry in place was told of then."""
    for node_id, node in report.nodes.items():
        step = plan.steps.get(node_id)
        if step and step.child and node.child and not node.child.run_id:
            if node.child.status in _ENDED and (node.child.end or since) >= since:
                yield step.child, node.child
            yield from _ended_inside(step.child, node.child, since)


def deliver(due: list[tuple[Plan, Alarm]], context: Context) -> None:
    """Sends each alarm to those channels of its workflow that ask for its status. Logs what goes wrong."""
    awaited = []
    for plan, alarm in due:
        channels = [alarms.read(settings) for settings in plan.workflow.alarms]
        wanting = {each.model_dump_json(exclude={"on"}): each for each in channels if alarm.status in each.on}
        for key, channel in wanting.items():
            thread = threading.Thread(target=_send, args=(channel, alarm, context), name=channel.type, daemon=True)
            thread.start()
            if key not in _hanging or not _hanging[key].is_alive():
                awaited.append((key, thread))
    deadline = time.monotonic() + WAIT_SECONDS
    for key, thread in awaited:
        thread.join(max(deadline - time.monotonic(), 0))
        if thread.is_alive():
            _hanging[key] = thread
            log.error("A %s alarm of %s got no answer in time", thread.name, context["dag"].dag_id)


def _send(channel: alarms.AnyChannel, alarm: Alarm, context: Context) -> None:
    try:
        _notifier(channel)(cast("Context", {**context, "alarm": alarm}))
    except Exception as error:
        log.error("A %s alarm of %s was not sent: %s: %s", channel.type, alarm.dag_id, type(error).__name__, error)
    else:
        log.info("Sent a %s alarm: %s", channel.type, alarm.title)


def _notifier(channel: alarms.AnyChannel) -> BaseNotifier:
    if not isinstance(channel, alarms.OwnNotifier):
        return _NOTIFIERS[channel.type](**channel.model_dump(exclude={"type", "on"}))
    kind = pkgutil.resolve_name(channel.notifier)
    if not (isinstance(kind, type) and issubclass(kind, BaseNotifier)):
        raise base.NotSent(f"{channel.notifier} is not a subclass of airflow.sdk.BaseNotifier")
    return kind(**channel.model_dump()["args"])  # A copy, since Airflow renders templates in place.
