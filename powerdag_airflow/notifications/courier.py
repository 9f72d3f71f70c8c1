"""Delivers the alarms that runs owe. The DAG processor starts a courier, which is a process, for each batch.

So no channel that hangs, and no notifier of a user's, can hold the DAG processor up. Run as a module, this is it.
"""

from __future__ import annotations

import logging
import pkgutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from airflow.sdk import BaseNotifier

from powerdag_airflow.core import alarms
from powerdag_airflow.internals import outbox
from powerdag_airflow.notifications import base
from powerdag_airflow.runs.formats import PendingAlarm

if TYPE_CHECKING:
    from airflow.sdk import Context

log = logging.getLogger("powerdag.alarms")

LOOK_SECONDS = 1
MOST_COURIERS = 4
WAIT_SECONDS = 60.0
"""For a batch. A channel that takes longer may have got its alarm, so it is not tried again."""
TRY_FOR_SECONDS = 3600
LEAST_PAUSE, MOST_PAUSE = 5, 120

_NOTIFIERS = {
    "webhook": "webhook:WebhookNotifier",
    "mail": "mail:MailNotifier",
    "dingtalk": "dingtalk:DingTalkNotifier",
    "wecom": "robots:WeComNotifier",
    "feishu": "robots:FeishuNotifier",
}


def send_couriers() -> None:
    """A thread's work in the DAG processor."""
    couriers: list[subprocess.Popen[bytes]] = []
    while True:
        time.sleep(LOOK_SECONDS)
        couriers = [each for each in couriers if each.poll() is None]
        try:
            for bundle, row_ids in outbox.take_due().items() if len(couriers) < MOST_COURIERS else ():
                command = [sys.executable, "-m", __name__, bundle, *map(str, row_ids)]
                couriers.append(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        except Exception as error:
            log.warning("Cannot look for alarms to send: %s", error)


def deliver(row_ids: list[int]) -> None:
    """All at once, so that no channel waits for another."""
    threads = {row_id: threading.Thread(target=_deliver_one, args=[row_id], daemon=True) for row_id in row_ids}
    deadline = time.monotonic() + WAIT_SECONDS
    for thread in threads.values():
        thread.start()
    for row_id, thread in threads.items():
        thread.join(max(deadline - time.monotonic(), 0))
        if thread.is_alive():
            log.error("An alarm got no answer in time, and is not sent again")
            outbox.settle(row_id, None)


def _deliver_one(row_id: int) -> None:
    if pending := outbox.read(row_id):
        outbox.settle(row_id, attempt(pending, time.time()))


def attempt(pending: PendingAlarm, now: float) -> PendingAlarm | None:
    """Tries once. Returns the alarm if it is to be tried again."""
    alarm, channel = replace(pending.alarm, base_url=base.base_url()), alarms.read(pending.channel)
    try:
        context: dict[str, Any] = {"alarm": alarm, "reason": alarm.result}
        arguments = channel.model_dump(exclude={"type", "on"})
        if isinstance(channel, alarms.OwnNotifier):
            kind, arguments = pkgutil.resolve_name(channel.notifier), arguments["args"]
            context |= outbox.callback_context(alarm.dag_id, alarm.run_id, alarm.workflow_name)
        else:
            kind = pkgutil.resolve_name(f"{__package__}.{_NOTIFIERS[channel.type]}")
        if not (isinstance(kind, type) and issubclass(kind, BaseNotifier)):
            raise base.NotSent(f"{kind.__name__} is not a subclass of airflow.sdk.BaseNotifier")
        outbox.expose_team_connections(
            alarm.dag_id, [each for name, each in arguments.items() if name.endswith("conn_id")]
        )
        kind(**arguments)(cast("Context", context))
    except Exception as error:
        waited = now - (pending.first_try or now)
        again = waited < TRY_FOR_SECONDS and not isinstance(error, base.MaybeSent)
        then = "it will be tried again" if again else "it is given up"
        log.error(
            "A %s alarm of %s was not sent, and %s: %s: %s",
            channel.type,
            alarm.dag_id,
            then,
            type(error).__name__,
            error,
        )
        pause = min(max(waited / 2, LEAST_PAUSE), MOST_PAUSE)
        return pending.model_copy(update={"next_try": now + pause}) if again else None
    log.info("Sent a %s alarm: %s", channel.type, alarm.title)
    return None


if __name__ == "__main__":
    outbox.read_connections_from_the_database()
    with suppress(Exception):  # Only a notifier that lies in the bundle needs this.
        sys.path.append(outbox.bundle_path(sys.argv[1]))
    deliver([int(row_id) for row_id in sys.argv[2:]])
