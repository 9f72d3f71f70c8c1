"""Runs a script's process, and ends everything that it started when the job is stopped or its worker dies."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors.scripts.output import Output

if TYPE_CHECKING:
    import psutil

GRACE_SECONDS = 1.0
_MARK = "POWERDAG_APPEND"


def run(
    ctx: JobContext, command: list[str], folder: Path, environment: dict[str, str], secrets: set[str]
) -> tuple[int, str, str]:
    """The exit status, standard output and standard error. `folder` is removed if this process is killed."""
    if ctx.cancelled:
        raise JobFailed("the script was stopped")
    try:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise JobFailed(f"the script could not be started: {error}") from None
    tree = _ProcessTree(process.pid, environment[_MARK])
    out, err = Output(ctx.log, secrets), Output(ctx.log, secrets)
    with process, _killed_if_we_die(process.pid, folder):
        try:
            ctx.on_cancel(tree.end)
            _read(process, out, err, tree.ended)
            status = process.wait()
        except BaseException:
            tree.end()
            raise
        if ctx.cancelled:
            tree.end()
        tree.release()
    texts = out.finish(), err.finish()
    if ctx.cancelled:
        raise JobFailed("the script was stopped")
    return status, *texts


def _read(process: "subprocess.Popen[bytes]", out: Output, err: Output, ended: threading.Event) -> None:
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, out)
        selector.register(process.stderr, selectors.EVENT_READ, err)
        while selector.get_map() and not ended.is_set():
            for key, _ in selector.select(timeout=0.25):
                if data := os.read(key.fd, 64 * 1024):
                    key.data.add(data)
                else:
                    selector.unregister(key.fileobj)


@contextmanager
def _killed_if_we_die(group: int, folder: Path) -> Iterator[None]:
    """Kill the script if our process dies, so that a retry never runs beside it. A helper shell sees our pipe close."""
    command = ["/bin/sh", "-c", f'read ended || {{ kill -s KILL -- -{group}; rm -rf -- "$0"; }}', str(folder)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        command, env={"PATH": os.defpath}, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.communicate(b"\n")


class _ProcessTree:
    """A script's processes: its session, their descendants, and daemons that inherited its $POWERDAG_APPEND."""

    def __init__(self, leader: int, mark: str) -> None:
        self._leader = leader
        self._mark = mark
        self._lock = threading.Lock()
        self.ended = threading.Event()

    def release(self) -> None:
        """The script has ended by itself: its process id is free for reuse, and its daemons may live on."""
        with self._lock:
            self.ended.set()

    def end(self) -> None:
        with self._lock:
            if self.ended.is_set():
                return
            members = self._signal(set(), signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
            while any(map(_alive, members)) and time.monotonic() < deadline:
                time.sleep(0.01)
            # Again while any is left, since a process may fork between being listed and being killed.
            while (members := self._signal(members, signal.SIGKILL)) and time.monotonic() < deadline + GRACE_SECONDS:
                time.sleep(0.01)
            self.ended.set()

    def _signal(self, known: "set[psutil.Process]", number: signal.Signals) -> "set[psutil.Process]":
        import psutil

        members = set(known)
        children: dict[int, list[psutil.Process]] = {}
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                children.setdefault(process.ppid(), []).append(process)
                if os.getsid(process.pid) == self._leader or process.environ().get(_MARK) == self._mark:
                    members.add(process)
        members = set(filter(_alive, members))
        unseen = list(members)
        while unseen:
            found = children.pop(unseen.pop().pid, [])
            members.update(found)
            unseen += found
        # Parents first, so that a script does not go on to its next command when its child dies.
        for process in sorted(members, key=lambda member: (member.pid != self._leader, member.pid)):
            with suppress(psutil.Error):
                process.send_signal(number)
        return members


def _alive(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
