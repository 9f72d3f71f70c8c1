"""Mark the node that failed an Airflow run as a success."""

import argparse

from powerdag_airflow.cli import operating
from powerdag_airflow.core.model.fields import node_path


def configure(parser: argparse.ArgumentParser) -> None:
    operating.add_run_arguments(parser)
    parser.add_argument("node", metavar="NODE", help="its id; 4/2 is node 2 inside nested node 4")


def main(args: argparse.Namespace) -> int:
    path = node_path(args.node)
    with operating.airflow() as (control, out):
        control.mark_success(args.dag_id, args.run_id, path)
        print("Marked. `powerdag retry` now goes on past it.", file=out)
    return 0
