"""What the dags folder holds, kept between requests. A file is read again only when it has changed."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.index import Entry, Kind
from powerdag_airflow.core.catalog.summary import Summary, run_by
from powerdag_airflow.core.catalog.survey import Survey
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.model.forms import Source


@dataclass(frozen=True)
class Item:
    """A job or a workflow, without its parameters."""

    kind: Kind
    path: Path
    id: str | None
    name: str
    detail: str
    """A workflow's dag_id, or the start of what a job runs."""
    runs: frozenset[str]
    dags_of_file: tuple[str, ...]

    @classmethod
    def of(cls, kind: Kind, entry: Entry) -> "Item":
        raw, number, is_job = entry.raw, id_of(entry.raw), kind == "job"
        return cls(
            kind,
            entry.source.path,
            None if number is None else str(number),
            compact(raw.get("jobName" if is_job else "wfName") or ""),
            compact(raw.get("processorInfo") or "")[:200] if is_job else entry.dag_id,
            frozenset(() if is_job else run_by(entry)),
            _dags_of(entry.source),
        )

    @property
    def key(self) -> str:
        return f"{self.kind} {self.id}"


class Found(NamedTuple):
    item: Item
    users: list[Item]
    unique: bool
    """Whether nothing else has its id, so that a node in any file can name it."""


class Surroundings(NamedTuple):
    files: list[Path]
    """Those that it takes to check a file."""
    users: dict[str, int]
    """How many other files run each of its jobs and workflows."""


class Library:
    def __init__(self, root: Path, ignore_syntax: str | None) -> None:
        self.root = root
        self._survey = Survey(root, ignore_syntax)
        self._items: dict[Path, tuple[Summary, list[Item]]] = {}
        self._lock = threading.Lock()

    def around(self, path: Path, overlay: Mapping[Path, bytes | None]) -> Surroundings:
        with self._lock:
            survey = self._survey_with(overlay)
            files = survey.to_check(path)
            holds = survey.summaries.get(path, Summary()).holds
            return Surroundings(files, {name: count for name in holds if (count := len(survey.users_of(name)))})

    def search(self, kind: Kind, words: str = "") -> Iterator[Found]:
        """Those that have each of the words in their name, id, file or detail."""
        items = self._all()
        holders: dict[str, list[Path]] = defaultdict(list)
        users: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            holders[item.key].append(item.path)
        held = {(item.key, item.path) for item in items}
        for item in items:
            for key in item.runs:
                # A node looks in its own file first.
                users[f"{key} {item.path}" if (key, item.path) in held else key].append(item)
        wanted, start = words.casefold().split(), len(str(self.root))
        for item in items:
            text = f"{item.name} {item.id or ''} {str(item.path)[start:]} {item.detail}".casefold()
            if item.kind == kind and all(word in text for word in wanted):
                own = users.get(f"{item.key} {item.path}", [])
                yield Found(item, own + users.get(item.key, []), len(holders[item.key]) == 1)

    def _all(self) -> list[Item]:
        with self._lock:
            known, self._items = self._items, {}
            for path, summary in sorted(self._survey_with({}).summaries.items(), key=lambda each: str(each[0])):
                if summary.ours:
                    same = path in known and known[path][0] is summary
                    self._items[path] = known[path] if same else (summary, self._read(path))
            return [item for _, items in self._items.values() for item in items]

    def _read(self, path: Path) -> list[Item]:
        catalog = Catalog(self.root, only=[path])
        kinds: tuple[Kind, ...] = ("workflow", "job")
        return [Item.of(kind, entry) for kind in kinds for entry in catalog.entries(kind)]

    def _survey_with(self, overlay: Mapping[Path, bytes | None]) -> Survey:
        self._survey.overlay = overlay
        self._survey.refresh()
        return self._survey


@lru_cache(maxsize=1)  # The items of one file are made in a row.
def _dags_of(source: Source) -> tuple[str, ...]:
    return tuple(Entry(source, raw).dag_id for raw in source.workflows)


@lru_cache(maxsize=1)
def library_of(root: Path, ignore_syntax: str | None) -> Library:
    return Library(root, ignore_syntax)
