"""Saving from the editor where Airflow has teams, under its own auth manager."""

import json

import pytest
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
from airflow.models.dagbag import DagPriorityParsingRequest
from airflow.models.log import Log
from fastapi import HTTPException
from sqlalchemy import select

from powerdag_airflow.internals import permissions
from powerdag_airflow.plugin import editor_routes, storage
from powerdag_airflow.plugin.access import Visitor
from tests.airflow_tables import session as session
from tests.builders import JOBS, job, workflow
from tests.parsing.test_refusals import LOCAL

FILES = [("new.json", workflow([job(1)])), ("deep/jobs.json", JOBS)]


@pytest.fixture
def member_of_b(folder, configure, session, monkeypatch):
    listed = [
        {"name": f"of_{team}", "classpath": LOCAL, "kwargs": {"path": str(folder.path / team)}, "team_name": team}
        for team in "ab"
    ]
    configure("AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST", listed)
    configure("AIRFLOW__CORE__MULTI_TEAM", "True")
    configure("AIRFLOW__CORE__DAGS_FOLDER", str(folder.path))
    configure("AIRFLOW__POWERDAG__ALLOW_SAVING", "True")
    monkeypatch.setattr(permissions, "get_auth_manager", SimpleAuthManager)
    monkeypatch.setattr(permissions, "team_of", lambda dag_id: None)
    return Visitor(SimpleAuthManagerUser(username="bea", role="user", teams=["b"]))


@pytest.mark.parametrize(("name", "content"), FILES)
@pytest.mark.parametrize("place", ["a", "b/link to a"])
def test_nobody_saves_into_another_teams_folder(folder, member_of_b, place, name, content):
    (folder.path / "a").mkdir()
    (folder.path / "b").mkdir()
    (folder.path / "b/link to a").symlink_to(folder.path / "a")
    with pytest.raises(HTTPException, match="another team's folder"):
        editor_routes.save_file(f"{place}/{name}", member_of_b, json.dumps(content).encode())
    assert list((folder.path / "a").iterdir()) == []


@pytest.mark.parametrize(("name", "content"), FILES)
def test_a_save_in_ones_own_is_logged_and_parsed_at_once(folder, member_of_b, session, name, content):
    folder.write("b/powerdag_loader.py", "")
    editor_routes.save_file(f"b/{name}", member_of_b, json.dumps(content).encode())
    asked = session.scalars(select(DagPriorityParsingRequest))
    assert {(each.bundle_name, each.relative_fileloc) for each in asked} == {
        ("of_b", name),
        ("of_b", "powerdag_loader.py"),
    }
    assert session.execute(select(Log.event, Log.owner)).all() == [("powerdag_save", "bea")]


def test_another_teams_files_are_not_listed(folder, member_of_b):
    folder.write("a/jobs.json", JOBS)
    folder.write("b/jobs.json", JOBS)
    assert [each["file"] for each in editor_routes.get_folder(member_of_b)["jobs"]] == ["b/jobs.json"]


def test_nobody_moves_a_file_out_of_another_teams_folder(folder, member_of_b):
    folder.write("a/jobs.json", JOBS)
    data = (folder.path / "a/jobs.json").read_bytes()
    with pytest.raises(HTTPException, match="another team's folder"):
        editor_routes.save_file("b/jobs.json", member_of_b, data, storage.version_of(data), was="a/jobs.json")
    with pytest.raises(HTTPException, match="another team's folder"):
        editor_routes.get_job("a/jobs.json", member_of_b, "1")
