"""Stop an Airflow run, with its parent and children."""

import argparse

from powerdag_airflow.cli import operating

configure = operating.add_run_arguments


def main(args: argparse.Namespace) -> int:
    with operating.airflow() as (control, out):
        control.stop(args.dag_id, args.run_id)
        print("Stopped. Running jobs end at their task's next heartbeat.", file=out)
    return 0
