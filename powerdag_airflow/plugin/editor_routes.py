"""Routes of the editor.

A workflow file is code, and may use any job in the folder, so all of them take the right to edit every DAG.
"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from airflow.configuration import conf
from airflow.models import DagModel
from airflow.models.dagbag import DagPriorityParsingRequest
from airflow.utils.session import create_session
from fastapi import APIRouter, Depends, HTTPException
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from powerdag_airflow import control
from powerdag_airflow.core.catalog.folder import Folder
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model import forms
from powerdag_airflow.core.model.fields import MaybeJsonText
from powerdag_airflow.core.rules import initial_context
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
    shown = {kind: [each for each in listed if each["file"] not in closed] for kind, listed in contents.items()}
    return {**shown, "maySave": _saving_is_on()}


@router.get("/file")
def open_file(path: str, visitor: VisitorDep) -> dict[str, Any]:
    place = storage.locate(_root(), path)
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
    storage.require_version(place, version)
    replaced = set() if version is None else _draft(path, forms.read_bytes(place)).dag_ids
    visitor.require_all(EDIT, draft.dag_ids | replaced)
    if faults := draft.new_faults():
        raise BadInput("\n".join(["not saved, because of these faults:", *faults[:20]]))
    storage.write(_root(), place, body, version)
    visitor.audit("save", file=path, version=storage.version_of(body))
    _ask_for_parsing()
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
    return Path(conf.get("core", "dags_folder")).expanduser()


def _ignore_syntax() -> str:
    return conf.get("core", "dag_ignore_file_syntax")


def _loaded_files() -> list[Path]:
    return Folder(_root(), {}, _ignore_syntax()).paths


def _draft(path: str, data: bytes) -> drafts.Draft:
    return drafts.Draft(_root(), storage.locate(_root(), path), data, _ignore_syntax())


def _ask_for_parsing() -> None:
    """As Airflow's own "Reparse" button does, so that a saved change shows in seconds."""
    ours = set(control.dag_ids())
    with create_session(scoped=False) as session:
        rows = session.execute(select(DagModel.dag_id, DagModel.bundle_name, DagModel.relative_fileloc))
        loaders = {(bundle, file) for dag_id, bundle, file in rows if dag_id in ours and file}
    for bundle, file in loaders:
        with suppress(IntegrityError), create_session(scoped=False) as session:  # It is asked for already.
            session.add(DagPriorityParsingRequest(bundle_name=bundle, relative_fileloc=file))
