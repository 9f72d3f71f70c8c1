"""Every change that is made to a node's record. `order` is the run's order at that moment."""

from typing import Any

from powerdag_airflow.core.report import Attempt, NodeReport, Status
from powerdag_airflow.core.rules.progress import MARKED

# Looking a member up on its enum is slow, and the engine comes here for every node.
_RUNNING = Status.RUNNING


def begin(node: NodeReport, now: float, order: int, seen: int) -> None:
    node.attempts += (Attempt(now, order, seen),)
    node.status = _RUNNING
    node.tries += 1
    if node.start is None:
        node.start = now


def ask(node: NodeReport, now: float) -> None:
    """Its attempt waits for a person. Several questions in one attempt count as one wait."""
    attempt = node.attempts[-1]
    attempt.asked, attempt.answered = attempt.asked or now, None


def go_on(node: NodeReport, now: float) -> None:
    """Its attempt is back on a worker."""
    attempt = node.attempts[-1]
    attempt.answered = attempt.asked and (attempt.answered or now)


def fail_attempt(node: NodeReport, failure: str, appended: dict[str, str] | None, now: float, order: int) -> None:
    """Another attempt follows, so the node stays running."""
    finish(node, Status.FAILED, failure, now, order, appended)
    node.status, node.end = _RUNNING, None


def finish(
    node: NodeReport, status: Status, result: Any, now: float | None, order: int, appended: dict[str, str] | None = None
) -> None:
    """Ends the node, and with it the attempt that is under way."""
    node.status, node.result, node.end, node.order = status, result, now, order
    if node.attempts and (attempt := node.attempts[-1]).status is _RUNNING:
        attempt.status, attempt.end, attempt.order, attempt.appended = status, now, order, appended
        if result is not None and status is not Status.SUCCEED:
            attempt.failure = result


def mark(node: NodeReport) -> None:
    """As a success. What it appended stands."""
    node.status, node.result, node.unmasked, node.message = Status.SUCCEED, MARKED, None, ""
    node.definition = ""  # It does not run, so no edit of it matters.


def reopen(node: NodeReport) -> None:
    """For a retry in place: the node keeps what it has appended, and its child goes on where it was."""
    if node.attempts and node.attempts[-1].status is _RUNNING:
        finish(node, Status.STOPPED, None, None, node.order)
    node.status, node.result, node.unmasked, node.message = Status.WAITING, None, None, ""
    node.ready = node.start = node.end = node.progress = None


def start_over(node: NodeReport, order: int) -> None:
    """The node is to run as if it never had, so its appends are taken back and its child is dropped."""
    reopen(node)
    node.child, node.order = None, order
    for attempt in node.attempts:
        attempt.withdrawn = attempt.withdrawn or order


def skipped_itself(node: NodeReport) -> bool:
    """Whether its own job cancelled it, as against a decision above it."""
    return node.status is Status.CANCELED and bool(node.attempts) and node.attempts[-1].status is Status.CANCELED
