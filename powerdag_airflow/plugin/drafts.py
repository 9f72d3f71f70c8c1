"""A workflow file as it stands in the editor, checked as if it were in the dags folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from powerdag_airflow.core.catalog import Catalog, Fault
from powerdag_airflow.core.catalog.declared import Findings, declared_workflow
from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.index import Entry
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model import Workflow, compact, forms, reading

Pointer = tuple[str | int, ...]


class Draft:
    """Raises BadInput unless `data` is a file of ours."""

    def __init__(self, root: Path, path: Path, data: bytes, ignore_syntax: str | None = None) -> None:
        self._root, self._ignore_syntax = root, ignore_syntax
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
        places = {id(raw): pointer for pointer, raw in _objects(self.source.document)}
        workflows = [{"pointer": places[id(entry.raw)], **_brief(entry, "wfName")} for entry in self.entries]
        return {"text": reading.decode(self.source.data), "workflows": workflows}

    def check(self, position: int) -> dict[str, Any]:
        """What `powerdag check` says of the file, pinned to the nodes and edges of one of its workflows."""
        entry = self._entry(position)
        checked = self._catalog(draft=True).check([self.source.path])
        found = [(fault, "fault") for fault in checked.faults] + [(fault, "warning") for fault in checked.warnings]
        # A job's fault is listed for the file, and again for each node that uses the job.
        pinned = {fault.message for fault, _ in found if fault.node is not None}
        found = [(fault, level) for fault, level in found if fault.node is not None or fault.message not in pinned]
        return {"dagId": entry.dag_id, "problems": [self._problem(*each, entry) for each in found]}

    def new_faults(self) -> list[str]:
        """What saving it would break, in this file or in any that depends on it."""
        after = self._catalog(draft=True).check().faults
        before = set(self._catalog(draft=False).check().faults) if after else set()
        return [self._relative(str(fault)) for fault in after if fault not in before]

    def workflow(self, position: int) -> Workflow:
        """As far as it can be read, with the folder's defaults."""
        entry = self._entry(position)
        defaults = self._catalog(draft=False).defaults(self.source.path)
        return declared_workflow(forms.as_workflow(entry.raw), defaults, Findings(entry))

    def _entry(self, position: int) -> Entry:
        if not 0 <= position < len(self.entries):
            raise NotFound(f"the file has no workflow at position {position}")
        return self.entries[position]

    def _catalog(self, *, draft: bool) -> Catalog:
        return Catalog(self._root, {self.source.path: self.source.data} if draft else {}, self._ignore_syntax)

    def _problem(self, fault: Fault, level: str, entry: Entry) -> dict[str, Any]:
        own = fault.path == self.source.path and fault.workflow in (entry.label, None)
        return {
            "level": level,
            "message": self._relative(fault.message if own else str(fault)),
            "node": str(fault.node) if own and fault.node is not None else None,
            "edge": [str(end) for end in fault.edge] if own and fault.edge else None,
        }

    def _relative(self, message: str) -> str:
        return message.replace(f"{self._root}/", "").replace(str(self._root), "the dags folder")


def contents(root: Path, ignore_syntax: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """Every workflow and job that a node could run, without parameters."""
    catalog = Catalog(root, ignore_syntax=ignore_syntax)

    def listed(entry: Entry, name: str) -> dict[str, Any]:
        return {"file": entry.source.path.relative_to(root).as_posix(), **_brief(entry, name)}

    return {
        "workflows": [listed(entry, "wfName") for entry in catalog.entries("workflow")],
        "jobs": [listed(entry, "jobName") for entry in catalog.entries("job")],
    }


def _brief(entry: Entry, name: str) -> dict[str, Any]:
    number = id_of(entry.raw)
    brief = {"id": None if number is None else str(number), "name": compact(entry.raw.get(name) or "")}
    return {**brief, "dagId": entry.dag_id} if name == "wfName" else brief


def _objects(value: Any, pointer: Pointer = ()) -> Iterator[tuple[Pointer, forms.Raw]]:
    """Each object that could be a workflow: inside envelopes, pages, bundles and lists."""
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _objects(item, (*pointer, position))
    elif isinstance(value, dict):
        yield pointer, value
        for key in ("data", "workflows"):
            yield from _objects(value.get(key), (*pointer, key))
