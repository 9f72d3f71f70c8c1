"""Routes of the editor.

A workflow file is code, and may use any job in the folder, so all of them take the right to edit every DAG.
Where Airflow has teams, a file in a team's folder takes that right in that team.
"""

from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from airflow.sdk import conf
from fastapi import APIRouter, Depends, HTTPException, Query

from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.folder import LOADER_FILES, Folder
from powerdag_airflow.core.catalog.index import Kind
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.model import compact, forms
from powerdag_airflow.core.model.fields import MaybeJsonText
from powerdag_airflow.core.rules import initial_context
from powerdag_airflow.internals import bundles, dag_processor
from powerdag_airflow.plugin import bodies, drafts, form_schemas, storage, trial
from powerdag_airflow.plugin.access import EDIT, EVERY_DAG, Visitor, VisitorDep
from powerdag_airflow.plugin.library import Found, Item, library_of

NAMED_USERS = 4


def _require_editor(visitor: VisitorDep) -> None:
    visitor.require(EDIT, EVERY_DAG)


router = APIRouter(prefix="/editor", dependencies=[Depends(_require_editor)])


class Trial(bodies.Fields):
    text: str
    context: Any = None
    upstream: Annotated[dict[str, Any] | None, MaybeJsonText] = None


@router.get("/setup")
def get_setup() -> dict[str, Any]:
    return {"maySave": _saving_is_on(), "forms": form_schemas.forms()}


@router.get("/folder")
def get_folder(
    visitor: VisitorDep, kind: Kind | None = None, search: str = "", limit: Annotated[int | None, Query(ge=0)] = None
) -> dict[str, Any]:
    def listed(wanted: Kind) -> list[dict[str, Any]]:
        found = library_of(_root(), _ignore_syntax()).search(wanted, search) if kind in (None, wanted) else ()
        return [_described(each, visitor) for each in islice((f for f in found if _may_see(f.item, visitor)), limit)]

    return {"workflows": listed("workflow"), "jobs": listed("job"), "maySave": _saving_is_on()}


@router.get("/job")
def get_job(path: str, visitor: VisitorDep, id: str = "") -> dict[str, Any]:
    for raw in _stored(path, visitor).source.jobs:
        if str(id_of(raw)) == id:
            return {"text": compact(raw)}
    raise NotFound(f"{path} has no job with id {id}")


@router.get("/file")
def open_file(path: str, visitor: VisitorDep) -> dict[str, Any]:
    draft = _stored(path, visitor)
    return {**draft.opened(), "version": storage.version_of(draft.source.data)}


@router.put("/file")
def save_file(
    path: str, visitor: VisitorDep, body: bodies.Body, version: str | None = None, was: str | None = None
) -> dict[str, Any]:
    """`was` is its name until now, for a move."""
    if not _saving_is_on():
        raise HTTPException(403, "saving is off; an administrator turns it on with [powerdag] allow_saving = True")
    draft = _draft(path, body, was)
    place, old = draft.source.path, storage.locate(_root(), was or path)
    visitor.require_folder(place)
    visitor.require_folder(old)
    storage.require_version(old, version)
    if old != place:
        storage.require_version(place, None)
    replaced = set() if version is None else _draft(was or path, forms.read_bytes(old)).dag_ids
    visitor.require_all(EDIT, draft.dag_ids | replaced)
    if faults := draft.new_faults():
        raise BadInput("\n".join(["not saved, because of these faults:", *faults[:20]]))
    if old == place:
        storage.write(_root(), place, body, version)
    else:
        storage.move(_root(), old, place, body, version)
    visitor.audit("save", file=path, version=storage.version_of(body), **({} if old == place else {"was": was}))
    _ask_for_parsing(place)
    return {"version": storage.version_of(body), "ignored": not _is_loaded(place)}


@router.post("/import")
def import_file(path: str, body: bodies.Body) -> dict[str, Any]:
    return _draft(path, body).opened()


@router.post("/check")
def check(
    path: str, visitor: VisitorDep, body: bodies.Body, position: int = 0, was: str | None = None
) -> dict[str, Any]:
    draft = _draft(path, body, was)
    problems, schedule = draft.problems(position), draft.schedule(position, datetime.now(timezone.utc))
    if schedule and schedule["startsPaused"] is None:
        schedule["startsPaused"] = conf.getboolean("core", "dags_are_paused_at_creation")
    return {
        "dagId": draft.entries[position].dag_id,
        "problems": problems,
        "schedule": schedule,
        "borrowed": {item.key: _brief(item) for item in draft.borrowed(position) if _may_see(item, visitor)},
        "usedElsewhere": draft.surroundings.users,
    }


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


def _is_loaded(place: Path) -> bool:
    return place.is_file() and Folder(_root(), {}, _ignore_syntax()).includes(place)


def _draft(path: str, data: bytes, was: str | None = None) -> drafts.Draft:
    old = storage.locate(_root(), was) if was else None
    return drafts.Draft(_root(), storage.locate(_root(), path), data, _ignore_syntax(), old)


def _stored(path: str, visitor: Visitor) -> drafts.Draft:
    place = storage.locate(_root(), path)
    visitor.require_folder(place)
    if not _is_loaded(place):
        raise NotFound(f"there is no {path} in the dags folder, as Airflow's API server sees it")
    draft = _draft(path, forms.read_bytes(place))
    visitor.require_all(EDIT, draft.dag_ids)
    return draft


def _may_see(item: Item, visitor: Visitor) -> bool:
    return visitor.may_edit_at(item.path) and all(visitor.may(EDIT, dag_id) for dag_id in item.dags_of_file)


def _brief(item: Item) -> dict[str, Any]:
    brief = {"id": item.id, "name": item.name, "file": item.path.relative_to(_root()).as_posix()}
    return brief | {"dagId" if item.kind == "workflow" else "runs": item.detail}


def _described(found: Found, visitor: Visitor) -> dict[str, Any]:
    named = [_brief(user) for user in found.users[:NAMED_USERS] if _may_see(user, visitor)]
    return _brief(found.item) | {"unique": found.unique, "uses": len(found.users), "usedBy": named}


def _ask_for_parsing(place: Path) -> None:
    """So that a saved change shows in seconds. Airflow passes over whichever of these it does not parse itself."""
    loaders = (folder / name for folder in place.parents for name in LOADER_FILES)
    files = [file.parent.resolve() / file.name for file in (place, *filter(Path.is_file, loaders))]
    for bundle in bundles.holding(place):
        top = Path(bundle.path).resolve()
        inside = {file.relative_to(top).as_posix() for file in files if file.is_relative_to(top)}
        dag_processor.ask_to_parse(bundle.name, inside)
