"""Imports job modules from workflow folders.

A folder that is not on `sys.path` becomes a package of its own, so that two folders may each have a `jobs.py`.
The `import` statements in its modules look in that folder first, as those of a script would.
"""

import builtins
import hashlib
import os
import sys
from collections.abc import Sequence
from functools import cache, partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader, all_suffixes
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

Folders = tuple[Path, ...]

_PACKAGE = f"{__package__}.folder_"
# The folders behind each package. In the environment, so that a process that a job spawns can unpickle its functions.
_ENV_PREFIX = "POWERDAG_FOLDER_"


class Located(NamedTuple):
    """Where a module lies: its file, unless it is a namespace package, and the folders of its submodules."""

    file: str | None
    inside: Sequence[str]


def look_in(places: Sequence[str], name: str) -> Located | None:
    """Find a module directly in one of `places`, by Python's rules, without importing anything."""
    paths = [os.path.join(place, name) for place in places]
    for path in paths:
        for stem, inside in ((os.path.join(path, "__init__"), [path]), (path, [])):
            for suffix in all_suffixes():
                if os.path.isfile(stem + suffix):
                    return Located(stem + suffix, inside)
    portions = [path for path in paths if os.path.isdir(path)]
    return Located(None, portions) if portions else None


def locate(name: str, folders: Folders) -> tuple[Located | None, Folders]:
    """A top-level module, and the folders from its own onwards; no folders if a plain import finds it."""
    installed = _installed(name)
    found = [(look_in([str(folder)], name), folders[index:]) for index, folder in enumerate(folders)]
    for located, rest in found:
        if located and located.file:
            same = installed and installed.file and os.path.realpath(installed.file) == os.path.realpath(located.file)
            return located, () if same else rest
    # A bare directory may hold mere data, so a real module of that name wins.
    portions = [path for located, _ in found if located for path in located.inside]
    if installed and (installed.file or not installed.inside or set(portions) <= set(installed.inside)):
        return installed, ()
    return (Located(None, portions), folders) if portions else (None, ())


def import_name(module: str, folders: Folders) -> str:
    """The name under which to import `module` for a workflow in `folders`."""
    _, rest = locate(module.partition(".")[0], folders)
    if not rest:
        return module
    joined = "\n".join(os.path.abspath(folder) for folder in rest)
    digest = hashlib.sha256(os.fsencode(joined)).hexdigest()[:10]
    os.environ[_ENV_PREFIX + digest] = joined
    return f"{_PACKAGE}{digest}.{module}"


def _installed(name: str) -> Located | None:
    try:
        spec = find_spec(name)
    except ValueError:  # Already imported, but made at run time.
        return Located(None, ())
    if spec is None:
        return None
    return Located(spec.origin if spec.has_location else None, list(spec.submodule_search_locations or ()))


def _folders_of(name: str) -> Folders:
    digest = name.removeprefix(_PACKAGE).partition(".")[0]
    return tuple(Path(line) for line in os.environ.get(_ENV_PREFIX + digest, "").split("\n") if line)


@cache
def _prefix(top: str, folders: Folders) -> str:
    return "" if top in sys.stdlib_module_names else import_name(top, folders).removesuffix(top)


def _import(
    folders: Folders, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    top = name.partition(".")[0]
    prefix = "" if level else _prefix(top, folders)
    module = builtins.__import__(prefix + name, globals, locals, fromlist, level)
    return sys.modules[prefix + top] if prefix and not fromlist else module


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": partial(_import, _folders_of(self.name))}
        super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(_PACKAGE) or not (folders := _folders_of(name)):
            return None
        if "." not in name.removeprefix(_PACKAGE):
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(folder) for folder in folders]
            return package
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _Finder())
