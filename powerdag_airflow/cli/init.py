"""Put the loader in a dags folder, for an Airflow that does not have our importer switched on."""

import argparse
from pathlib import Path

from powerdag_airflow.core.catalog.folder import FAULTS_FILE, LOADER_FILE
from powerdag_airflow.core.errors import BadInput

FILES = {
    LOADER_FILE: '''\
"""Gives Airflow a DAG for each PowerJob workflow in this folder and below. Written by `powerdag init`."""

from powerdag_airflow.loader import load_dags

globals().update(load_dags(__file__))
''',
    FAULTS_FILE: '''\
"""Shows broken workflow files as an import error in Airflow, and owns no DAG. Written by `powerdag init`."""

from powerdag_airflow.loader import raise_faults

raise_faults(__file__)
''',
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DAGS_FOLDER", type=Path, nargs="?", help="default: Airflow's own")


def main(args: argparse.Namespace) -> int:
    folder: Path = args.folder or _airflows_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in FILES.items():
            path = folder / name
            if not path.exists():
                path.write_text(content, encoding="utf-8")
            elif b"powerdag_airflow.loader" not in path.read_bytes():
                raise BadInput(f"{path} exists and is not ours; rename it, and run this again")
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
    print(f"{folder} is ready: workflow files copied into it become DAGs.")
    return 0


def _airflows_folder() -> Path:
    from airflow.sdk import conf

    return Path(conf.get_mandatory_value("core", "dags_folder")).expanduser()
