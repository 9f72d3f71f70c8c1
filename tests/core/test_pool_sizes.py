"""An Airflow pool has one size, however many workflows use it."""

import pytest

from powerdag_airflow.cli.init import FILES
from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.parsing.loading import WorkflowFilesError, load_dags, raise_faults
from tests.builders import JOBS, graph, job, nested, workflow

POOLED = [JOBS[0] | {"pool": "db"}]


def pooled(size, **fields):
    return workflow([job(1)], jobs=POOLED, pools={"db": size}, **fields)


def capped(size, **fields):
    return workflow([job(1)], jobs=[JOBS[0] | {"maxInstanceNum": size, **fields}])


def loaded(folder):
    return [plan.dag_id for plan in Catalog(folder.path).check().plans]


@pytest.mark.parametrize(
    ("sized", "setting"), [(pooled, 'the size of pool "db"'), (capped, 'the "maxInstanceNum" of job 1')]
)
def test_check_names_both_files_and_sizes(folder, sized, setting):
    folder.write("large.json", sized(5))
    folder.write("small.json", sized(2))
    for paths in (["."], ["large.json", "small.json"]):
        done = folder.command("check", *paths)
        assert (done.returncode, done.stdout) == (2, "1 workflow ready, 1 error, 0 warnings\n")
        assert f"{setting} is 5 in large.json and 2 in small.json" in done.stderr
    assert folder.command("check", "large.json").returncode == 0


def test_the_loader_keeps_the_smallest_and_drops_the_others_with_their_callers(folder):
    folder.write("large.json", pooled(5, id=7))
    folder.write("caller.json", graph([nested(1, 7)]))
    folder.write("small.json", pooled(2))
    folder.write("small_too.json", pooled(2))
    loader = str(folder.path / next(iter(FILES)))
    assert sorted(dag.dag_id for dag in load_dags(loader).values()) == ["small", "small_too"]
    with pytest.raises(WorkflowFilesError, match=r"is 5 in large\.json and 2 in small\.json"):
        raise_faults(loader)


def test_a_size_from_the_defaults_counts_when_one_file_is_checked(folder):
    folder.write("powerdag.json", {"defaults": {"pools": {"db": 2}}})
    small, large = folder.write("small.json", workflow([job(1)], jobs=POOLED)), folder.write("large.json", pooled(5))
    [fault] = Catalog(folder.path).check([large]).faults
    assert f"is 5 in {large} and 2 in {small}" in fault.message


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(pooled(2), pooled("2"), id="one size"),
        pytest.param(pooled(2), pooled(5, execution="fused"), id="fused"),
        pytest.param(pooled(2), workflow([job(1)], pools={"db": 5}), id="unused"),
        pytest.param(capped(2), capped(5, jobName="Another"), id="another job with that id"),
    ],
)
def test_what_resizes_no_pool_loads(folder, first, second):
    folder.write("a.json", first)
    folder.write("b.json", second)
    assert loaded(folder) == ["a", "b"]


def test_a_deleted_workflow_has_no_say(folder):
    folder.write("a.json", pooled(2, status=99))
    folder.write("b.json", pooled(5))
    assert loaded(folder) == ["b"]
