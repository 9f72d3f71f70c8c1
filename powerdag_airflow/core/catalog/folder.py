"""The JSON files under a folder, read once and only when needed."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from powerdag_airflow.core.catalog.faults import unknown_keys
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Defaults, forms, reading
from powerdag_airflow.core.validation import explain

DEFAULTS_FILE = "powerdag.json"
LOADER_FILES = LOADER_FILE, FAULTS_FILE = ("powerdag_loader.py", "powerdag_faults.py")

Ignores = Callable[[str], bool | None]
"""Whether one .airflowignore names a path, takes it back with "!", or (None) says nothing of it."""


class Folder:
    def __init__(self, root: Path, overlay: Mapping[Path, bytes | None], ignore_syntax: str | None) -> None:
        self.root = root
        self.overlay = overlay
        """Stands in for files on disk. None stands for a file that is gone."""
        self._ignore_syntax = ignore_syntax or os.environ.get("AIRFLOW__CORE__DAG_IGNORE_FILE_SYNTAX", "glob")
        self._sources: dict[Path, forms.Source | BadInput] = {}
        self._defaults: dict[Path, Defaults] = {}

    @cached_property
    def paths(self) -> list[Path]:
        found = [Path(path) for path in self._walk(str(self.root), (), set())]
        if not self.overlay:
            return found
        return [path for path in dict.fromkeys([*found, *self.overlay]) if self.overlay.get(path, b"") is not None]

    def includes(self, path: Path) -> bool:
        """Whether a search would find a file at this path, told without one."""
        if not path.is_relative_to(self.root):
            return False
        ignores: tuple[Ignores, ...] = ()
        place = str(self.root)
        for name in path.relative_to(self.root).parts:
            if os.path.isfile(os.path.join(place, ".airflowignore")):
                ignores = (self._ignores(place), *ignores)
            place = os.path.join(place, name)
            if _passed_over(name, place + "/" if os.path.isdir(place) else place, ignores):
                return False
        return True

    def source(self, path: Path, *, named: bool = False) -> forms.Source | BadInput:
        known = self._sources.get(path)
        if known is None or (named and isinstance(known, forms.NotOurs)):
            try:
                known = forms.read(path, self.overlay.get(path), named=named)
            except BadInput as error:
                known = error
            self._sources[path] = known
        return known

    def sources(self) -> Iterator[forms.Source]:
        return (source for source in map(self.source, self.paths) if isinstance(source, forms.Source))

    def broken(self) -> list[Path]:
        return [path for path in self.paths if type(self.source(path)) is BadInput]

    def defaults(self, folder: Path) -> Defaults:
        """Those of every powerdag.json from the top down to `folder`. Raises BadInput if one is broken."""
        if folder not in self._defaults:
            above = Path(os.path.abspath(folder)).parent
            found = Defaults.model_construct() if above == folder else self.defaults(above)
            path = folder / DEFAULTS_FILE
            if path in self.overlay or (os.path.isfile(path) and self._trusted(folder)):
                own = self._read_defaults(path)
                changes = {name: getattr(own, name) for name in own.model_fields_set}
                for name in changes.keys() & {"airflow", "pools", "params"}:
                    changes[name] = (getattr(found, name) or {}) | changes[name]
                found = found.model_copy(update=changes)
            self._defaults[folder] = found
        return self._defaults[folder]

    def _trusted(self, folder: Path) -> bool:
        """Above the root, a place that is open to all is passed over."""
        inside = Path(os.path.abspath(folder)).is_relative_to(os.path.abspath(self.root))
        return inside or not is_open_to_all(folder)

    def _read_defaults(self, path: Path) -> Defaults:
        try:
            data = self.overlay.get(path) or forms.read_bytes(path)
            document = reading.parse(data)
            if duplicate := forms.Source(path, data, document).duplicate_key:
                raise BadInput(duplicate)
            if not isinstance(document, dict) or document.keys() - {"defaults", "jobs", "workflows", "$schema"}:
                raise BadInput('settings go under "defaults", as in {"defaults": {"timezone": "Asia/Shanghai"}}')
            given = document.get("defaults") or {}
            defaults = Defaults.model_validate(given)
            if unknown := next(unknown_keys(Defaults, given), None):
                known = ", ".join(str(field.alias) for field in Defaults.model_fields.values())
                raise BadInput(f'"{unknown}" cannot be a default; "defaults" may hold {known}')
            return defaults
        except ValidationError as error:
            raise BadInput(f"{path}: {'; '.join(explain(error, 'defaults'))}") from None
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None

    def _walk(self, folder: str, ignores: tuple[Ignores, ...], visited: set[str]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in visited or not os.access(folder, os.R_OK | os.X_OK):
            return
        visited.add(real)
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
        if any(entry.name == ".airflowignore" for entry in entries):
            ignores = (self._ignores(folder), *ignores)
        for entry in entries:
            if _passed_over(entry.name, entry.path + "/" if entry.is_dir() else entry.path, ignores):
                continue
            if entry.is_dir():
                yield from self._walk(entry.path, ignores, visited)
            elif entry.name.lower().endswith(".json") and entry.is_file():
                yield entry.path

    def _ignores(self, folder: str) -> Ignores:
        text = reading.decode(forms.read_bytes(Path(folder, ".airflowignore")), "replace")
        lines = [line for raw in text.splitlines() if (line := re.sub(r"\s*#.*", "", raw).strip())]
        if self._ignore_syntax == "regexp":
            patterns = [pattern for line in lines if (pattern := _compiled(line))]
            return lambda path: any(each.search(os.path.relpath(path, self.root)) for each in patterns) or None

        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec.from_lines(lines)
        return lambda path: spec.check_file(path[len(folder) :].lstrip("/")).include


def is_open_to_all(folder: Path) -> bool:
    """Anyone can leave a file in a place like /tmp, so nothing is taken from one that the user has not named."""
    return bool(folder.stat().st_mode & stat.S_IWOTH)


def _passed_over(name: str, path: str, ignores: tuple[Ignores, ...]) -> bool:
    # Hidden names are editors' drafts, virtual environments and a mounted ConfigMap's second copy.
    if name.startswith(".") or name in ("node_modules", "__pycache__", "__MACOSX"):
        return True
    return bool(ignores) and next((verdict for rule in ignores if (verdict := rule(path)) is not None), False)


def _compiled(pattern: str) -> re.Pattern[str] | None:
    """Airflow passes over a line that is not a regular expression."""
    try:
        return re.compile(pattern)
    except re.error:
        return None
