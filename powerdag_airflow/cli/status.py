"""Report on an Airflow run."""

import argparse

from powerdag_airflow.cli import operating, output, timeline


def configure(parser: argparse.ArgumentParser) -> None:
    operating.name_a_run(parser)
    parser.add_argument("--json", action="store_true", help="print the report, and nothing else, on standard output")


def main(args: argparse.Namespace) -> int:
    with operating.airflow() as (control, out):
        report = control.report(args.dag_id, args.run_id)
        if args.json:
            output.write_json(report, out)
        else:
            edges = control.outline(args.dag_id, args.run_id)["edges"]
            print(timeline.render(report, [(int(edge["from"]), int(edge["to"])) for edge in edges]), file=out)
    return output.exit_status(report)
