"""Move schedules from PowerJob to Airflow, or back."""

import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.errors import BadInput, PowerDagError
from powerdag_airflow.core.schedules import Schedule
from powerdag_airflow.internals import dag_processor
from powerdag_airflow.powerjob.cutover import Cutover, choose, yet_to_move
from powerdag_airflow.powerjob.entries import Entries, Entry

_say = partial(print, flush=True)

MOVES_AT_ONCE = 64
"""Each may have to wait half a minute for the runs that PowerJob has queued."""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a workflow file; with --all, the dags folder")
    parser.add_argument("--all", action="store_true", help="every imported schedule that PowerJob still fires")
    parser.add_argument("--dry-run", action="store_true", help="change nothing, and compare the next fire times")
    parser.add_argument("--workflow", metavar="ID", help="which one, in a bundle")
    parser.add_argument("--conn-id", help="the Airflow connection (default: the file's own, or powerjob_default)")
    parser.add_argument("--force", action="store_true", help="move it although it differs from the server's")
    parser.add_argument("--back", action="store_true", help="move it back to PowerJob")
    parser.add_argument("--deployed", action="store_true", help="with --back: Airflow has read the file as it is now")
    parser.add_argument(
        "--wait", type=float, default=600, metavar="SECONDS", help="with --back: for Airflow to read it"
    )


def main(args: Namespace) -> int:
    if args.deployed and not args.back:
        raise BadInput("--deployed goes with --back")
    if args.back and (args.all or args.dry_run):
        raise BadInput("--back moves one file, and has no dry run")
    if args.all:
        return _move_all(args)
    entries = Entries(args.file.parent)
    cutover = Cutover(entries, choose(entries, args.file, args.workflow), args.conn_id, _say)
    if args.dry_run:
        _say(f"{cutover.entry}: {cutover.preview(cutover.check(Catalog(entries.root), args.force), args.force)}")
    elif not args.back:
        cutover.to_airflow(cutover.check(Catalog(entries.root), args.force))
    elif not args.deployed:
        cutover.to_powerjob(partial(_wait_for_airflow, seconds=args.wait))
    elif cutover.entry.record.get("enable") is False:
        cutover.to_powerjob(lambda entry: None)
    else:
        raise BadInput(f"{cutover.entry} is still on in the file; run --back without --deployed first")
    return 0


def _move_all(args: Namespace) -> int:
    """One that cannot move holds up no other."""
    if args.workflow or not args.file.is_dir():
        raise BadInput("--all takes a folder, and no --workflow")
    entries, catalog = Entries(args.file), Catalog(args.file)
    wanted, ready = yet_to_move(entries, args.conn_id), []
    for entry in wanted:
        try:
            cutover = Cutover(entries, entry, args.conn_id, partial(_say_of, entry))
            schedule = cutover.check(catalog, args.force)
            cutover.say(cutover.preview(schedule, args.force))
            ready.append((cutover, schedule))
        except PowerDagError as error:
            _say(error if str(entry) in str(error) else f"{entry}: {error}")
    if args.dry_run:
        done = len(ready)
    else:
        with ThreadPoolExecutor(MOVES_AT_ONCE) as pool:
            done = sum(pool.map(lambda move: _moved(*move), ready))
    _say(f"{done} of {len(wanted)} schedules {'can leave' if args.dry_run else 'have left'} PowerJob")
    return 0 if done == len(wanted) else 1


def _moved(cutover: Cutover, schedule: Schedule) -> bool:
    try:
        cutover.to_airflow(schedule)
    except PowerDagError as error:
        cutover.say(f"{error}; run the command again to finish")
        return False
    return True


def _say_of(entry: Entry, line: str) -> None:
    _say(f"{entry}: {line}\n", end="")  # In one piece, since several threads print.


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
