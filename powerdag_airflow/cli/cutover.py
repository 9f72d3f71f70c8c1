"""Move one workflow's schedule from PowerJob to Airflow, or back."""

import time
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from powerdag_airflow.core.errors import BadInput, PowerDagError
from powerdag_airflow.internals import dag_processor
from powerdag_airflow.powerjob.cutover import Cutover
from powerdag_airflow.powerjob.entries import Entry

_say = partial(print, flush=True)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--workflow", metavar="ID", help="which one, in a bundle")
    parser.add_argument("--conn-id", help="the Airflow connection (default: the file's own, or powerjob_default)")
    parser.add_argument("--force", action="store_true", help="move it although it has changed on the server")
    parser.add_argument("--back", action="store_true", help="move it back to PowerJob")
    parser.add_argument("--deployed", action="store_true", help="with --back: Airflow has read the file as it is now")
    parser.add_argument(
        "--wait", type=float, default=600, metavar="SECONDS", help="with --back: for Airflow to read it"
    )


def main(args: Namespace) -> int:
    if args.deployed and not args.back:
        raise BadInput("--deployed goes with --back")
    cutover = Cutover(args.file, args.workflow, args.conn_id, _say)
    if not args.back:
        cutover.to_airflow(args.force)
    elif not args.deployed:
        cutover.to_powerjob(partial(_wait_for_airflow, seconds=args.wait))
    elif cutover.entry.record.get("enable") is False:
        cutover.to_powerjob(lambda entry: None)
    else:
        raise BadInput(f"{cutover.entry} is still on in the file; run --back without --deployed first")
    return 0


def _wait_for_airflow(entry: Entry, seconds: float) -> None:
    """Return once this machine's Airflow has read the file since its last change, and has no schedule for it."""
    changed, deadline = entry.path.stat().st_mtime, time.monotonic() + seconds
    _say(f"Waiting for Airflow to read {entry.path}")
    try:
        while dag := dag_processor.last_parse(entry.dag_id):
            parsed, scheduled = dag
            if parsed and parsed.timestamp() > changed and not scheduled:
                return
            if time.monotonic() >= deadline:
                break
            time.sleep(1)
        problem = "Airflow has not read it yet" if dag else f"this machine's Airflow has no DAG {entry.dag_id}"
    except PowerDagError as error:
        problem = str(error)
    raise PowerDagError(
        f"The schedule is off in {entry.path}, but {problem}, so it is not switched on in PowerJob yet. "
        "Once Airflow shows the DAG with no schedule, run this again with --deployed."
    )
