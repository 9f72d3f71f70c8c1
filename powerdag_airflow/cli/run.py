"""Run a workflow in this process."""

import argparse
import atexit
import json
import logging
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from shlex import quote

from powerdag_airflow.cli import output, timeline
from powerdag_airflow.core import masking
from powerdag_airflow.core.catalog import Plan, load
from powerdag_airflow.core.engine import Execution, Listener, killing
from powerdag_airflow.core.engine.execution import Options
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import forms, reading
from powerdag_airflow.core.model.fields import node_path
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.core.rules import outcome


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("--workflow", metavar="ID", help="which workflow of a bundle")
    parser.add_argument("--init-params", metavar="TEXT", help="the start of the context, usually a JSON object")
    parser.add_argument("--fire-time", metavar="ISO", help="the moment that the run is for; by default now")
    parser.add_argument("--resume", metavar="REPORT", type=Path, help="retry in place from a saved report")
    parser.add_argument(
        "--mark-success",
        metavar="NODE",
        action="append",
        default=[],
        help="with --resume: go on past this failed node; 4/2 is node 2 inside nested node 4",
    )
    parser.add_argument("--time-limit", metavar="SECONDS", type=float, help="a time limit for the whole run")
    parser.add_argument("--report", metavar="FILE", type=Path, help="save the report here")
    parser.add_argument("--json", action="store_true", help="print the report, and nothing else, on standard output")


def main(args: argparse.Namespace) -> int:
    saved = _read_report(args.resume) if args.resume else None
    plan = load(args.file, args.workflow or _workflow_of(saved, args.file))
    for node in args.mark_success:
        if saved is None:
            raise BadInput("--mark-success needs --resume")
        outcome.mark_success(plan, saved, node_path(node))
    if args.report and not args.report.parent.is_dir():
        raise BadInput(f"{args.report.parent} is not a folder")

    with output.reserved_stdout() if args.json else nullcontext(sys.stdout) as reserved:
        report = _run(plan, args, saved)
        if args.json:
            output.write_json(report, reserved)
        else:
            print(timeline.render(report, [(edge.source, edge.target) for edge in plan.graph.edges]))
    if args.report or (report.status is not Status.SUCCEED and not args.json):
        _save(report, args)
    return output.exit_status(report)


def _run(plan: Plan, args: argparse.Namespace, saved: Report | None) -> Report:
    with ExitStack() as stack:
        listeners: list[Listener] = []
        if sys.stdout.isatty() and not args.json:
            from powerdag_airflow.cli.live import Live

            listeners.append(stack.enter_context(Live(plan)))
        stops: list[Execution] = []
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(number, lambda *_: stops.pop().stop() if stops else sys.exit(1))
        options: Options = {"resume": saved, "time_limit": args.time_limit, "fire_time": args.fire_time}
        execution = Execution(plan, args.init_params, paused=True, **options | {"listeners": listeners})
        stops += [execution] * 2
        _log_to_stderr(plan, execution.report)
        execution.start()
        execution.wait()
    if execution.cancelled_jobs:
        killing.kill_children()
        atexit.register(_exit_at_once, output.exit_status(execution.report))
    return execution.report


def _exit_at_once(status: int) -> None:
    """Python aborts at its own exit if a job that never returned is writing to the terminal."""
    with suppress(OSError, AttributeError):
        sys.stdout.flush()
    os._exit(status)


def _log_to_stderr(plan: Plan, report: Report) -> None:
    class Masked(logging.Formatter):
        secrets: set[str] | None = None

        def format(self, record: logging.LogRecord) -> str:
            if self.secrets is None:
                self.secrets = plan.secrets()
            return masking.mask(super().format(record), self.secrets | report.secrets)

    handler, log = logging.StreamHandler(sys.stderr), logging.getLogger("powerdag")
    handler.setFormatter(Masked())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)


def _read_report(path: Path) -> Report:
    try:
        return Report.from_json(json.loads(reading.decode(path.read_bytes())))
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    except (BadInput, ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}") from None


def _workflow_of(saved: Report | None, path: Path) -> str | None:
    """A report knows which workflow of a bundle it is about."""
    with suppress(BadInput):
        if saved and len(forms.read(path).workflows) > 1:
            return saved.dag_id or None
    return None


def _save(report: Report, args: argparse.Namespace) -> None:
    if args.report:
        file = args.report.open("w", encoding="utf-8")
    else:
        file = tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="powerdag-", suffix=".json", delete=False)  # noqa: SIM115
    with file:
        output.write_json(report, file)
    if report.status is not Status.SUCCEED:
        print(f"To retry in place: powerdag run {quote(str(args.file))} --resume {quote(file.name)}", file=sys.stderr)
