"""Live progress in a terminal."""

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from typing_extensions import Self

from powerdag_airflow.cli.output import plain
from powerdag_airflow.core.engine import Event
from powerdag_airflow.core.rules import Plan

MAX_ROWS = 20


class Live:
    """A listener that shows a bar for the run, and one for each running node."""

    def __init__(self, plan: Plan) -> None:
        name, note = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[note]}", markup=False)
        self._progress = Progress(SpinnerColumn(), name, BarColumn(), TimeElapsedColumn(), note, transient=True)
        self._run = self._progress.add_task(plain(plan.workflow.wf_name or plan.dag_id), total=len(plan.steps), note="")
        self._rows: dict[tuple[int, ...], TaskID] = {}

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def __call__(self, event: Event) -> None:
        kind, path, node = event
        if kind == "ended":
            self._progress.advance(self._run, len(path) == 1)
            if path in self._rows:
                self._progress.remove_task(self._rows.pop(path))
            return
        if path not in self._rows and len(self._rows) < MAX_ROWS:
            self._rows[path] = self._progress.add_task("  " * len(path) + plain(node.name), total=None, note="")
        if path in self._rows:
            note = f"will retry: {node.result}" if kind == "retrying" else node.message
            total = None if node.progress is None else 1
            self._progress.update(self._rows[path], total=total, completed=node.progress, note=plain(note[:80]))
