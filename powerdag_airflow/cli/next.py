"""Print the next times at which a workflow's schedule fires."""

import argparse
import sys
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from powerdag_airflow.core import catalog
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.schedules import schedule_of

MAX_COUNT = 100_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--workflow", metavar="ID", help="which workflow of a bundle")
    parser.add_argument("--after", metavar="ISO_TIME", help="default: now; with no offset, in the workflow's time zone")
    parser.add_argument("--count", type=int, default=5, metavar="N", help="how many times to print (default: 5)")
    parser.add_argument("--if-enabled", action="store_true", help="show when a disabled workflow would fire")


def main(args: argparse.Namespace) -> int:
    if not 1 <= args.count <= MAX_COUNT:
        raise BadInput(f"--count should be 1 to {MAX_COUNT:,}")
    after = _time(args.after) if args.after else datetime.now(timezone.utc)
    plan = catalog.load(args.file, args.workflow)
    if not plan.workflow.enabled and not args.if_enabled:
        return _note(f"{plan.dag_id} is disabled, so it runs only when called; --if-enabled shows when it would fire")
    schedule = schedule_of(plan.workflow)
    if schedule is None:
        return _note(f"{plan.dag_id} has no schedule, so it runs only when called")
    for warning in schedule.warnings:
        _note(f"warning: {warning}")
    times = list(islice(schedule.times_after(schedule.localize(after)), args.count))
    for time in times:
        print(time.isoformat())
    return _note(f"{plan.dag_id} has no later fire time") if len(times) < args.count else 0


def _time(text: str) -> datetime:
    try:
        # Unlike Python 3.10's own reader, this takes a "Z". It also takes epoch seconds, so ask for a dash.
        if text.strip()[4:5] == "-":
            return TypeAdapter(datetime).validate_python(text.strip())
    except ValidationError:
        pass
    raise BadInput(f'--after "{text}" should be a time such as 2030-01-31T09:00:00+08:00')


def _note(text: str) -> int:
    """Print to standard error, so that standard output holds only the times."""
    print(text, file=sys.stderr)
    return 0
