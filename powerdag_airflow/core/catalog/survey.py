"""Which files of a folder bear on which, so that one of them can be checked without reading the rest.

A survey keeps a summary of each file, and reads a file again only when it has changed. It only chooses the files
that a Catalog then reads afresh, so a survey that is out of date never supplies old content.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from powerdag_airflow.core.catalog.folder import DEFAULTS_FILE, Folder
from powerdag_airflow.core.catalog.index import dag_id_claim, dag_stem
from powerdag_airflow.core.catalog.summary import BROKEN, Summary, summarise
from powerdag_airflow.core.memory import bulk_allocation

_MOST_RIVALS = 20
"""How many files are read to show one clash. One is enough, unless it turns out not to use what it declares."""

Stamp = tuple[int, ...]


class Survey:
    def __init__(self, root: Path, ignore_syntax: str | None = None) -> None:
        self.root, self._ignore_syntax = root, ignore_syntax
        self.overlay: Mapping[Path, bytes | None] = {}
        """As for a Catalog. A change of it counts as a change of those files."""
        self.summaries: dict[Path, Summary] = {}
        self.complete = False
        """Whether it has been through the whole folder."""
        self._stamps: dict[Path, Stamp] = {}
        self._holders: dict[str, set[Path]] = defaultdict(set)
        self._users: dict[str, set[Path]] = defaultdict(set)
        self._pools: dict[str, dict[int, set[Path]]] = defaultdict(lambda: defaultdict(set))

    @bulk_allocation()
    def refresh(self) -> set[Path]:
        """Catches up with the folder. Returns the files, of those it knew, that a change since last time bears on."""
        folder = self._folder()
        stamps = {path: stamp for path in folder.paths if (stamp := self._stamp(path))}
        known = set(self._stamps)
        changed = {path for path in known | stamps.keys() if stamps.get(path) != self._stamps.get(path)}
        for defaults in [path for path in changed if path.name == DEFAULTS_FILE and self.complete]:
            changed.update(path for path in stamps if path.is_relative_to(defaults.parent))
        affected = self._dependents(changed)
        for path in changed:
            self._record(path, stamps.get(path), folder)
        if self.complete:
            affected |= self._dependents(changed)
        self.complete = True
        return {path for path in affected & known if path in self.summaries and self.summaries[path].ours}

    def to_check(self, path: Path) -> list[Path]:
        """The files that it takes to find every fault of this one: what it runs, and what it may clash with."""
        if not self.complete or self._follow(path, rivals=False)[1]:
            self.refresh()
        found, lacking = self._follow(path, rivals=True)
        # These make for a better message.
        for name in (*(f"deleted {each}" for each in lacking), BROKEN, "job None") if lacking else ():
            found.update(sorted(self._holders.get(name, ()))[:3])
        return sorted(found)

    def to_run(self, path: Path, places: Mapping[str, str]) -> list[Path]:
        """The files that hold what this one runs. It has been checked, so the first holder of each is the only one.

        `places` says where to look first. It may be out of date.
        """
        folder, tried = self._folder(), set[Path]()
        unread = self._likely_first(folder)
        while True:
            found, lacking = self._follow(path, rivals=False)
            guesses = {self.root / places[name] for name in lacking if name in places} - tried
            tried |= guesses
            for guess in filter(folder.includes, guesses):
                self._update(guess, folder)
            if not lacking or not (guesses or any(self._update(each, folder).holds & lacking for each in unread)):
                return sorted(found)

    def places(self) -> dict[str, str]:
        """Where each job and workflow that another file runs was found, for `to_run`."""
        held = ((name, self._holders.get(name)) for name, users in self._users.items() if users)
        return {name: min(holders).relative_to(self.root).as_posix() for name, holders in held if holders}

    def users_of(self, name: str) -> set[Path]:
        """The files that run a job or workflow which they do not hold."""
        return self._users.get(name, set())

    def may_hold(self, dag_id: str, last_seen_in: Path) -> bool:
        """False only if no file has this DAG's workflow, and none that cannot be read could have it."""
        if self._holders.get(dag_id_claim(dag_id)):
            return True
        # A file that is half-written may not even look like one of ours.
        unclear = (path for path, summary in self.summaries.items() if not summary.holds or BROKEN in summary.holds)
        return any(path == last_seen_in or _hints_at(path, dag_id, self.summaries[path]) for path in unclear)

    def _folder(self) -> Folder:
        return Folder(self.root, self.overlay, self._ignore_syntax)

    def _stamp(self, path: Path) -> Stamp | None:
        if path not in self.overlay:
            return _stamp_on_disk(path)
        return None if self.overlay[path] is None else (hash(self.overlay[path]),)

    def _likely_first(self, folder: Folder) -> Iterator[Path]:
        yield from sorted(folder.paths, key=lambda path: path.name != DEFAULTS_FILE and "job" not in path.name.lower())

    def _follow(self, start: Path, *, rivals: bool) -> tuple[set[Path], set[str]]:
        """The files that `start` leads to, each brought up to date, and the names that none of them holds."""
        folder, found, lacking = self._folder(), {start}, set()
        queue, followed = [(start, rivals)], set()
        for path, with_rivals in queue:
            if path in followed:
                continue
            followed.add(path)
            summary = self._update(path, folder)
            for name in summary.needs:
                holders = list(islice(self._holders.get(name, ()), _MOST_RIVALS))
                holders = [each for each in holders if name in self._update(each, folder).holds]
                if not holders:
                    lacking.add(name)
                found.update(holders)
                if name.startswith("workflow"):
                    queue += [(each, with_rivals) for each in holders]
                elif with_rivals:  # A shared job's cap is a pool of its users.
                    queue += [(rival, False) for each in holders for rival in self._smaller_pools(each)]
            if with_rivals:
                for claim in summary.claims:
                    found.update(islice(self._holders[claim], _MOST_RIVALS))
                queue += [(rival, False) for rival in self._smaller_pools(path)]
        return found | followed, lacking

    def _smaller_pools(self, path: Path) -> Iterator[Path]:
        """Files that give one of this file's pools a smaller size, and those that use their jobs."""
        for pool, size in self.summaries.get(path, Summary()).pool_sizes:
            smaller = (each for other, paths in sorted(self._pools[pool].items()) if other < size for each in paths)
            for rival in islice(smaller, _MOST_RIVALS):
                yield rival
                for name in self.summaries[rival].holds:
                    yield from islice(self._users.get(name, ()), _MOST_RIVALS)

    def _dependents(self, paths: Iterable[Path]) -> set[Path]:
        """These files, those that may clash with them, and those that run what any of them holds."""
        found = set(paths)
        summaries = [self.summaries[path] for path in found if path in self.summaries]
        for claim in {claim for summary in summaries for claim in summary.claims}:
            found |= self._holders[claim]
        for pool, size in {each for summary in summaries for each in summary.pool_sizes}:
            found.update(*(paths for other, paths in self._pools[pool].items() if other > size))
        queue, seen = list(found), set[str]()
        for path in queue:
            for name in self.summaries.get(path, Summary()).holds - seen:
                seen.add(name)
                users = self._users.get(name, set()) - found
                found |= users
                queue += users
        return found

    def _update(self, path: Path, folder: Folder) -> Summary:
        if (stamp := self._stamp(path)) != self._stamps.get(path):
            self._record(path, stamp, folder)
        return self.summaries.get(path, Summary())

    def _record(self, path: Path, stamp: Stamp | None, folder: Folder) -> None:
        """A file that is gone has no stamp."""
        self._stamps.pop(path, None)
        for paths in self._listings(self.summaries.pop(path, Summary())):
            paths.discard(path)
        if stamp:
            self._stamps[path], self.summaries[path] = stamp, summarise(path, folder)
            for paths in self._listings(self.summaries[path]):
                paths.add(path)

    def _listings(self, summary: Summary) -> Iterator[set[Path]]:
        yield from (self._holders[name] for name in summary.holds | summary.claims)
        yield from (self._users[name] for name in summary.needs)
        yield from (self._pools[pool][size] for pool, size in summary.pool_sizes)


def _stamp_on_disk(path: Path) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _hints_at(path: Path, dag_id: str, summary: Summary) -> bool:
    stem = dag_stem(path.stem)
    if dag_id == stem or dag_id.startswith(f"{stem}_"):
        return True
    try:
        return BROKEN in summary.holds and f'"{dag_id}"'.encode() in path.read_bytes()
    except OSError:
        return True
