"""Retry an Airflow run in place."""

import argparse

from powerdag_airflow.cli import operating

configure = operating.add_run_arguments


def main(args: argparse.Namespace) -> int:
    with operating.airflow() as (control, out):
        control.retry(args.dag_id, args.run_id)
        print("Queued again; what had finished does not run twice.", file=out)
    return 0
