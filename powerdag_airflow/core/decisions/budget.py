"""Time and memory caps for scripts that run inside this process, with no signals and no second thread.

Whatever loops calls `tick`. Whatever can make a value far larger than its inputs calls `check_text` or
`check_items` first. Every large value that was made goes through `account`.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from powerdag_airflow.core.decisions.script import MAX_BYTES, MAX_SECONDS, TOO_BIG, TOO_DEEP, TOO_SLOW
from powerdag_airflow.core.errors import JobFailed

MAX_TEXT = 32_000_000
MAX_ITEMS = 2_000_000
ITEM_BYTES = 64

# Smaller values are not counted: a script runs out of time before they can fill the memory.
_SMALL_BYTES = 256
_SWEEP_BYTES = MAX_BYTES // 8


class _Budget:
    def __init__(self) -> None:
        # Processor time counts, so a busy machine fails no script. The wall clock, which is cheaper to read,
        # says when to look at it.
        self.processor_end = time.thread_time() + MAX_SECONDS
        self.next_look = time.monotonic() + MAX_SECONDS
        self.large: dict[int, tuple[object, int]] = {}
        self.since_sweep = 0

    def sweep(self) -> None:
        """Drop the values that the script no longer refers to, and fail if the rest pass the memory limit."""
        probe = (object(), 0)
        unused = sys.getrefcount(probe[0])
        self.large = {key: held for key, held in self.large.items() if sys.getrefcount(held[0]) > unused}
        self.since_sweep = 0
        if sum(size for _, size in self.large.values()) > MAX_BYTES:
            raise JobFailed(TOO_BIG)


_current: ContextVar[_Budget] = ContextVar("budget")


@contextmanager
def limited() -> Iterator[None]:
    token = _current.set(_Budget())
    try:
        yield
    except RecursionError:
        raise JobFailed(TOO_DEEP) from None
    except MemoryError:
        raise JobFailed(TOO_BIG) from None
    except TimeoutError:
        raise JobFailed(TOO_SLOW) from None
    finally:
        _current.reset(token)


def seconds_left() -> float:
    left = _current.get().processor_end - time.thread_time()
    if left <= 0:
        raise JobFailed(TOO_SLOW)
    return left


def tick() -> None:
    budget = _current.get()
    if time.monotonic() > budget.next_look:
        budget.next_look = time.monotonic() + seconds_left()


def check_text(length: int) -> None:
    if length > MAX_TEXT:
        raise JobFailed(f"the decision's script makes a text of more than {MAX_TEXT:,} characters")


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise JobFailed(f"the decision's script makes a collection of more than {MAX_ITEMS:,} items")


def account(value: object, size: int) -> None:
    if size > _SMALL_BYTES:
        budget = _current.get()
        _, before = budget.large.get(id(value), (None, 0))
        budget.large[id(value)] = (value, size)
        budget.since_sweep += max(size - before, 0)
        if budget.since_sweep > _SWEEP_BYTES:
            budget.sweep()
        tick()
