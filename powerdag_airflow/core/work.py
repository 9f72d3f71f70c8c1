"""When a run was at work, as against waiting. A node with a child or items works only while one of their nodes does."""

from collections.abc import Iterable, Iterator

from powerdag_airflow.core.report import Attempt, NodeReport, Report, Status

Period = tuple[float, float]


def worked(report: Report, now: float) -> float:
    """For how many seconds at least one node was in its last attempt, and not waiting for a person."""
    return length(period for node in report.nodes.values() for period in _of_last_attempt(node, now))


def worked_by(node: NodeReport, now: float) -> float:
    return length(_of_last_attempt(node, now))


def _of_last_attempt(node: NodeReport, now: float) -> Iterator[Period]:
    if node.child and node.child.nodes:
        for inner in node.child.nodes.values():
            yield from _of_last_attempt(inner, now)
    elif (attempts := attempts_of(node)) and not attempts[-1].withdrawn:
        yield from _own(attempts[-1], now)


def of_all_attempts(node: NodeReport, now: float) -> list[Period]:
    return [period for attempt in attempts_of(node) for period in during(node, attempt, now)]


def during(node: NodeReport, attempt: Attempt, now: float) -> list[Period]:
    """The work within one attempt, in order."""
    first, last = bounds(attempt, now)
    # An earlier attempt may have had another child.
    if not (node.child and node.child.nodes) or last < (node.child.start or first):
        return _own(attempt, now)
    inner = (period for each in node.child.nodes.values() for period in of_all_attempts(each, now))
    return merged((max(start, first), min(end, last)) for start, end in inner if start <= last and end >= first)


def _own(attempt: Attempt, now: float) -> list[Period]:
    start, end = bounds(attempt, now)
    if attempt.asked is None:
        return [(start, end)]
    return [(start, attempt.asked), *([(attempt.answered, end)] if attempt.answered else [])]


def attempts_of(node: NodeReport) -> list[Attempt]:
    """Those that have a start. An ordinary task that is running has no record yet, so one stands for it."""
    attempts = [attempt for attempt in node.attempts if attempt.start is not None]
    return attempts or ([] if node.start is None else [Attempt(node.start, status=node.status, end=node.end)])


def bounds(attempt: Attempt, now: float) -> Period:
    """One that was lost has no known end, and takes no time."""
    start = attempt.start or 0
    return start, max(start, attempt.end or (now if attempt.status is Status.RUNNING else start))


def merged(periods: Iterable[Period]) -> list[Period]:
    """In order, with those that overlap made one."""
    found: list[Period] = []
    for start, end in sorted(periods):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((start, end))
    return found


def length(periods: Iterable[Period]) -> float:
    return sum(end - start for start, end in merged(periods))
