"""Reads and writes workflow files for the editor, inside one folder and without losing anyone's change."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from powerdag_airflow.core.catalog.folder import DEFAULTS_FILE
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import forms, writing

_PART = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*"


class Conflict(BadInput):
    """The file is no longer as the editor last saw it."""


def locate(root: Path, name: str) -> Path:
    """Raises BadInput unless `name` is a workflow file's place inside `root`, also once links are followed."""
    too_long = any(len(part.encode()) > 255 for part in name.split("/")) or len(name) > 1000
    if too_long or not re.fullmatch(rf"(?:{_PART}/)*{_PART}\.(?i:json)", name):
        raise BadInput("the file's name should be like daily.json or sales/daily.json, inside the dags folder")
    path = root / name
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(os.path.realpath(root)):
        raise BadInput(f"{name} is behind a link that leads out of the dags folder")
    if DEFAULTS_FILE in (path.name.lower(), real.name.lower()):
        raise BadInput(f"{DEFAULTS_FILE} holds a folder's defaults; choose another name")
    return path


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def require_version(path: Path, version: str | None) -> None:
    """`version` is None for a file that should not exist yet."""
    if not os.path.lexists(path):
        if version is not None:
            raise Conflict(f"someone has deleted {path.name} since you opened it")
    elif version is None:
        raise Conflict(f"{path.name} exists already; choose another name, or open that file")
    elif version != version_of(forms.read_bytes(path)):
        raise Conflict(f"someone has changed {path.name} since you opened it")


def write(root: Path, path: Path, data: bytes, version: str | None) -> None:
    """Readers see the old file or the new one, never a part. Raises Conflict if it is not at `version`."""
    with _changing(root, path):
        writing.replace(path, data, lambda: require_version(path, version))


def move(root: Path, old: Path, new: Path, data: bytes, version: str | None) -> None:
    """Like `write`, under a new name. At no moment are there two files, which would both be scheduled."""
    if old.is_symlink():
        raise BadInput(f"{old.name} is a link, so the editor cannot rename it")
    with _changing(root, new):
        require_version(old, version)
        require_version(new, None)
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
        try:
            writing.replace(new, data)
        except OSError:
            new.rename(old)
            raise


@contextmanager
def _changing(folder: Path, path: Path) -> Iterator[None]:
    """Keeps out the API server's other threads and processes. Locking the folder itself leaves no file in it."""
    try:
        with ExitStack() as stack:
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise BadInput(f"Airflow's API server cannot write {path.name}: {error.strerror}") from None
