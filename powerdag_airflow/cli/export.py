"""Send a file's jobs and workflows to a PowerJob server, without switching any schedule on."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from powerdag_airflow.powerjob.exporting import Exporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="sent in this order, so name jobs first")
    parser.add_argument("--conn-id", help="the Airflow connection (default: the file's own, or powerjob_default)")
    parser.add_argument("--force", action="store_true", help="overwrite what has changed on the server")


def main(args: Namespace) -> int:
    for path in args.files:
        for line in Exporter(path, args.conn_id).send(args.force):
            print(line, flush=True)
    return 0
