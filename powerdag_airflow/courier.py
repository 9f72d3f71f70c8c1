"""Delivers what runs owe: their alarms, and the stops of their remote jobs.

The DAG processor starts a courier, which is a process, for each batch. So no server that hangs, and no notifier of a
user's, can hold the DAG processor up. Run as a module, this is the courier.
"""

import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress

from powerdag_airflow.core.processors.remote import remote_for
from powerdag_airflow.internals import outbox
from powerdag_airflow.notifications import base, sending
from powerdag_airflow.runs.formats import Errand, PendingAlarm, PendingStop

log = logging.getLogger("powerdag.courier")

LOOK_SECONDS = 1
MOST_COURIERS = 4
WAIT_SECONDS = 60.0
"""For a batch."""
TRY_FOR_SECONDS = 3600
LEAST_PAUSE, MOST_PAUSE = 5, 120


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
            log.warning("Cannot look for alarms and stops to deliver: %s", error)


def deliver(row_ids: list[int]) -> None:
    """All at once, so that none waits for another."""
    threads = {row_id: threading.Thread(target=_deliver_one, args=[row_id], daemon=True) for row_id in row_ids}
    deadline = time.monotonic() + WAIT_SECONDS
    for thread in threads.values():
        thread.start()
    for row_id, thread in threads.items():
        thread.join(max(deadline - time.monotonic(), 0))
        if thread.is_alive() and (errand := outbox.read(row_id)):
            outbox.settle(row_id, _after_failure(errand, base.MaybeSent("no answer came in time"), time.time()))


def _deliver_one(row_id: int) -> None:
    if errand := outbox.read(row_id):
        outbox.settle(row_id, attempt(errand, time.time()))


def attempt(errand: Errand, now: float) -> Errand | None:
    """Tries once. Returns the errand if it is to be tried again."""
    try:
        if isinstance(errand, PendingAlarm):
            sending.send(errand)
        else:
            outbox.expose_team_connections(errand.dag_id, [errand.handle["connId"]])
            remote_for(errand.place).stop(errand.handle)
    except Exception as error:
        return _after_failure(errand, error, now)
    log.info("Delivered %s", errand)
    return None


def _after_failure(errand: Errand, error: Exception, now: float) -> Errand | None:
    waited = now - (errand.first_try or now)
    harmless_twice = isinstance(errand, PendingStop)
    again = waited < TRY_FOR_SECONDS and (harmless_twice or not isinstance(error, base.MaybeSent))
    then = "it will be tried again" if again else "it is given up"
    log.error("Could not deliver %s, and %s: %s: %s", errand, then, type(error).__name__, error)
    pause = min(max(waited / 2, LEAST_PAUSE), MOST_PAUSE)
    return errand.model_copy(update={"next_try": now + pause}) if again else None


if __name__ == "__main__":
    outbox.read_connections_from_the_database()
    with suppress(Exception):  # Only a notifier that lies in the bundle needs this.
        sys.path.append(outbox.bundle_path(sys.argv[1]))
    deliver([int(row_id) for row_id in sys.argv[2:]])
