"""Routes of the editor.

A workflow file is code, and may use any job in the folder, so all of them take the right to edit every DAG.
Where Airflow has teams, a file in a team's folder takes that right in that team.
"""

from pathlib import Path
from typing import Annotated, Any

from airflow.sdk import conf
from fastapi import APIRouter, Depends, HTTPException

from powerdag_airflow.core.catalog.folder import LOADER_FILES, Folder
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model import forms
from powerdag_airflow.core.model.fields import MaybeJsonText
from powerdag_airflow.core.rules import initial_context
from powerdag_airflow.internals import bundles, dag_processor
from powerdag_airflow.plugin import bodies, drafts, storage, trial
from powerdag_airflow.plugin.access import EDIT, EVERY_DAG, VisitorDep


def _require_editor(visitor: VisitorDep) -> None:
    visitor.require(EDIT, EVERY_DAG)


router = APIRouter(prefix="/editor", dependencies=[Depends(_require_editor)])


class Trial(bodies.Fields):
    text: str
    context: Any = None
    upstream: Annotated[dict[str, Any] | None, MaybeJsonText] = None


@router.get("/folder")
def get_folder(visitor: VisitorDep) -> dict[str, Any]:
    contents = drafts.contents(_root(), _ignore_syntax())
    closed = {each["file"] for each in contents["workflows"] if not visitor.may(EDIT, each["dagId"])}
    files = {each["file"] for listed in contents.values() for each in listed}
    closed |= {file for file in files if not visitor.may_edit_at(_root() / file)}
    shown = {kind: [each for each in listed if each["file"] not in closed] for kind, listed in contents.items()}
    return {**shown, "maySave": _saving_is_on()}


@router.get("/file")
def open_file(path: str, visitor: VisitorDep) -> dict[str, Any]:
    place = storage.locate(_root(), path)
    visitor.require_folder(place)
    if place not in _loaded_files():
        raise NotFound(f"there is no {path} in the dags folder, as Airflow's API server sees it")
    draft = _draft(path, forms.read_bytes(place))
    visitor.require_all(EDIT, draft.dag_ids)
    return {**draft.opened(), "version": storage.version_of(draft.source.data)}


@router.put("/file")
def save_file(path: str, visitor: VisitorDep, body: bodies.Body, version: str | None = None) -> dict[str, Any]:
    if not _saving_is_on():
        raise HTTPException(403, "saving is off; an administrator turns it on with [powerdag] allow_saving = True")
    draft = _draft(path, body)
    place = draft.source.path
    visitor.require_folder(place)
    storage.require_version(place, version)
    replaced = set() if version is None else _draft(path, forms.read_bytes(place)).dag_ids
    visitor.require_all(EDIT, draft.dag_ids | replaced)
    if faults := draft.new_faults():
        raise BadInput("\n".join(["not saved, because of these faults:", *faults[:20]]))
    storage.write(_root(), place, body, version)
    visitor.audit("save", file=path, version=storage.version_of(body))
    _ask_for_parsing(place)
    return {"version": storage.version_of(body), "ignored": place not in _loaded_files()}


@router.post("/import")
def import_file(path: str, body: bodies.Body) -> dict[str, Any]:
    return _draft(path, body).opened()


@router.post("/check")
def check(path: str, body: bodies.Body, position: int = 0) -> dict[str, Any]:
    return _draft(path, body).check(position)


@router.post("/trial")
def try_decisions(path: str, body: bodies.Body, position: int = 0) -> dict[str, Any]:
    sample = bodies.parse(Trial, body)
    workflow = _draft(path, sample.text.encode()).workflow(position)
    return {"nodes": trial.walk(workflow, initial_context(sample.context), sample.upstream or {})}


def _saving_is_on() -> bool:
    return conf.getboolean("powerdag", "allow_saving", fallback=False)


def _root() -> Path:
    return Path(conf.get_mandatory_value("core", "dags_folder")).expanduser()


def _ignore_syntax() -> str:
    return conf.get_mandatory_value("core", "dag_ignore_file_syntax")


def _loaded_files() -> list[Path]:
    return Folder(_root(), {}, _ignore_syntax()).paths


def _draft(path: str, data: bytes) -> drafts.Draft:
    return drafts.Draft(_root(), storage.locate(_root(), path), data, _ignore_syntax())


def _ask_for_parsing(place: Path) -> None:
    """So that a saved change shows in seconds. Airflow passes over whichever of these it does not parse itself."""
    loaders = (folder / name for folder in place.parents for name in LOADER_FILES)
    files = [file.parent.resolve() / file.name for file in (place, *filter(Path.is_file, loaders))]
    for bundle in bundles.holding(place):
        top = Path(bundle.path).resolve()
        inside = {file.relative_to(top).as_posix() for file in files if file.is_relative_to(top)}
        dag_processor.ask_to_parse(bundle.name, inside)
