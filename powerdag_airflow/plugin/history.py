"""Figures about many runs of one workflow."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import Any

from powerdag_airflow.core import timeline
from powerdag_airflow.core.report import NodeReport, Report, Status

_ENDED = (Status.SUCCEED, Status.FAILED, Status.STOPPED)
_BOTTLENECKS = 8


def summary(run: Report) -> dict[str, Any]:
    data = replace(run, nodes={}).to_json()
    return {key: data.get(key) for key in ("runId", "status", "expectedStart", "start", "end")}


def figures(runs: list[Report], edges_of: Callable[[Report], Iterable[tuple[int, int]]]) -> dict[str, Any]:
    """Rates and times are of the runs that have ended. A run's bottleneck is its critical path's longest node."""
    ended = [run for run in runs if run.status in _ENDED]
    seconds = sorted(run.end - run.start for run in ended if run.start is not None and run.end is not None)
    counts = Counter(run.status for run in runs)

    longest: defaultdict[int, list[NodeReport]] = defaultdict(list)
    for run in ended:
        if path := timeline.analyse(edges_of(run), run).critical_path:
            _, node_id = max((_took(run.nodes[each]), each) for each in path)
            longest[node_id].append(run.nodes[node_id])
    ranked = sorted(longest.items(), key=lambda item: -len(item[1]))[:_BOTTLENECKS]

    return {
        "counts": {status.value: count for status, count in counts.items()},
        "successRate": counts[Status.SUCCEED] / len(ended) if ended else None,
        "meanSeconds": fmean(seconds) if seconds else None,
        "p95Seconds": seconds[math.ceil(len(seconds) * 95 / 100) - 1] if seconds else None,
        "bottlenecks": [
            {"id": str(node_id), "name": nodes[0].name, "runs": len(nodes), "meanSeconds": fmean(map(_took, nodes))}
            for node_id, nodes in ranked
        ],
    }


def _took(node: NodeReport) -> float:
    """With its waiting, since a full pool holds a run up as much as slow work does."""
    began = node.start if node.ready is None else node.ready
    return 0.0 if began is None or node.end is None else node.end - began
