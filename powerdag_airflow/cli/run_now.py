"""Start a run on Airflow, and print its id."""

import argparse

from powerdag_airflow.cli import operating


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dag_id", metavar="DAG_ID")
    parser.add_argument("--init-params", metavar="TEXT", help="the start of the context, usually a JSON object")


def main(args: argparse.Namespace) -> int:
    with operating.airflow() as (control, out):
        print(control.start(args.dag_id, args.init_params), file=out)
    return 0
