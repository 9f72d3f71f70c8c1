"""A run's timeline: for each node, when it ran, and when it waited and for what."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from powerdag_airflow.core import work
from powerdag_airflow.core.report import Attempt, NodeReport, Report, Status
from powerdag_airflow.core.rules import blocks
from powerdag_airflow.runs.outline import Outline

Kind = Literal["running", "queue", "pool", "delay", "person", "inside", "idle"]
"""All but the first are waits; docs/ui.md says for what."""

LIVE = (Status.WAITING, Status.RUNNING)


class Span(NamedTuple):
    kind: Kind
    start: float
    end: float
    attempt: int
    """From 1. A wait between attempts belongs to the one after it."""


def timeline(report: Report, outline: Outline, now: float) -> dict[str, Any]:
    """Times are seconds from the run's start. The lanes are in the order in which they begin."""
    if report.status not in LIVE:  # One that was just stopped has no end yet.
        now = report.end or max((node.end or 0 for node in report.nodes.values()), default=0)
    found = sorted(lanes(report, outline, now).items(), key=lambda lane: lane[1][0].start)
    zero = min(filter(None, [report.start, *(spans[0].start for _, spans in found)]), default=now)
    end = max([now, zero, *(spans[-1].end for _, spans in found)])

    def lane(node_id: int, spans: list[Span]) -> dict[str, Any]:
        under_way = report.status in LIVE and report.nodes[node_id].status in LIVE and spans[-1].end == now
        return {
            "id": str(node_id),
            "now": spans[-1].kind if under_way else None,
            "ranSeconds": sum(span.end - span.start for span in spans if span.kind == "running"),
            "waitedSeconds": sum(span.end - span.start for span in spans if span.kind != "running"),
            "spans": [
                span._replace(start=round(span.start - zero, 6), end=round(span.end - zero, 6))._asdict()
                for span in spans
            ],
        }

    return {
        "seconds": end - zero,
        "workedSeconds": work.worked(report, now),
        "idleSeconds": work.length(_idle(report, now)),
        "lanes": [lane(*each) for each in found],
    }


def _idle(report: Report, now: float) -> Iterator[work.Period]:
    """From the last thing that happened before each retry in place, to that retry."""
    ends = [work.bounds(attempt, now)[1] for node in report.nodes.values() for attempt in work.attempts_of(node)]
    for restart in report.restarts:
        if restart <= now and (before := [end for end in ends if end <= restart]):
            yield max(before), restart


def lanes(report: Report, outline: Outline, now: float) -> dict[int, list[Span]]:
    """Of the nodes that have started, or only wait to. What is under way lasts until `now`."""
    graph, due = outline.graph, _due(report, outline)
    ends: dict[int, list[float]] = {}
    found = {}
    for node_id in graph.order:
        node = report.nodes.get(node_id) or NodeReport()
        releases = [end for parent in graph.parents[node_id] for end in ends[parent]]
        # A node that did not run hands on what it waited for.
        ends[node_id] = [work.bounds(each, now)[1] for each in work.attempts_of(node)] or sorted(releases)[-1:]
        lane = _Lane(node, report, releases, "pool" if outline.nodes[node_id].get("pool") else "queue", now)
        if spans := list(lane.spans(is_due=node_id in due)):
            found[node_id] = spans
    return found


def _due(report: Report, outline: Outline) -> set[int]:
    """The nodes that have yet to start, and no longer wait for another."""
    graph = outline.graph
    statuses = {node_id: (report.nodes.get(node_id) or NodeReport()).status for node_id in graph.nodes}
    failed = {node_id for node_id, node in graph.nodes.items() if blocks(node, statuses[node_id])}
    halted = failed and not outline.data.get("continueOnFailure") and not report.for_each
    due: set[int] = set()
    ended: set[int] = set()
    for node_id in graph.order if report.status is Status.RUNNING else ():
        parents = graph.parents[node_id]
        released = ended.issuperset(parents) and (
            node_id in graph.handlers or not (halted or failed.intersection(parents))
        )
        if statuses[node_id] not in LIVE or (released and not graph.nodes[node_id].enable):
            ended.add(node_id)
        elif released and statuses[node_id] is Status.WAITING:
            due.add(node_id)
    return due


class _Lane(NamedTuple):
    node: NodeReport
    run: Report
    releases: list[float]
    """When its predecessors' attempts ended."""
    queue: Kind
    now: float

    def spans(self, *, is_due: bool) -> Iterator[Span]:
        node, previous, number = self.node, None, 0
        for number, attempt in enumerate(work.attempts_of(node), 1):
            # A retry in place or a clear gives the node a new start.
            yield from self._before(number, attempt.start or 0, previous, reopened=attempt.start == node.start)
            yield from self._within(number, attempt)
            previous = attempt
        if is_due:
            yield from self._before(number + 1, self.now, previous, reopened=True)
        elif previous and previous.status is Status.FAILED and node.status in (Status.RUNNING, Status.STOPPED):
            yield from self._before(number + 1, node.end or self.now, previous, reopened=False)

    def _before(self, number: int, until: float, previous: Attempt | None, *, reopened: bool) -> Iterator[Span]:
        last_end = work.bounds(previous, self.now)[1] if previous else None
        released = (end for end in self.releases if end <= until)
        since = max(filter(None, [self.run.start, last_end, *released]), default=until)
        restart = max((each for each in self.run.restarts if since < each <= until), default=None)
        if restart:
            if previous:
                yield Span("idle", since, restart, number)
            kind, since = self.queue, restart
        elif previous and since == last_end:
            kind = "delay" if previous.status is Status.FAILED and not reopened else "idle"
        else:
            kind = self.queue
        if since < until:
            yield Span(kind, since, until, number)

    def _within(self, number: int, attempt: Attempt) -> Iterator[Span]:
        reached, last = work.bounds(attempt, self.now)
        pause: Kind = "person" if attempt.asked else "inside"
        periods = work.during(self.node, attempt, self.now)
        for start, end in periods:
            if reached < start:
                yield Span(pause, reached, start, number)
            yield Span("running", start, end, number)
            reached = end
        if reached < last or not periods:
            yield Span(pause, reached, last, number)
