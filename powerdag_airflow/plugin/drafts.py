"""A workflow file as it stands in the editor, checked as if it were in the dags folder."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from powerdag_airflow.core.catalog import Catalog, Fault
from powerdag_airflow.core.catalog.declared import Findings, declared_workflow
from powerdag_airflow.core.catalog.index import Entry, Kind
from powerdag_airflow.core.catalog.jobs import job_label
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model import NodeType, Workflow, forms, reading
from powerdag_airflow.core.model.settings import workflow_settings
from powerdag_airflow.core.schedules import schedule_of
from powerdag_airflow.plugin import problems
from powerdag_airflow.plugin.library import Item, Surroundings, library_of

Pointer = tuple[str | int, ...]

FIRE_TIMES = 5


class Draft:
    """Raises BadInput unless `data` is a file of ours. `moved_from` is the file that it will take the place of."""

    def __init__(
        self, root: Path, path: Path, data: bytes, ignore_syntax: str | None = None, moved_from: Path | None = None
    ) -> None:
        self._root, self._ignore_syntax = root, ignore_syntax
        self._overlay: dict[Path, bytes | None] = ({moved_from: None} if moved_from else {}) | {path: data}
        self.source = forms.read(path, data)
        self.entries = [Entry(self.source, raw) for raw in self.source.workflows]

    @property
    def dag_ids(self) -> set[str]:
        return {entry.dag_id for entry in self.entries}

    def opened(self) -> dict[str, Any]:
        """The text, and where each workflow stands in it, so that the editor changes the rest not at all."""
        if not self.entries:
            raise BadInput("this file holds jobs, and no workflow")
        if self.source.duplicate_key:
            raise BadInput(self.source.duplicate_key)
        document, text = self.source.document, reading.decode(self.source.data)
        if self.source.console_export:  # It has no graph to edit, so it opens as the workflow that it stands for.
            document = self.entries[0].raw
            text = json.dumps(document | {"jobs": self.source.jobs}, ensure_ascii=False)
        places = {id(raw): pointer for pointer, raw in _objects(document)}
        items = ((places[id(entry.raw)], Item.of("workflow", entry)) for entry in self.entries)
        workflows = [{"pointer": at, "id": item.id, "name": item.name, "dagId": item.detail} for at, item in items]
        return {"text": text, "workflows": workflows}

    def problems(self, position: int) -> list[dict[str, Any]]:
        """What `powerdag check` says of the file, pinned to the nodes and edges of one of its workflows."""
        entry, checked = self._entry(position), self._catalog.check([self.source.path])
        levels = dict.fromkeys(checked.faults, "fault")
        levels |= {each: "fault" if problems.is_refused(each.message) else "warning" for each in checked.warnings}
        users = self._nodes_by_job(position)
        labels = [job_label(job) for job in self._catalog.entries("job")]
        found: list[dict[str, Any]] = []
        for fault, level in levels.items():
            if fault.path != self.source.path or fault.workflow not in (entry.label, None):
                found.append({"level": level, "message": self._relative(str(fault)), "node": None, "edge": None})
                continue
            job, said = problems.split_job(fault.message, labels)
            # What is said of a job belongs to each node that runs it.
            for node in users.get(job, [None]) if fault.node is None else [fault.node]:
                of_job = job is not None and node is not None
                message = self._relative(said if of_job else fault.message)
                edge = fault.edge and [str(end) for end in fault.edge]
                place = {"node": None if node is None else str(node), "edge": edge, "ofJob": of_job}
                found.append({"level": level, "message": message, **place, **problems.parts_of(message, of_job)})
        return list({json.dumps(each): each for each in found}.values())

    def schedule(self, position: int, now: datetime) -> dict[str, Any] | None:
        """When it would fire. None if it has no schedule, or one that cannot be read."""
        with suppress(BadInput, ValueError):
            workflow = self.workflow(position)
            if schedule := schedule_of(workflow):
                paused = workflow_settings(workflow.airflow)[0].get("is_paused_upon_creation")
                return {
                    "enabled": workflow.enabled,
                    "zone": schedule.zone,
                    "times": [time.isoformat() for time in islice(schedule.times_after(now), FIRE_TIMES)],
                    "startsPaused": False if paused is None and workflow.start_on else paused,
                }
        return None

    def borrowed(self, position: int) -> list[Item]:
        """The jobs and workflows of other files that it runs."""
        kinds: tuple[Kind, ...] = ("job", "workflow")
        runs = Item.of("workflow", self._entry(position)).runs
        items = (Item.of(kind, entry) for kind in kinds for entry in self._catalog.entries(kind))
        return [item for item in items if item.key in runs and item.path != self.source.path]

    def new_faults(self) -> list[str]:
        """What saving it would break, in this file or in any that depends on it."""
        after = self._refusals(self._overlay)
        before = set(self._refusals({})) if after else set()
        return [self._relative(str(fault)) for fault in after if fault not in before]

    def workflow(self, position: int) -> Workflow:
        """As far as it can be read, with the folder's defaults."""
        entry = self._entry(position)
        defaults = Catalog(self._root).defaults(self.source.path)
        return declared_workflow(forms.as_workflow(entry.raw), defaults, Findings(entry))

    @cached_property
    def surroundings(self) -> Surroundings:
        return library_of(self._root, self._ignore_syntax).around(self.source.path, self._overlay)

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(self._root, self._overlay, self._ignore_syntax, only=self.surroundings.files)

    def _entry(self, position: int) -> Entry:
        if not 0 <= position < len(self.entries):
            raise NotFound(f"the file has no workflow at position {position}")
        return self.entries[position]

    def _refusals(self, overlay: dict[Path, bytes | None]) -> list[Fault]:
        checked = Catalog(self._root, overlay, self._ignore_syntax).check()
        return checked.faults + [each for each in checked.warnings if problems.is_refused(each.message)]

    def _nodes_by_job(self, position: int) -> dict[str | None, list[int | None]]:
        users: dict[str | None, list[int | None]] = {}
        with suppress(BadInput):
            for node in self.workflow(position).graph.nodes:
                if node.node_type is NodeType.JOB:
                    users.setdefault(str(node.job_id), []).append(node.node_id)
        return users

    def _relative(self, message: str) -> str:
        return message.replace(f"{self._root}/", "").replace(str(self._root), "the dags folder")


def _objects(value: Any, pointer: Pointer = ()) -> Iterator[tuple[Pointer, forms.Raw]]:
    """Each object that could be a workflow: inside envelopes, pages, bundles and lists."""
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _objects(item, (*pointer, position))
    elif isinstance(value, dict):
        yield pointer, value
        for key in ("data", "workflows"):
            yield from _objects(value.get(key), (*pointer, key))
