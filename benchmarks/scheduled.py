"""End to end under the real scheduler, on SQLite and the LocalExecutor. Both sides run on the same Airflow."""

import json
import tempfile
import time
from datetime import datetime
from pathlib import Path

from benchmarks import authoring, shapes
from benchmarks.measure import compare, medians
from tests.airflow_stack import QUICK, Airflow, tuned_settings
from tests.waiting import until

# A parse in the middle of a run would be noise for whichever side it hit.
DEFAULTS = dict.fromkeys(QUICK) | {"AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600"}
PARENT = {"nodes": [{"nodeId": 1, "nodeType": 3, "jobId": 1}], "edges": []}


def took(airflow, dag_id):
    """From the run's start to its end, by Airflow's own clock."""
    run_id = airflow.run(dag_id)
    until(lambda: airflow.state(dag_id, run_id) in ("success", "failed"), dag_id, 900, 1)
    run = airflow.api("GET", airflow.run_url(dag_id, run_id))
    assert run["state"] == "success", airflow.task_states(dag_id, run_id)
    start, end = (datetime.fromisoformat(run[key].replace("Z", "+00:00")) for key in ("start_date", "end_date"))
    time.sleep(0.5)  # Its last task is still closing.
    return (end - start).total_seconds()


def write(dags, graphs):
    dags.mkdir()
    files = {
        "bench_jobs.py": authoring.JOBS_MODULE,
        "jobs.json": json.dumps(authoring.JOBS),
        "fused.json": authoring.ours(shapes.chain(50), execution="fused"),
        "stock_long.py": authoring.stock(shapes.chain(50), "stock_long"),
        "child.json": authoring.ours(shapes.chain(1), id=1),
        "parent.json": json.dumps(PARENT),
        "stock_child.py": authoring.stock(shapes.chain(1), "stock_child"),
        "stock_parent.py": authoring.stock_parent("stock_parent", "stock_child"),
        "stock_eager.py": authoring.stock_parent("stock_eager", "stock_child", poke_interval=1),
    }
    for shape in graphs:
        files[f"{shape.name}.json"] = authoring.ours(shape)
        files[f"stock_{shape.name}.py"] = authoring.stock(shape, f"stock_{shape.name}")
    for name, text in files.items():
        (dags / name).write_text(text)


def main(seed, tuned):
    graphs = [shapes.chain(20), shapes.branches(30), shapes.diamonds(22), shapes.fan(60), shapes.tangle(40, seed)]
    setting = "tuned" if tuned else "defaults"
    with tempfile.TemporaryDirectory() as root:
        write(Path(root, "dags"), graphs)
        with Airflow(root, DEFAULTS | (tuned_settings() if tuned else {})) as airflow:

            def times(rounds, *dag_ids):
                return medians(rounds, *(lambda dag_id=dag_id: took(airflow, dag_id) for dag_id in dag_ids))

            for path in airflow.dags.glob("stock_*.py"):
                airflow.wait_for_dag(path.stem)
            times(1, "parent", "stock_eager", "stock_fan")  # Warms every service up.
            for shape in graphs:
                ours, theirs = times(3, shape.name, f"stock_{shape.name}")
                compare(f"A task per node, {shape} ({setting})", ours, "stock operators", theirs)
            [ours], [theirs] = times(3, "fused"), times(1, "stock_long")
            compare(f"Fused chain of 50 ({setting})", ours, "stock operators", theirs)
            ours, eager = times(3, "parent", "stock_eager")
            compare(f"Parent of a one-task child ({setting})", ours, "`TriggerDagRunOperator` each second", eager)
            compare(f"The same ({setting})", ours, "on its default", *times(1, "stock_parent"))
