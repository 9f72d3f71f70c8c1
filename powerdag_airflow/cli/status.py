"""Report on an Airflow run."""

import argparse

from powerdag_airflow.cli import operating, output, timeline
from powerdag_airflow.runs.outline import edges_of


def configure(parser: argparse.ArgumentParser) -> None:
    operating.add_run_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the report, and nothing else, on standard output")


def main(args: argparse.Namespace) -> int:
    with operating.airflow() as (control, out):
        report = control.report(args.dag_id, args.run_id)
        if args.json:
            output.write_json(report, out)
        else:
            print(timeline.render(report, edges_of(control.outline(args.dag_id, args.run_id))), file=out)
    return output.exit_status(report)
