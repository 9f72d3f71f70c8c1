"""Under the real DAG processor, with serialising and saving. `python -m benchmarks.processor 20 50` tries it small."""

import json
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import authoring, parsing, shapes
from benchmarks.measure import compare, duration, medians, row
from tests.airflow_stack import IMPORTER_SETTING, QUICK, SERVICES, Airflow, tuned_settings
from tests.waiting import until

SHIPPED = dict.fromkeys(QUICK) | tuned_settings()
# One pass, however long it takes, and no listing in the middle of it.
ONE_PASS = SHIPPED | {
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "600",
    "AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "600",
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "600",
}
YAML_IMPORTER = '["airflow.sdk.importers.yaml_importer.YamlDagImporter"]'


def query(airflow, sql):
    with closing(sqlite3.connect(airflow.home / "airflow.db", timeout=60)) as database:
        return database.execute(sql).fetchall()


def write_workflows(folder, graphs):
    folder.mkdir(exist_ok=True)
    (folder / "bench_jobs.py").write_text(authoring.JOBS_MODULE)
    (folder / "jobs.json").write_text(json.dumps(authoring.JOBS))
    for number, shape in enumerate(graphs):
        (folder / f"flow{number}.json").write_text(authoring.ours(shape))
    return folder


def write_yaml(folder, graphs):
    folder.mkdir(exist_ok=True)
    for number, shape in enumerate(graphs):
        (folder / f"flow{number}.yaml").write_text(authoring.airflows_yaml(shape, f"flow{number}"))
    return folder


def whole_passes(root, graphs):
    through_loader, dag_factory = (files[0].parent for files in parsing.folders(root, graphs))
    through_importer, yaml = write_workflows(root / "json", graphs), write_yaml(root / "yaml", graphs)
    (empty := root / "empty").mkdir()
    with Airflow(root / "airflow", ONE_PASS, services={}) as airflow:
        database, ours = airflow.home / "airflow.db", airflow.env[IMPORTER_SETTING]
        shutil.copy(database, root / "blank.db")

        def timed(folder, importers="[]"):
            for journal in airflow.home.glob("airflow.db-*"):
                journal.unlink()
            shutil.copy(root / "blank.db", database)
            airflow.env |= {"AIRFLOW__CORE__DAGS_FOLDER": str(folder), IMPORTER_SETTING: importers}
            began = time.perf_counter()
            airflow.cli("dag-processor", "--num-runs", "1")
            took = time.perf_counter() - began
            saved = query(airflow, "select count(*) from serialized_dag")[0][0]
            assert saved == (0 if folder is empty else len(graphs)), query(airflow, "select * from import_error")
            return took

        work = f"{len(graphs)} workflows of 20"
        start_up, mine, peer = medians(
            3, lambda: timed(empty), lambda: timed(through_loader), lambda: timed(dag_factory)
        )
        compare(f"A whole pass of {work}, loader", mine - start_up, "dag-factory", peer - start_up)
        mine, peer = medians(3, lambda: timed(through_importer, ours), lambda: timed(yaml, YAML_IMPORTER))
        compare(f"A whole pass of {work}, importer", mine - start_up, "Airflow's YAML importer", peer - start_up)


@contextmanager
def processing(root, write, graphs, sample, settings):
    with Airflow(root, SHIPPED | settings, services={}) as airflow:
        write(airflow.dags, graphs)
        airflow.services = SERVICES
        airflow.start("dag-processor")
        until(lambda: len(query(airflow, "select 1 from dag")) >= sample, "the first files", 600, 1)
        yield airflow


def parse_time(root, write, graphs, sample, settings):
    """A file's median, as the DAG processor has noted it."""
    with processing(root, write, graphs, sample, settings) as airflow:
        return statistics.median(cost for (cost,) in query(airflow, "select last_parse_duration from dag"))


def wait_for_a_change(root, graphs, sample):
    """The longest of five, while the first pass still fills the queue."""
    with processing(root, write_workflows, graphs, sample, {}) as airflow:
        waits = []
        for number, (dag_id,) in enumerate(query(airflow, "select dag_id from dag limit 5")):
            time.sleep(number)  # So that the saves fall at different points between two listings.
            airflow.add(dag_id, authoring.ours(shapes.chain(20), wfDescription="edited"))
            began = time.perf_counter()
            edited = f"select 1 from serialized_dag where dag_id = '{dag_id}' and data like '%edited%'"
            until(lambda sql=edited: query(airflow, sql), "the change to show", 600, 0.1)
            waits.append(time.perf_counter() - began)
        return max(waits)


def main(seed, count=500, crowd=5000):
    sample, many = min(count, 100), shapes.mixed(crowd, seed)
    with tempfile.TemporaryDirectory() as root:
        whole_passes(Path(root), shapes.mixed(count, seed))
        sides = (("ours", write_workflows, {}), ("YAML", write_yaml, {IMPORTER_SETTING: YAML_IMPORTER}))
        for name, write, settings in sides:
            few, crowded = (
                parse_time(Path(root, f"{name}-{size}"), write, many[:size], sample, settings)
                for size in (sample, crowd)
            )
            work = f"One file's parse among {crowd:,}, {name}"
            row(work, duration(crowded), f"Among {sample}: {duration(few)}", f"{crowded / few:.2f}x")
        wait = wait_for_a_change(Path(root, "changing"), many, sample)
    row(f"From saving one file among {crowd:,} to its DAG's change, worst of 5", duration(wait), "", "")


if __name__ == "__main__":
    main(0, *map(int, sys.argv[1:]))
