"""List all that still ties an app to its PowerJob server."""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from pathlib import Path

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob import DEFAULT_CONN_ID, ties
from powerdag_airflow.powerjob.client import connect


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the dags folder")
    parser.add_argument("--conn-id", default=DEFAULT_CONN_ID, help="the Airflow connection (default: %(default)s)")
    parser.add_argument(
        "--hours", type=float, default=168, help="how far back to look for callers (default: %(default)s)"
    )


def main(args: Namespace) -> int:
    if not args.folder.is_dir():
        raise BadInput(f"{args.folder} is not a folder")
    if not 0 <= args.hours <= 100_000:
        raise BadInput("--hours must be from 0 to 100000")
    client = connect(args.conn_id)
    found = ties.find(client, args.conn_id, args.folder, timedelta(hours=args.hours))
    for heading, lines in found.items():
        print(f"{heading}:", *lines, sep="\n    ")
    print(f'App "{client.settings.app_name}" {"still needs" if found else "no longer needs"} the server.')
    print("Its run history and logs stay in the server's database. Other apps on the server were not looked at.")
    return 1 if found else 0
