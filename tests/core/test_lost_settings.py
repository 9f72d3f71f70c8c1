"""No setting is dropped in silence."""

import json

import pytest

from powerdag_airflow.core.catalog import Catalog
from tests.builders import bundle, graph, job, nested, workflow

JOBS = [{"id": 1, "processorInfo": "builtins:repr"}]
ETL = {"airflow": {"run_as_user": "etl"}}


def checked(folder, document):
    (folder / "w.json").write_text(json.dumps(document | {"jobs": JOBS}))
    return Catalog(folder).check()


@pytest.mark.parametrize(
    ("document", "refused"),
    [
        (workflow([job(1, ETL)], execution="fused"), True),
        (workflow([job(1, ETL)], execution="fused", **ETL), False),
        (workflow([job(1, ETL)]), False),
        (bundle(graph([nested(1, 2, execution="fused")]), graph([job(1, ETL)])), True),
        (bundle(graph([nested(1, 2, execution="fused", **ETL)]), graph([job(1, ETL)])), False),
    ],
)
def test_a_fused_node_never_runs_as_another_user_than_it_asks_for(tmp_path, document, refused):
    assert ["run_as_user" in str(fault) for fault in checked(tmp_path, document).faults] == [True] * refused


def test_a_fused_nodes_pool_gets_a_warning(tmp_path):
    (warning,) = checked(tmp_path, workflow([job(1, {"airflow": {"pool": "db"}})], execution="fused")).warnings
    assert '"airflow.pool" has no effect' in str(warning)


def test_an_inner_folders_parameters_add_to_the_outer_ones(tmp_path):
    (team := tmp_path / "团队").mkdir()
    (tmp_path / "powerdag.json").write_text(json.dumps({"defaults": {"params": {"schema": "prod", "n": 1}}}))
    (team / "powerdag.json").write_text(json.dumps({"defaults": {"params": {"n": 2}}}))
    (plan,) = checked(team, workflow([job(1)])).plans
    assert plan.workflow.params == {"schema": "prod", "n": 2}
