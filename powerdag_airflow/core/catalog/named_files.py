"""Files that a command or a program names, without saying which folder they belong to."""

import os
from collections.abc import Collection
from pathlib import Path

from powerdag_airflow.core.catalog.catalog import Catalog, Checked
from powerdag_airflow.core.catalog.folder import is_open_to_all
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.rules import Plan


def load(path: Path | str, workflow: str | int | None = None, *, stubbed: Collection[str] = ()) -> Plan:
    """The workflow in a file, with jobs and children from the file's folder. Raises BadInput with every fault.

    If that folder is not enough, they come from the dags folder around it. A bundle needs `workflow`, unless one of its
    workflows calls all of the others.
    """
    path, name = Path(path), None if workflow is None else str(workflow)
    try:
        return Catalog(path.parent, stubbed=stubbed).pick(path, name)
    except BadInput:
        if not (root := _dags_folder_around(path.parent)):
            raise
    return Catalog(root, stubbed=stubbed).pick(_as_from(root, path), name)


def check_files(paths: list[Path]) -> Checked:
    """Of one folder, each as `load` would read it."""
    checked = Catalog(paths[0].parent).check(paths, alone=True)
    if checked.faults and (root := _dags_folder_around(paths[0].parent)):
        return Catalog(root).check([_as_from(root, path) for path in paths], alone=True)
    return checked


def _dags_folder_around(folder: Path) -> Path | None:
    """The nearest above it that is named "dags" or is Airflow's. As it was typed where that can be, for messages."""
    configured = os.path.expanduser(os.environ.get("AIRFLOW__CORE__DAGS_FOLDER", ""))
    own = Path(os.path.abspath(folder))
    for each in (own, *own.parents):
        if each.name == "dags" or (configured and each == Path(os.path.abspath(configured))):
            if each == own or not each.is_dir() or is_open_to_all(each):
                return None
            return each if folder.is_absolute() else Path(os.path.relpath(each))
    return None


def _as_from(root: Path, path: Path) -> Path:
    return root / os.path.relpath(path, root)
