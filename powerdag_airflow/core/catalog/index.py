"""Finds a job or workflow by its id: in the asking file first, then in the rest of the folder."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.folder import Folder
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Switch, compact, standalone
from powerdag_airflow.core.model.fields import as_code, as_id
from powerdag_airflow.core.model.forms import Raw, Source, as_workflow, own_jobs

Kind = Literal["job", "workflow"]


@dataclass(eq=False)
class Entry:
    """A job or workflow as its file has it."""

    source: Source
    raw: Raw

    @property
    def deleted(self) -> bool:
        return as_code(Switch, self.raw.get("status")) is Switch.DELETED

    @property
    def dag_id(self) -> str:
        if self.raw.get("dagId"):
            return compact(self.raw["dagId"]).strip()
        stem = dag_stem(self.source.path.stem)
        return f"{stem}_{id_of(self.raw)}" if self.source.bundle else stem

    @property
    def claims(self) -> list[str]:
        """What no other workflow may have."""
        app, workflow = as_id(self.raw.get("appId")), id_of(self.raw)
        in_app = [] if app is None or workflow is None else [f"workflow {workflow} of app {app}"]
        return [dag_id_claim(self.dag_id), *in_app]

    @property
    def label(self) -> str | None:
        """What tells a workflow from the others in its file."""
        if not self.source.bundle:
            return None
        return compact(next((self.raw[key] for key in ("id", "dagId", "wfName") if self.raw.get(key)), "?"))


ById = dict[int | None, list[Entry]]


def dag_id_claim(dag_id: str) -> str:
    return f'the dag_id "{dag_id}"'


def dag_stem(stem: str) -> str:
    """Airflow allows letters of any script, digits, dashes, single dots and underscores."""
    return re.sub(r"[^\w.-]|\.(?=\.)", "_", stem)


class Index:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._entries: dict[tuple[Source, Kind], list[Entry]] = {}
        self._levels: dict[tuple[object, Kind], ById] = {}

    def entries(self, source: Source, kind: Kind) -> list[Entry]:
        if (source, kind) not in self._entries:
            raws = source.jobs if kind == "job" else map(as_workflow, source.workflows)
            self._entries[source, kind] = [Entry(source, raw) for raw in raws]
        return self._entries[source, kind]

    def everywhere(self, kind: Kind) -> list[Entry]:
        return [entry for source in self._folder.sources() for entry in self.entries(source, kind)]

    def find(self, kind: Kind, wanted: int, asker: Entry) -> Entry:
        """Raises BadInput unless exactly one candidate stands at the nearest level that has any."""
        found = self._level(asker.source, kind).get(wanted, [])
        if len(found) > 1 and kind == "job":
            # Workflows of one bundle may each carry a job with this id.
            own = own_jobs(asker.raw)
            found = [entry for entry in found if any(entry.raw is raw for raw in own)] or found
        found = found or self._level(None, kind).get(wanted, [])
        if not found:
            raise BadInput(f"there is no {kind} with id {wanted} in this file or in {self._searched}")
        live = [entry for entry in found if not entry.deleted]
        if not live:
            raise BadInput(f'{kind} {wanted} is deleted ("status": 99 in {found[0].source.path})')
        if len(live) > 1:
            first, second = (entry.source.path for entry in live[:2])
            where = f"in {first}" if first == second else f"in {first} and in {second}"
            raise BadInput(f"{kind} {wanted} is defined twice, {where}; keep one")
        return live[0]

    @cached_property
    def _searched(self) -> str:
        broken = ", ".join(str(path) for path in self._folder.broken()[:3])
        hint = f" ({broken} cannot be read)" if broken else ""
        if self._level(None, "job").keys() & {None, standalone.EXPORTED_ID}:
            hint += ' (a job there has no "id": give it the id that its nodes use)'
        return f"the other files of {self._folder.root}{hint}"

    def _level(self, source: Source | None, kind: Kind) -> ById:
        if (source, kind) not in self._levels:
            self._levels[source, kind] = _by_id(self.entries(source, kind) if source else self.everywhere(kind))
        return self._levels[source, kind]


def _by_id(entries: Iterable[Entry]) -> ById:
    found: ById = {}
    for entry in entries:
        found.setdefault(id_of(entry.raw), []).append(entry)
    return found
