"""Figures about many runs of one workflow. Every time in them is worked time; see core/work.py."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from powerdag_airflow.core import timeline, work
from powerdag_airflow.core.report import Report, Status

ENDED = (Status.SUCCEED, Status.FAILED, Status.STOPPED)
_BOTTLENECKS = 8


class Bottleneck(NamedTuple):
    seconds: float
    id: int
    name: str


class Measures(NamedTuple):
    """Of a run that has ended. Both are None if no node ran."""

    worked: float | None = None
    bottleneck: Bottleneck | None = None


def measure(run: Report, edges: Iterable[tuple[int, int]]) -> Measures:
    """The bottleneck is the node on the critical path that worked longest."""
    end, path = run.end or 0, timeline.analyse(edges, run).critical_path
    on_path = [Bottleneck(work.worked_by(run.nodes[each], end), each, run.nodes[each].name) for each in path]
    return Measures(work.worked(run, end), max(on_path)) if path else Measures()


def summary(run: Report, measures: Measures) -> dict[str, Any]:
    data = replace(run, nodes={}).to_json()
    about = {key: data.get(key) for key in ("runId", "status", "expectedStart", "start", "end")}
    return about | {"workedSeconds": measures.worked}


def figures(runs: list[tuple[Report, Measures]]) -> dict[str, Any]:
    """Rates and times are of the runs that have ended."""
    counts = Counter(run.status for run, _ in runs)
    ended = [measures for run, measures in runs if run.status in ENDED]
    seconds = sorted(each.worked for each in ended if each.worked is not None)

    longest: defaultdict[int, list[Bottleneck]] = defaultdict(list)
    for node in filter(None, (each.bottleneck for each in ended)):
        longest[node.id].append(node)
    ranked = sorted(longest.items(), key=lambda item: -len(item[1]))[:_BOTTLENECKS]

    return {
        "counts": {status.value: count for status, count in counts.items()},
        "successRate": counts[Status.SUCCEED] / len(ended) if ended else None,
        "meanSeconds": fmean(seconds) if seconds else None,
        "p95Seconds": seconds[math.ceil(len(seconds) * 95 / 100) - 1] if seconds else None,
        "bottlenecks": [
            {
                "id": str(node_id),
                "name": nodes[0].name,
                "runs": len(nodes),
                "meanSeconds": fmean(node.seconds for node in nodes),
            }
            for node_id, nodes in ranked
        ],
    }
