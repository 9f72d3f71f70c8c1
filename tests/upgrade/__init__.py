"""Runs that commit 0e8d80e stored under Airflow 3.4.1. Never edit them: for a later release, add a folder.

Each file holds a workflow file (`file`, `document`), what its jobs had seen (`journals`), the `report` that the
release gave, and the database's rows for the run and its child (`runs`).

| Sample | The run |
| --- | --- |
| finished | A decision, a child, and a job whose result holds its password |
| failed | A tolerated failure, a job that appended and failed, and a child that failed at its second job |
| fused | Its child's second job failed, and was then marked as a success |
| stopped | Stopped while its second job waited for the file `gate` among the journals |
| waiting | Deferred on a child whose second job has no slot in the pool `upgrade_gate` |
"""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.waiting import until

SAMPLES = Path(__file__).with_name("0e8d80e")


class Restored(NamedTuple):
    run: tuple[str, str]
    """Its dag_id and run_id."""
    report: dict
    """As the release gave it."""


def restore(airflow, name, journals):
    """Put a sample into a live Airflow, in place of any earlier copy. Its jobs go on writing to `journals`.

    As after a real upgrade, its runs are of the DAG versions that the release stored, and today's versions follow.
    """
    text = (SAMPLES / f"{name}.json").read_text("utf-8")
    sample = json.loads(text.replace("<journals>", str(journals)).replace("<dags>", str(airflow.dags)))
    journals.mkdir(parents=True, exist_ok=True)
    for job, seen in sample["journals"].items():
        (journals / job).write_text("".join(f"{json.dumps(each)}\n" for each in seen))
    airflow.add(sample["file"], sample["document"])
    dag_ids = [run["dag_id"] for run in sample["runs"]]
    for dag_id in dag_ids:
        airflow.wait_for_dag(dag_id)

    command = [airflow.bin / "python", Path(__file__).with_name("insert.py")]
    rows = json.dumps(sample["runs"])
    done = subprocess.run(command, input=rows, env=airflow.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    old_versions = json.loads(done.stdout.splitlines()[-1])
    airflow.parse()
    until(lambda: all(_has_version(airflow, each, old_versions[each] + 1) for each in dag_ids), "today's DAG versions")
    return Restored((sample["report"]["dagId"], sample["report"]["runId"]), sample["report"])


def _has_version(airflow, dag_id, number):
    return airflow.http.get(f"/api/v2/dags/{dag_id}/dagVersions/{number}").is_success
