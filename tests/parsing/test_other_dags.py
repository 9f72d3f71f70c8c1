"""Other people's DAGs behave exactly as without the package."""

import json
import os
import subprocess
import sys

from airflow.sdk import DAG, BaseOperator
from airflow.serialization.serialized_objects import DagSerialization

from powerdag_airflow import operators
from powerdag_airflow.runs.outline import Outline

LOAD_EXAMPLES = """
import importlib.metadata, importlib_metadata, json, sys

for module in (importlib.metadata, importlib_metadata) if sys.argv[1] == "without" else ():
    module.distributions = lambda every=module.distributions, **which: (
        each for each in every(**which) if not any("powerdag" in point.value for point in each.entry_points)
    )

import airflow.example_dags, airflow.providers.standard.example_dags
from airflow.dag_processing.dagbag import DagBag
from airflow.listeners.listener import get_listener_manager
from airflow.serialization.serialized_objects import DagSerialization

def shape(dag):
    DagSerialization.to_dict(dag)
    return {task.task_id: [task.task_type, task.pool, sorted(task.downstream_task_ids)] for task in dag.tasks}

found = {"we listen": "powerdag" in str(get_listener_manager().pm.get_plugins()), "dags": {}, "errors": {}}
for package in (airflow.example_dags, airflow.providers.standard.example_dags):
    bag = DagBag(package.__path__[0])
    found["dags"] |= {dag_id: shape(dag) for dag_id, dag in bag.dags.items()}
    found["errors"] |= {path: error.splitlines()[-1] for path, error in bag.import_errors.items()}
with open(sys.argv[2], "w") as out:
    json.dump(found, out)
"""


def test_airflows_examples_load_as_they_do_without_us(tmp_path):
    def start(way):
        env = os.environ | {"AIRFLOW_HOME": str(tmp_path / way), "AIRFLOW__CORE__LOAD_EXAMPLES": "True"}
        return subprocess.Popen([sys.executable, "-c", LOAD_EXAMPLES, way, tmp_path / f"{way}.json"], env=env)

    assert [process.wait() for process in [start("with"), start("without")]] == [0, 0]
    ours, theirs = (json.loads((tmp_path / f"{way}.json").read_text()) for way in ("with", "without"))
    assert (ours.pop("we listen"), theirs.pop("we listen")) == (True, False)
    assert ours == theirs
    assert len(ours["dags"]) > 80


def test_a_sensor_that_ends_from_its_trigger_loads(tmp_path):
    (tmp_path / "d.py").write_text(
        "from airflow.sdk import DAG\n"
        "from airflow.providers.standard.sensors.date_time import DateTimeSensorAsync\n"
        "with DAG('d'): DateTimeSensorAsync(task_id='t', target_time='2030-01-01', end_from_trigger=True)"
    )
    code = (
        "import sys; from airflow.dag_processing.dagbag import DagBag; sys.exit(DagBag(sys.argv[1]).import_errors or 0)"
    )
    env = os.environ | {"AIRFLOW_HOME": str(tmp_path / "home")}
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "d.py"], env=env).returncode == 0


def test_a_class_is_ours_by_its_ancestry_and_not_by_its_name():
    class JobOperator(BaseOperator): ...

    class Derived(operators.JobOperator): ...

    def as_the_server_sees(kind, **arguments):
        dag = DAG("d")
        kind(task_id="t", dag=dag, **arguments)
        return Outline.of(DagSerialization.from_dict(DagSerialization.to_dict(dag)))

    assert as_the_server_sees(JobOperator) is None
    assert as_the_server_sees(Derived, job="a:b").nodes[1]["ordinary"] is False
