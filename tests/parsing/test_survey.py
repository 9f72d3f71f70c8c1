"""Which files a change bears on, and when a workflow is known to be gone."""

from contextlib import nullcontext

import pytest
from airflow.models.dag import DagModel, DagTag
from airflow.models.dagbag import DagPriorityParsingRequest
from pendulum import now
from sqlalchemy import select

from powerdag_airflow.core.catalog.survey import Survey
from powerdag_airflow.internals import dag_processor, missing_files
from powerdag_airflow.parsing.watching import Watcher
from tests.airflow_tables import session as session
from tests.builders import JOBS, bundle, graph, job, nested, workflow

OWN = [{"id": 2, "processorInfo": "builtins:print"}]


@pytest.fixture
def survey(folder):
    folder.write("jobs.json", JOBS)
    folder.write("team/child.json", {**graph([job(1)]), "id": 7})
    folder.write("parent.json", graph([nested(1, 7)]))
    folder.write("alone.json", workflow([job(1, {"jobId": 2})], jobs=OWN, pools={"db": 3}))
    folder.write("waiting.json", graph([job(1, {"jobId": 9})]))
    folder.write("two.json", bundle(*[graph([job(1, {"jobId": 2})])] * 2, jobs=OWN))
    survey = Survey(folder.path)
    assert survey.refresh() == survey.refresh() == set()
    return survey


@pytest.mark.parametrize(
    ("name", "content", "affected"),
    [
        ("jobs.json", [{**JOBS[0], "jobName": "new"}], {"jobs", "child", "parent"}),
        ("jobs.json", None, {"child", "parent"}),
        ("jobs.json", "", {"child", "parent"}),
        ("team/powerdag.json", {"defaults": {"timezone": "UTC"}}, {"child", "parent"}),
        ("parent.json", graph([nested(2, 7)]), {"parent"}),
        ("more.json", [{"id": 9, "processorInfo": "builtins:print"}], {"waiting"}),
        ("copy/child.json", graph([job(1)]), {"child", "parent"}),
        ("small.json", {**graph([job(1)]), "pools": {"db": 1}}, {"alone"}),
        ("package.json", {"name": "another tool"}, set()),
    ],
)
def test_a_change_reaches_the_files_that_it_bears_on(folder, survey, name, content, affected):
    (folder.path / name).unlink() if content is None else folder.write(name, content)
    assert {path.stem for path in survey.refresh()} == affected
    assert survey.refresh() == set()


def test_the_dag_processor_is_asked_once_for_each(folder, survey, session):
    folder.write("team/child.json", {**graph([job(2)]), "id": 7})
    Watcher().list_bundle("b", survey)
    dag_processor.ask_to_parse("b", {"parent.json", "new.json"})
    asked = session.scalars(select(DagPriorityParsingRequest.relative_fileloc))
    assert sorted(asked) == ["new.json", "parent.json", "team/child.json"]


@pytest.mark.parametrize("door", ["two.json", "powerdag_loader.py"])
@pytest.mark.parametrize(
    ("content", "missing"),
    [
        (None, True),
        (bundle(graph([job(1)])), True),
        (bundle(graph([job(1)]), graph([job(1)]), status=99), True),
        (bundle(graph([job(1)]), graph([job(1), job(1)])), False),
        ('{"workflows": [{"id": 1, "dag": {"nodes": [{"nodeId": ', False),
        ("", False),
        ("unchanged", False),
    ],
    ids=["deleted", "taken out", "marked deleted", "faulty", "half-written", "emptied", "unparsed"],
)
def test_a_stale_dag_is_known_to_be_missing_only_if_no_file_may_hold_it(
    folder, survey, session, door, content, missing
):
    folder.add_loader()
    row = DagModel(dag_id="two_2", bundle_name="b", fileloc=str(folder.path / door), is_stale=True)
    row.tags, row.last_parsed_time = [DagTag(name="powerdag")], now()
    session.add(row)
    if content is None:
        (folder.path / "two.json").unlink()
    elif content != "unchanged":
        folder.write("two.json", content)
    if door == "two.json":
        Watcher().list_bundle("b", survey)
    else:
        Watcher().look_around()
    assert is_known_missing(session, "two_2") is missing
    row.last_parsed_time = now().add(seconds=1)
    assert not is_known_missing(session, "two_2")


def test_a_dag_of_another_bundle_is_not_this_surveys_to_judge(folder, survey, session):
    row = DagModel(dag_id="d", bundle_name="inner", fileloc=str(folder.path / "inner/d.json"), is_stale=True)
    row.tags, row.last_parsed_time = [DagTag(name="powerdag")], now()
    session.add(row)
    Watcher().list_bundle("outer", survey)
    assert not is_known_missing(session, "d")


def test_a_cut_over_can_read_when_a_dag_was_parsed(session, monkeypatch):
    parsed = now()
    session.add(DagModel(dag_id="d", bundle_name="b", last_parsed_time=parsed, timetable_periodic=True))
    monkeypatch.setattr("airflow.utils.session.create_session", lambda: nullcontext(session))
    assert [dag_processor.last_parse(dag_id) for dag_id in "de"] == [(parsed, True), None]


def is_known_missing(session, dag_id):
    return session.query(DagModel).where(DagModel.dag_id == dag_id, missing_files.KNOWN_MISSING).count() == 1
