"""The importer as Airflow calls it, with no service running."""

import json
from types import SimpleNamespace

import pytest

from tests.builders import JOBS, bundle, graph, job, nested, workflow

pytestmark = pytest.mark.usefixtures("importer")

CYCLE = graph([job(1), job(2)], [(1, 2), (2, 1)])


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def test_each_file_is_a_dag_file_and_other_json_is_left_alone(folder):
    folder.write("jobs.json", JOBS)
    folder.write("team/a.json", graph([job(1)]))
    folder.write("package.json", {"name": "another tool", "nodes": []})
    folder.write("half of theirs.json", '{"name": ')
    bag = folder.parse()
    assert ({name: dag.relative_fileloc for name, dag in bag.dags.items()}, bag.import_errors) == (
        {"a": "team/a.json"},
        {},
    )
    assert sorted(bag.parsed_definitions) == ["jobs.json", "team/a.json"]
    assert folder.parse("package.json").import_errors == {}


@pytest.mark.parametrize(
    ("document", "where", "cause"),
    [
        (workflow([job(1), job(2, {"timeLimit": "soon"})]), '"timeLimit"', "should be a whole number"),
        (workflow([job(1), job(2, {"jobId": 9})]), None, "there is no job with id 9"),
        (workflow([job(1)], airflow={"max_active_tasks": 10**20}), '"max_active_tasks"', "less than or equal"),
        (json.dumps(workflow([job(1)]), indent=1).replace('"jobId": 1', '"jobId": one'), '"jobId"', "not valid JSON"),
        (workflow([job(1, {"timeLimit": float("nan")})]), "NaN", "JSON has no NaN"),
    ],
)
def test_a_broken_file_has_its_own_error_with_its_line(folder, document, where, cause):
    folder.write("good.json", workflow([job(1)], jobs=[{**JOBS[0], "id": 1}]))
    path = folder.write("bad.json", document)
    bag = folder.parse()
    line = line_of(path, where) if where else line_of(path, '"nodeId": 2') - 1
    assert (list(bag.dags), list(bag.import_errors)) == (["good"], ["bad.json"])
    assert bag.import_errors["bad.json"].startswith(f"bad.json:{line}: ")
    assert cause in bag.import_errors["bad.json"]


def test_a_broken_jobs_file_or_defaults_file_has_its_own_error(folder):
    path = folder.write("jobs.json", [*JOBS, {"id": 2, "processorInfo": "builtins:print", "retryDelay": "x"}])
    folder.write("team/powerdag.json", {"defaults": {"timeLimit": 500}})
    errors = folder.parse().import_errors
    assert errors["jobs.json"].startswith(f"jobs.json:{line_of(path, 'retryDelay')}: job 2")
    assert errors["team/powerdag.json"].startswith('team/powerdag.json:3: "timeLimit" cannot be a default')


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_warnings_are_the_dags_own(folder):
    path = folder.write("a.json", workflow([job(1), job(2, {"colour": "red"})], zzz=1))
    [warning] = folder.parse("a.json").dag_warnings
    assert warning.message.splitlines() == [
        f'a.json:{line_of(path, "zzz")}: unknown field "zzz" is ignored',
        f'a.json:{line_of(path, "colour")}: node 2: unknown field "colour" is ignored',
    ]


@pytest.mark.parametrize(
    "document",
    [
        bundle(graph([job(1)]), CYCLE),
        workflow([job(1)], jobs=[*JOBS, {"id": 2, "processorType": "?"}], dagId="mixed_1"),
    ],
)
def test_a_fault_beside_a_good_workflow_is_not_an_error_of_their_file(folder, document):
    folder.write("mixed.json", document)
    for bag in (folder.parse(), folder.parse("mixed.json")):
        assert (list(bag.dags), list(bag.import_errors)) == (["mixed_1"], ["mixed.json/faults"])
        assert "mixed.json/faults" in bag.parsed_definitions


def test_code_is_the_json_with_passwords_hidden(folder):
    script = {"id": 2, "processorType": "SHELL", "processorInfo": "mysql -pt0k3n-abc"}
    path = folder.write("a.json", workflow([job(1, password="hunter2"), job(2, {"jobId": 2})], jobs=[*JOBS, script]))
    code = folder.parse("a.json").dag_source_codes["a"]
    assert code.language == "json"
    assert code.source_code == path.read_text().replace("hunter2", "***").replace("t0k3n-abc", "***")


def test_a_bundles_dag_shows_only_its_own_part(folder):
    jobs = [*JOBS, {"id": 2, "processorInfo": "builtins:print"}]
    document = bundle(graph([job(1)]), graph([job(1, {"jobId": 2})]), jobs=jobs)
    folder.write("b.json", document)
    code = folder.parse("b.json").dag_source_codes["b_2"].source_code
    assert json.loads(code) == {"workflows": document["workflows"][1:], "jobs": jobs[1:]}


@pytest.mark.parametrize(
    ("first", "second", "refused"),
    [
        ({"dagId": "same"}, {"dagId": "same"}, ["a.json", "b.json"]),
        ({"appId": 1, "id": 2}, {"appId": 1, "id": 2}, ["a.json", "b.json"]),
        ({"pools": {"db": 3}}, {"pools": {"db": 2}}, ["a.json"]),
    ],
)
def test_clashes_between_files_are_found(folder, first, second, refused):
    folder.write("jobs.json", [{**JOBS[0], "pool": "db"}])
    for name, fields in (("a.json", first), ("b.json", second)):
        folder.write(name, {**graph([job(1)]), "pools": {"db": 1}, **fields})
    assert [file for name in ("a.json", "b.json") for file in folder.parse(name).import_errors] == refused


@pytest.fixture
def crowd(folder):
    for number in range(20):
        folder.write(f"other{number}.json", {**graph([job(1)]), "id": 100 + number, "pools": {"db": 2}})
    folder.write("shared.json", JOBS)
    folder.write("zchild.json", {**graph([job(1)]), "id": 7})
    folder.write("parent.json", {**graph([nested(1, 7)]), "pools": {"db": 2}})
    return folder


def test_a_parse_reads_only_the_files_that_its_workflow_uses(crowd, reads):
    crowd.parse()
    reads.clear()
    assert list(crowd.parse("parent.json").dags) == ["parent"]
    assert reads == {"parent.json", "zchild.json", "shared.json"}


def test_so_does_a_task_once_its_machine_has_found_them(crowd, reads, monkeypatch):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "parent")
    crowd.parse("parent.json")
    reads.clear()
    assert list(crowd.parse("parent.json").dags) == ["parent"]
    assert reads == {"parent.json", "zchild.json", "shared.json"}


@pytest.mark.parametrize("change", ["moved", "ignored", "deleted", "no cache"])
def test_a_task_follows_a_job_to_another_file(folder, monkeypatch, tmp_path, change):
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "a")
    folder.write("a.json", graph([job(1)]))
    old = folder.write("old/jobs.json", [{**JOBS[0], "jobName": "old"}])
    assert folder.parse("a.json").dags["a"].tasks[0].task_display_name == "old"
    folder.write("new.json", [{**JOBS[0], "jobName": "new"}])
    if change == "ignored":
        folder.write(".airflowignore", "old/")
    elif change == "deleted":
        folder.write("old/jobs.json", [{**JOBS[0], "status": 99}])
    else:
        old.unlink()
    if change == "no cache":
        monkeypatch.setenv("AIRFLOW_HOME", str(folder.path / "a.json"))
    assert folder.parse("a.json").dags["a"].tasks[0].task_display_name == "new"


def test_with_both_doors_no_workflow_loads_twice(folder):
    folder.add_loader()
    folder.write("a.json", workflow([job(1)]))
    folder.write("bad.json", {**CYCLE, "jobs": JOBS})
    bag = folder.parse()
    assert (bag.dags["a"].relative_fileloc, list(bag.import_errors)) == ("a.json", ["bad.json"])


def test_a_large_bundle_is_listed_less_often(folder, monkeypatch):
    from powerdag_airflow import importer

    monkeypatch.setattr(importer, "_FILES_PER_SECOND", 2)
    listed = SimpleNamespace(path=folder.path, name="dags-folder", refresh_interval=1)
    for count, interval in ((2, 1), (6, 3)):
        for number in range(count):
            folder.write(f"flow{number}.json", workflow([job(1)]))
        assert len(list(importer.WorkflowImporter().list_dag_definitions(listed))) == count
        assert listed.refresh_interval == interval
