"""Passwords in the context and in results, in process: jobs get them, and reports neither show nor store them."""

import json

import pytest

from powerdag_airflow import BadInput, Report, load, run
from tests.builders import bundle, graph, job, nested, runs

SECRETS = ("t0ken-9", "given-one", "in-params")


@pytest.fixture
def failed(folder, tmp_path):
    """The path of a workflow, and the saved report of a run of it that failed at its last job."""
    login = job(1, password="in-params", result="in-params", append={"token": "t0ken-9"})
    last = job(3, journal=tmp_path / "seen", fail=1, error="t0ken-9 was refused")
    parent = graph([login, nested(2, 2), last], [(1, 2), (1, 3), (2, 3)])
    path = folder.write("w.json", bundle(parent, graph([job(1, copy={"copy": "token"}, echo="dbPassword")])))
    report = run(load(path, 1), {"dbPassword": "given-one", "day": "monday"})
    assert report.context["token"] == "t0ken-9"
    return path, json.loads(json.dumps(report.to_json()))


def test_a_saved_report_hides_them_and_resumes_with_them(failed, tmp_path):
    path, saved = failed
    assert saved["context"] == {"dbPassword": "***", "day": "monday", "token": "***", "copy": "***"}
    resumed = run(load(path, 1), resume=Report.from_json(saved))
    first, second = runs(tmp_path / "seen")
    assert (first["context"], first["upstream"]) == (second["context"], second["upstream"])
    assert (second["context"]["copy"], second["upstream"]["node_1"], second["upstream"]["node_2"]) == (
        "t0ken-9",
        "in-params",
        "given-one",
    )
    assert [secret for secret in SECRETS if secret in json.dumps([saved, resumed.to_json()])] == []


def test_with_another_key_it_opens_and_refuses_to_resume(failed, tmp_path, monkeypatch):
    path, saved = failed
    monkeypatch.setenv("POWERDAG_KEY_FILE", str(tmp_path / "another"))
    report = Report.from_json(saved)
    assert report.to_json() == saved
    with pytest.raises(BadInput, match="encrypted with another key"):
        run(load(path, 1), resume=report)


def test_a_password_that_is_typed_into_the_saved_report_stands(failed, tmp_path):
    path, saved = failed
    saved["context"]["token"] = "renewed"
    run(load(path, 1), resume=Report.from_json(saved))
    assert runs(tmp_path / "seen")[-1]["context"]["token"] == "renewed"


def test_the_command_shows_none_of_them(failed, folder):
    (folder.path / "seen").unlink()
    done = folder.command("run", failed[0], "--init-params", '{"dbPassword": "given-one"}', "--report", "saved.txt")
    assert "*** was refused" in done.stdout
    assert [
        secret for secret in SECRETS if secret in done.stdout + done.stderr + (folder.path / "saved.txt").read_text()
    ] == []
