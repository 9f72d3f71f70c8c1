"""Ends the processes that a job has started."""

import os
import signal
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def started_by(thread: threading.Thread) -> set[int]:
    """The ids of the processes that a thread started. Only Linux can tell."""
    with suppress(OSError):
        return set(map(int, Path(f"/proc/self/task/{thread.native_id}/children").read_text().split()))
    return set()


def with_descendants(pids: Iterable[int]) -> set[int]:
    """Ask before anything ends: a process whose parent is gone can no longer be found."""
    import psutil

    found = set(pids)
    for pid in found.copy():
        with suppress(psutil.Error):
            found.update(each.pid for each in psutil.Process(pid).children(recursive=True))
    return found


def kill(pids: Iterable[int]) -> None:
    """With their descendants."""
    for pid in with_descendants(pids):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def all_children() -> set[int]:
    return with_descendants([os.getpid()]) - {os.getpid()}


def kill_children() -> None:
    """For a process that runs nothing but jobs."""
    kill(all_children())
