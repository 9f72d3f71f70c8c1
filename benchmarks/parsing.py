"""Parsing a folder, and a task's start-up in it. Run as a module, this is one parse in a process that has Airflow."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import authoring, shapes
from benchmarks.measure import apart, compare, medians
from powerdag_airflow.cli.init import FILES

THEIR_LOADER = """
from pathlib import Path
from dagfactory import load_yaml_dags  # For Airflow, which looks for the words airflow and dag.
load_yaml_dags(globals(), dags_folder=str(Path(__file__).parent))
"""


def folders(root, graphs):
    """Ours has its jobs in a shared file."""
    ours, theirs = root / "ours", root / "theirs"
    for folder in (ours, theirs):
        folder.mkdir()
        (folder / "bench_jobs.py").write_text(authoring.JOBS_MODULE)
    for name, content in FILES.items():
        (ours / name).write_text(content)
    (ours / "jobs.json").write_text(json.dumps(authoring.JOBS))
    (theirs / "airflow_loader.py").write_text(THEIR_LOADER)
    for number, shape in enumerate(graphs):
        (ours / f"flow{number}.json").write_text(authoring.ours(shape))
        (theirs / f"flow{number}.yml").write_text(authoring.dag_factory(shape, f"flow{number}"))
    return [ours / name for name in FILES], [theirs / "airflow_loader.py"]


def parse(files, tasks, dag_id=None):
    """Airflow gives each file a process."""
    env = os.environ | ({"_AIRFLOW_PARSING_CONTEXT_DAG_ID": dag_id} if dag_id else {})
    found = [apart(__name__, file, env=env) for file in files]
    assert sum(count for _, count in found) >= tasks, found
    return sum(seconds for seconds, _ in found)


def main(seed):
    many = shapes.mixed(500, seed)
    large = [shapes.chain(2000), shapes.fan(2000), shapes.branches(2000), shapes.tangle(2000, seed)]
    for graphs in (many, *([shape] for shape in large)):
        with tempfile.TemporaryDirectory() as root:
            compare_in(*folders(Path(root), graphs), graphs)


def compare_in(ours, theirs, graphs):
    tasks = sum(shape.size for shape in graphs)
    mine, peer = medians(3, lambda: parse(ours, tasks), lambda: parse(theirs, tasks))
    compare(f"Parse {graphs[0] if len(graphs) == 1 else '500 workflows of 20'}", mine, "dag-factory", peer)
    for number in (250, 253) if len(graphs) > 1 else ():
        dag_id = f"flow{number}"
        mine, peer = medians(3, lambda d=dag_id: parse(ours[:1], 20, d), lambda d=dag_id: parse(theirs, 20, d))
        compare(f"Task start-up among 500, {graphs[number]}", mine, "dag-factory", peer)


def parse_here(file):
    # What the DAG processor and a worker have loaded when they fork.
    from airflow import plugins_manager
    from airflow.dag_processing.dagbag import BundleDagBag
    from airflow.sdk.execution_time import task_runner  # noqa: F401

    plugins_manager.get_timetables_plugins()
    began = time.perf_counter()
    bag = BundleDagBag(dag_folder=str(file), safe_mode=False, load_op_links=False, bundle_path=file.parent)
    took = time.perf_counter() - began
    assert not bag.import_errors, bag.import_errors
    print(took, sum(len(dag.task_dict) for dag in bag.dags.values()))


if __name__ == "__main__":
    parse_here(Path(sys.argv[1]))
