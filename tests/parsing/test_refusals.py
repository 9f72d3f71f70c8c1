"""A workflow that Airflow would refuse takes no other with it, through either door."""

import json

import pytest
from airflow.exceptions import AirflowClusterPolicySkipDag, AirflowClusterPolicyViolation
from airflow.policies import hookimpl
from airflow.sdk.exceptions import AirflowTaskTimeout

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.internals import admission, bundles
from powerdag_airflow.parsing import building
from tests.builders import JOBS, graph, job, workflow

LOCAL = "airflow.dag_processing.bundles.local.LocalDagBundle"


class Policies:
    @staticmethod
    @hookimpl
    def dag_policy(dag):
        if "banned" in dag.tags:
            raise AirflowClusterPolicyViolation(f"not in {dag.relative_fileloc}")
        if "skipped" in dag.tags:
            raise AirflowClusterPolicySkipDag

    @staticmethod
    @hookimpl
    def task_policy(task):
        task.queue += "-moved"


@pytest.fixture(params=["loader", "importer"])
def errors_file(request, folder):
    if request.param == "importer":
        request.getfixturevalue("importer")
        return "two.json/faults"
    folder.add_loader()
    return "powerdag_faults.py"


def write_two(folder, settings):
    good = {"id": 1, "dag": graph([job(1)])}
    folder.write("two.json", {"workflows": [good, {**good, "id": 2, "airflow": settings}], "jobs": JOBS})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"access_control": {"Nobody": ["can_read"]}}, 'the role "Nobody", which does not exist'),
        ({"tags": ["banned"]}, "Airflow refuses DAG two_2: not in "),
        ({"tags": ["PowerDag"]}, 'MySQL cannot tell the tag "PowerDag" from the tag "powerdag"'),
        ({"max_active_tasks": 99999999999999999999}, '"airflow.max_active_tasks" should be less than or equal'),
        ({"executor": "NoSuchExecutor"}, "NoSuchExecutor"),
    ],
)
def test_it_alone_is_left_out(folder, errors_file, policy, settings, cause):
    policy(Policies)
    admission.database = admission.Database(is_mysql=True, roles=frozenset({"Viewer"}))
    write_two(folder, settings)
    bag = folder.parse()
    assert (list(bag.dags), list(bag.import_errors)) == (["two_1"], [errors_file])
    assert cause in bag.import_errors[errors_file]
    assert bag.dags["two_1"].tasks[0].queue == "default-moved"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_reserialize_makes_the_checks_that_need_the_database(folder, errors_file, monkeypatch):
    monkeypatch.setattr("sys.argv", ["airflow", "dags", "reserialize"])
    monkeypatch.setattr(admission, "read_database", lambda: setattr(admission.database, "roles", frozenset()))
    admission.read_database_if_reserializing.cache_clear()
    write_two(folder, {"access_control": {"Nobody": ["can_read"]}})
    bag = folder.parse()
    assert (list(bag.dags), list(bag.import_errors)) == (["two_1"], [errors_file])


def test_a_dag_that_a_policy_skips_is_no_error(folder, errors_file, policy):
    policy(Policies)
    write_two(folder, {"tags": ["skipped"]})
    bag = folder.parse()
    assert (list(bag.dags), bag.import_errors) == (["two_1"], {})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_this_database_allows_loads(folder, errors_file):
    admission.database = admission.Database(roles=frozenset({"Viewer"}))
    write_two(folder, {"tags": ["PowerDag"], "access_control": {"Viewer": {"DAG Runs": ["can_create"]}}})
    assert sorted(folder.parse().dags) == ["two_1", "two_2"]


@pytest.mark.parametrize(
    "settings",
    [
        {"max_active_runs": 2**31},
        {"default_args": {"retries": 2**31}},
        {"tags": ["t" * 101]},
        {"queue": "q" * 257},
        {"description": "a\0b"},
        {"dagrun_timeout": 10**12},
        {"owner_links": {"a": "l" * 501}},
        {"access_control": {"Viewer": ["can_fly"]}},
        {"access_control": {"Viewer": {"Pools": ["can_read"]}}},
    ],
)
def test_check_finds_what_no_database_could_store(folder, settings):
    folder.write("a.json", workflow([job(1)], airflow=settings))
    [fault] = Catalog(folder.path).check().faults
    assert fault.message.startswith(f'"airflow.{next(iter(settings))}')


@pytest.mark.parametrize("field", ["maxInstanceNum", "instanceRetryNum"])
def test_and_such_counts_in_a_job(folder, field):
    folder.write("jobs.json", [{**JOBS[0], field: 2**31}])
    [fault] = Catalog(folder.path).check().faults
    assert f'"{field}" should be less than or equal to 2147483647' in fault.message


@pytest.mark.parametrize("tags", [["PowerDag"], ["etl", "ETL"], ["café", "cafe"]])
def test_check_warns_of_tags_that_mysql_refuses(folder, tags):
    folder.write("a.json", workflow([job(1)], airflow={"tags": tags}))
    [warning] = Catalog(folder.path).check().warnings
    assert warning.message.startswith("MySQL cannot tell")


@pytest.mark.parametrize(("key", "faults"), [("timeLimit", 1), ("alerts", 1), ("_comment", 0)])
def test_a_default_that_would_not_apply_is_an_error(folder, key, faults):
    folder.write("powerdag.json", {"defaults": {key: 500}})
    found = Catalog(folder.path).check().faults
    assert [f'"{key}" cannot be a default' in fault.message for fault in found] == [True] * faults


def test_the_errors_of_many_files_fit_in_mysqls_column(folder):
    folder.add_loader()
    for number in range(200):
        folder.write(f"{number}.json", workflow([job(1)], jobs=[{"id": 1, "processorInfo": f"com.{'订单' * 99}.Job"}]))
    text = folder.parse("powerdag_faults.py").import_errors["powerdag_faults.py"]
    assert len(text.encode()) < 65_535
    assert "more; `powerdag check` lists them all" in text


def test_a_folder_that_the_loader_could_not_parse_in_time_gets_an_error(folder, monkeypatch):
    folder.add_loader()
    for number in range(60):
        folder.write(f"{number}.json", workflow([job(1)]))
    assert folder.parse("powerdag_faults.py").import_errors == {}
    monkeypatch.setenv("AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT", "0")
    text = folder.parse("powerdag_faults.py").import_errors["powerdag_faults.py"]
    assert "for these 60 workflows" in text
    assert bundles.IMPORTER in text


def test_so_does_one_whose_import_times_out(folder, monkeypatch):
    def time_out(*_):
        raise AirflowTaskTimeout

    folder.add_loader()
    folder.write("a.json", workflow([job(1)]))
    monkeypatch.setattr(building, "translate", time_out)
    assert bundles.IMPORTER in folder.parse("powerdag_loader.py").import_errors["powerdag_loader.py"]


def test_the_loader_stands_down_only_in_a_bundle_that_has_the_importer(folder, configure):
    listed = [
        {"name": name, "classpath": LOCAL, "kwargs": {"path": str(folder.path / name)}, "importers": importers}
        for name, importers in (("new", [{"classpath": bundles.IMPORTER}]), ("old", []))
    ]
    configure("AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST", json.dumps(listed))
    assert [bundles.importer_serves(folder.path / name) for name in ("new", "new/team", "old")] == [True, True, False]
