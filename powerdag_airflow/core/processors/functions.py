"""Python functions as jobs: `module:function`, and Java class names that a package maps to one."""

import difflib
import os
import re
import symtable
import sys
import warnings
from collections.abc import Callable
from functools import cache, lru_cache, reduce
from importlib import import_module
from importlib.util import decode_source
from pathlib import Path
from typing import Any, cast

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.processors.folders import Folders, import_name, locate, look_in

ENTRY_POINTS = "powerdag.processors"

_REFERENCE = re.compile(r"[\w-]+(?:\.[\w-]+)*:\w+(?:\.\w+)*")
_MAKES_NAMES = re.compile(r"import\s*\*|__getattr__|\b(?:globals|locals|vars|exec|setattr)\(|sys\.modules")

_FileVersion = tuple[int, int]
_checked: dict[tuple[str, Folders], tuple[str, _FileVersion | None]] = {}


def is_reference(name: str) -> bool:
    return _REFERENCE.fullmatch(name) is not None


def mapped_from(name: str) -> str | None:
    """The function that an installed package offers for a Java class."""
    targets = sorted(_entry_points().get(name, ()))
    if len(targets) > 1:
        raise BadInput(f'installed packages map "{name}" to both {targets[0]} and {targets[1]}; keep one')
    return targets[0] if targets else None


def check(reference: str, folders: Folders) -> None:
    """Raise BadInput where the module or the function is surely missing."""
    file, version = _checked.get((reference, folders), ("", None))
    if version and version == version_of(file):
        return
    module, _, attribute = reference.partition(":")
    if not (file := file_of(module, folders) or ""):
        return
    version = version_of(file)
    names = _names_in(file, version) if version and file.endswith(".py") else None
    if names is not None and (first := attribute.partition(".")[0]) not in names:
        close = difflib.get_close_matches(first, names, n=1)
        raise BadInput(f'{file} does not define "{first}"' + (f'; did you mean "{close[0]}"?' if close else ""))
    _checked[reference, folders] = file, version


def load(reference: str, folders: Folders) -> Callable[..., Any]:
    """Import the function. What its module raises on import passes through.

    The function is looked up each time, so that a test can patch it.
    """
    module, _, attribute = reference.partition(":")
    imported = import_module(_checked_import_name(reference, folders, module.partition(".")[0] in sys.modules))
    try:
        function = reduce(getattr, attribute.split("."), cast(Any, imported))
    except AttributeError:
        raise JobFailed(f'the module {module} does not define "{attribute}"') from None
    if not callable(function):
        raise JobFailed(f"{reference} is not a function, but of type {type(function).__name__}")
    return cast("Callable[..., Any]", function)


@lru_cache(maxsize=4096)
def _checked_import_name(reference: str, folders: Folders, _imported_by_plain_name: bool) -> str:
    """The last argument is part of the cache's key: once a test has imported the module, jobs must use that copy."""
    check(reference, folders)
    return import_name(reference.partition(":")[0], folders)


@cache
def _entry_points() -> dict[str, set[str]]:
    from importlib.metadata import entry_points

    found: dict[str, set[str]] = {}
    for point in entry_points(group=ENTRY_POINTS):
        found.setdefault(point.name, set()).add(f"{point.module}:{point.attr}")
    return found


def file_of(module: str, folders: Folders) -> str | None:
    """The module's file, or None where only an import could tell."""
    top, *rest = module.split(".")
    located, _ = locate(top, folders)
    for part in rest:
        if located is None:
            break
        if not located.inside and rest == ["py"]:
            raise BadInput(f'write the module as "{top}", without ".py"')
        parent, located = located, look_in(located.inside, part)
        if located is None and (not all(map(os.path.isdir, parent.inside)) or _makes_modules(parent.file)):
            return None
    if located is None:
        places = "".join(f"in {folder}, " for folder in dict.fromkeys(folders))
        raise BadInput(f'there is no module "{module}" {places}{"or " if places else ""}among the installed packages')
    return located.file


def _makes_modules(file: str | None) -> bool:
    return file is not None and re.search(rb"__path__|sys\.modules|sys\.meta_path", Path(file).read_bytes()) is not None


def version_of(file: str) -> _FileVersion | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=1024)
def _names_in(file: str, version: _FileVersion) -> frozenset[str] | None:
    """The names that a module binds, or None if it may make more as it runs."""
    try:
        source = decode_source(Path(file).read_bytes())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            symbols = symtable.symtable(source, file, "exec").get_symbols()
    except SyntaxError as error:
        raise BadInput(f"{file}, line {error.lineno}: {error.msg}") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{file} cannot be read: {error}") from None
    if _MAKES_NAMES.search(source):
        return None
    return frozenset(s.get_name() for s in symbols if s.is_assigned() or s.is_imported() or s.is_declared_global())
