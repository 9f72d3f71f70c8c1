"""Hands a stored alarm to its channel's notifier."""

from __future__ import annotations

import pkgutil
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from airflow.sdk import BaseNotifier

from powerdag_airflow.core import alarms
from powerdag_airflow.internals import outbox
from powerdag_airflow.notifications import base
from powerdag_airflow.runs.formats import PendingAlarm

if TYPE_CHECKING:
    from airflow.sdk import Context

_NOTIFIERS = {
    "webhook": "webhook:WebhookNotifier",
    "mail": "mail:MailNotifier",
    "dingtalk": "dingtalk:DingTalkNotifier",
    "wecom": "robots:WeComNotifier",
    "feishu": "robots:FeishuNotifier",
}


def send(pending: PendingAlarm) -> None:
    """Raises whatever the notifier does."""
    alarm, channel = replace(pending.alarm, base_url=base.base_url()), alarms.read(pending.channel)
    context: dict[str, Any] = {"alarm": alarm, "reason": alarm.result}
    arguments = channel.model_dump(exclude={"type", "on"})
    if isinstance(channel, alarms.OwnNotifier):
        kind, arguments = pkgutil.resolve_name(channel.notifier), arguments["args"]
        context |= outbox.callback_context(alarm.dag_id, alarm.run_id, alarm.workflow_name)
    else:
        kind = pkgutil.resolve_name(f"{__package__}.{_NOTIFIERS[channel.type]}")
    if not (isinstance(kind, type) and issubclass(kind, BaseNotifier)):
        raise base.NotSent(f"{kind.__name__} is not a subclass of airflow.sdk.BaseNotifier")
    outbox.expose_team_connections(alarm.dag_id, [each for name, each in arguments.items() if name.endswith("conn_id")])
    kind(**arguments)(cast("Context", context))
