"""The jobs and workflows in files, which of the server's records each one is, and saving a change to one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from powerdag_airflow.core.catalog import index
from powerdag_airflow.core.catalog.folder import Folder
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import forms, writing
from powerdag_airflow.core.model.fields import as_id
from powerdag_airflow.powerjob import records
from powerdag_airflow.powerjob.client import Client, Entity, Refused
from powerdag_airflow.powerjob.records import Kind


@dataclass(eq=False)
class Entry:
    """One job or workflow. `record` is part of `document`, so a change to it is saved with the file."""

    path: Path
    document: Any
    record: Entity
    is_job: bool
    dag_id: str = ""

    @property
    def link(self) -> Entity:
        """Its "powerjob" field: `connId`, `appId`, `id` (`jobId` for a job's own schedule), and two fingerprints.

        `firesOnServer` is there until the schedule is cut over, and `leavingServer` while that is under way.
        `firesHereFrom` is when a quick beat was handed over.
        """
        link = self.record.get("powerjob")
        return link if isinstance(link, dict) else {}

    @property
    def kind(self) -> Kind:
        return "job" if self.is_job else "schedule" if "jobId" in self.link else "workflow"

    @property
    def id(self) -> int | None:
        """The id by which nodes know it."""
        return as_id(self.record.get("id"))

    @property
    def origin(self) -> tuple[int | None, Kind, int | None]:
        """Its app, kind and id on the server. A saved reply has no link, so its own fields are used."""
        source = self.link or self.record
        return as_id(source.get("appId")), self.kind, as_id(source.get("jobId" if self.kind == "schedule" else "id"))

    def id_on(self, client: Client, conn_id: str) -> int | None:
        """Its id on this server, if it is there."""
        app_id, _, found = self.origin
        return found if app_id == client.app_id and self.link.get("connId", conn_id) == conn_id else None

    def why_stale(self, theirs: Entity) -> str | None:
        """The reason why the file may be older than the server's record, or None."""
        if "server" not in self.link:
            return f"{self} was not imported, so it may differ from the server's"
        if self.link["server"] != records.fingerprint(self.kind, theirs):
            return f"{self} has changed on the server since it was imported"
        return None

    def __str__(self) -> str:
        name = self.record.get("jobName" if self.is_job else "wfName")
        parts = (f"{self.path}:", "job" if self.is_job else "workflow", self.id, name and f"({name})")
        return " ".join(str(part) for part in parts if part)

    def to_bytes(self) -> bytes:
        return (json.dumps(self.document, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")

    def save(self) -> None:
        try:
            writing.replace(self.path, self.to_bytes())
        except OSError as error:
            raise BadInput(f"{self.path} cannot be written: {error.strerror}") from None


class Entries:
    """What the files under a folder hold. Those that cannot be read are left for `powerdag check` to report."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folder = Folder(root, {}, None)
        self._by_path: dict[Path, list[Entry]] = {}

    @cached_property
    def all(self) -> list[Entry]:
        return [entry for source in self._folder.sources() for entry in self.of_file(source.path)]

    def of_file(self, path: Path) -> list[Entry]:
        """Raises BadInput if the file is not ours."""
        if path not in self._by_path:
            source = self._folder.source(path, named=True)
            if isinstance(source, BadInput):
                raise BadInput(f"{path}: {source}")
            self._by_path[path] = list(_entries(source))
        return self._by_path[path]

    @cached_property
    def _by_id(self) -> dict[tuple[Path | None, bool, int | None], list[Entry]]:
        """Of the folder, and of the files that were named before the first look-up."""
        by_id: dict[tuple[Path | None, bool, int | None], list[Entry]] = {}
        for entry in dict.fromkeys([*self.all, *(each for held in self._by_path.values() for each in held)]):
            for scope in (entry.path, None):
                by_id.setdefault((scope, entry.is_job, entry.id), []).append(entry)
        return by_id

    def used_by(self, asker: Entry, is_job: bool, wanted: int) -> Entry:
        """What a node's "jobId" names: in the node's own file, or else in the folder."""
        by_id = self._by_id
        found = by_id.get((asker.path, is_job, wanted)) or by_id.get((None, is_job, wanted), [])
        if len(found) != 1:
            raise BadInput(f"{asker} needs one {'job' if is_job else 'workflow'} {wanted}, and there are {len(found)}")
        return found[0]


def _entries(source: forms.Source) -> Iterator[Entry]:
    if source.console_export:  # It names no record of a server, and nothing could be noted in it.
        return
    for job in source.jobs:
        yield Entry(source.path, source.document, job, True)
    for workflow in source.workflows:
        yield Entry(source.path, source.document, workflow, False, index.Entry(source, workflow).dag_id)


def fetch(client: Client, kind: Kind, server_id: int) -> Entity:
    """The server's record behind an entry of this kind."""
    try:
        if kind == "workflow":
            return records.of_workflow(client.workflow(server_id))
        return records.of_job(client.job(server_id))
    except Refused as error:
        raise Refused(f"{'workflow' if kind == 'workflow' else 'job'} {server_id}: {error}") from None
