"""Whether 10,000 hourly workflows, and one that fires every 20 s, lose a slot. A smaller count may be the argument."""

import sys
import tempfile
import time
from datetime import datetime, timezone
from itertools import takewhile

from benchmarks import authoring, shapes
from benchmarks.measure import duration, row
from benchmarks.processor import SHIPPED, write_workflows
from powerdag_airflow.core.schedules import Schedule
from tests.airflow_stack import SERVICES, Airflow
from tests.postgres import Postgres
from tests.waiting import until

WATCH_SECONDS = 120
GRACE_SECONDS = 30


def expressions(count):
    """By dag_id. The hourly ones are spread over the hour."""
    seconds = (number * 3600 // count for number in range(count))
    return {"probe": "0/20 * * * * ?"} | {f"flow{n}": f"{at % 60} {at // 60} * * * ?" for n, at in enumerate(seconds)}


def lost_slots(database, crons, end):
    """Of those between each DAG's first parse and `end`; and how many there were."""
    ran = database.query("select dag_id, extract(epoch from logical_date) from dag_run")
    ran = {(dag_id, int(float(slot))) for dag_id, slot in ran}
    due = set()
    for dag_id, since in database.query(
        "select dag_id, extract(epoch from min(created_at)) from dag_version group by 1"
    ):
        times = Schedule("CRON", crons[dag_id], "UTC").times_after(datetime.fromtimestamp(float(since), timezone.utc))
        due.update((dag_id, int(slot.timestamp())) for slot in takewhile(lambda slot: slot.timestamp() < end, times))
    return len(due - ran), len(due)


def main(_seed, count=10_000, watch=WATCH_SECONDS):
    crons = expressions(count)
    # Disabled nodes need no worker, so two cores can keep up with the runs.
    idle = shapes.Shape("idle", 2, [(1, 2)], disabled={1, 2})
    services = {name: SERVICES[name] for name in ("scheduler", "dag-processor")}
    settings = SHIPPED | {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False"}
    with tempfile.TemporaryDirectory() as root, Postgres() as database:
        airflow = Airflow(root, settings, database=database, services=services)
        write_workflows(airflow.dags, [])

        def deploy(*dag_ids):
            for dag_id in dag_ids:
                schedule = {"timeExpressionType": "CRON", "timeExpression": crons[dag_id], "timezone": "UTC"}
                airflow.add(dag_id, authoring.ours(idle, **schedule), parse=False)

        def scheduled():
            [(found,)] = database.query("select count(*) from dag where next_dagrun is not null and not is_stale")
            return int(found)

        deploy("probe")
        with airflow:
            until(scheduled, "the first DAG")
            began = time.monotonic()
            deploy(*crons.keys() - {"probe"})
            until(lambda: scheduled() == len(crons), lambda: f"all DAGs, with {scheduled()}", 7200, 5)
            loaded = time.monotonic() - began
            time.sleep(watch + GRACE_SECONDS)
            lost, due = lost_slots(database, crons, time.time() - GRACE_SECONDS)
            row(f"{count:,} workflows: all scheduled after", duration(loaded), "", "")
            row(f"{count:,} workflows: still scheduled", f"{scheduled() - 1:,}", "", "")
            row(f"{count:,} workflows: slots lost", f"{lost} of {due:,}", "", "")


if __name__ == "__main__":
    main(0, *map(int, sys.argv[1:]))
