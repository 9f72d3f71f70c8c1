"""Keeps the report of a graph that runs inside one task, so that another attempt resumes after what finished."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from powerdag_airflow.core.engine import Event
from powerdag_airflow.core.report import Report, to_json

if TYPE_CHECKING:
    from powerdag_airflow.runs.sdk import Store

WHOLE_KEY, RECENT_KEY = "powerdag_report", "powerdag_recent"
RECENT_CHARS = 32_000


class Journal:
    """A listener that writes each node as it ends, before its successors start.

    To write the whole report each time would be quadratic, so it keeps a whole report and the changes since.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.report: Report | None = None
        """The live report. Set it before the first event."""
        self._recent: list[str] = []
        self._size = 0
        self._number = 0
        self._written = False

    def read(self) -> Report | None:
        text = self._store.get(WHOLE_KEY)
        if text is None:
            return None
        self._number, report = json.loads(text)
        number, *changes = json.loads(self._store.get(RECENT_KEY) or "[0]")
        for path, node in changes if number == self._number else ():
            level = report
            for node_id in path[:-1]:
                level = level["nodes"][str(node_id)]["child"]
            earlier = level["nodes"].get(str(path[-1]), {})
            level["nodes"][str(path[-1])] = {"child": earlier.get("child")} | node
            if node["status"] != "RUNNING" or "child" not in node:
                level["context"].update(node.get("appended", {}))
        return Report.from_json(report)

    def __call__(self, event: Event) -> None:
        kind, path, node = event
        if kind == "progress" or (kind == "started" and not node.child):
            return
        self._recent.append(json.dumps([path, to_json(node)]))
        self._size += len(self._recent[-1])
        if kind == "started" or not node.tries:  # Nothing has been done that could be done twice.
            return
        if self._size > RECENT_CHARS or not self._written:
            self.write_whole()
        else:
            self._store.set(RECENT_KEY, f"[{self._number},{','.join(self._recent)}]")

    def write_whole(self) -> None:
        assert self.report
        self._store.set(WHOLE_KEY, json.dumps([self._number + 1, self.report.to_json()]))
        self._number, self._recent, self._size, self._written = self._number + 1, [], 0, True

    def forget(self) -> None:
        self._store.delete(WHOLE_KEY)
