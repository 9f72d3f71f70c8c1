"""A run as text: each node on a time axis, with the critical path marked."""

import time
import unicodedata
from collections.abc import Iterable, Iterator

from powerdag_airflow.cli.output import plain
from powerdag_airflow.core import masking, work
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.timeline import analyse

AXIS, NAME, MAX_ROWS = 24, 30, 200


def render(report: Report, edges: Iterable[tuple[int, int]]) -> str:
    critical = analyse(edges, report).critical_path
    start = report.start or time.time()
    span = max((report.end or time.time()) - start, 1e-9)
    rows = list(_rows(report, set(critical), 0))
    hidden = len(rows) - MAX_ROWS
    if hidden > 0:
        rows = [row for row in rows if row[2].status in (Status.FAILED, Status.STOPPED, Status.RUNNING)][:MAX_ROWS]
    lines = [_line(label, on_path, node, start, span) for label, on_path, node in rows]
    if hidden > 0:
        lines.append("Only nodes that are running, failed or stopped are listed; --json has them all.")
    if critical:
        names = [report.nodes[node_id].name for node_id in critical]
        lines.append(
            "Critical path (*): " + " -> ".join(names if len(names) < 20 else [*names[:9], "...", *names[-9:]])
        )
    if report.context:
        lines.append(f"Context: {_fit(compact(masking.mask_entries(report.context, report.secrets)), 400)}")
    result = "" if report.result is None else f": {_fit(compact(report.result), 1000)}"
    lines.append(f"{report.status} {'in' if report.end else 'for'} {span:.2f} s{result}")
    return plain("\n".join(lines))


def _rows(report: Report, critical: set[int], depth: int) -> Iterator[tuple[str, bool, NodeReport]]:
    for node_id, node in sorted(report.nodes.items(), key=lambda item: item[1].start or item[1].ready or float("inf")):
        yield f"{'  ' * depth}{node_id} {node.name}", node_id in critical, node
        if node.child:
            yield from _rows(node.child, set(), depth + 1)


def _line(label: str, on_path: bool, node: NodeReport, start: float, span: float) -> str:
    periods = work.of_all_attempts(node, start + span)
    bar, took = "", f"{work.length(periods):.2f} s" if periods else ""
    for period in periods:
        first, last = (min(max(int((moment - start) / span * AXIS), 0), AXIS - 1) for moment in period)
        bar = bar.ljust(first).ljust(last + 1, "#" if on_path else "=")
    label = _fit(label, NAME)
    note = node.message if node.result is None else compact(node.result)
    row = f"{'*' if on_path else ' '} {label}{' ' * (NAME - _width(label))} {node.status:<8} |{bar:<{AXIS}}| {took:>8}"
    return f"{row}  {_fit(note, 60)}".rstrip()


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _fit(text: str, width: int) -> str:
    text = text[: width + 1].replace("\n", " ")
    if _width(text) <= width:
        return text
    while _width(text) > width - 3:
        text = text[:-1]
    return f"{text}..."
