"""Write a PowerJob server's workflows and jobs into a folder, with every schedule off."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from powerdag_airflow.core.catalog import Catalog, Plan
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.model import Job
from powerdag_airflow.powerjob import DEFAULT_CONN_ID, importing
from powerdag_airflow.powerjob.client import Client, connect
from powerdag_airflow.powerjob.entries import Entries
from powerdag_airflow.powerjob.gateway import remote as gateway


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where the files go: the dags folder, or a folder in it")
    parser.add_argument("--all", action="store_true", help="every workflow and job of the connection's app")
    for kind in ("workflow", "job"):
        parser.add_argument(
            f"--{kind}", type=int, nargs="+", action="extend", default=[], metavar="ID", help=f"these {kind}s"
        )
    parser.add_argument("--conn-id", default=DEFAULT_CONN_ID, help="the Airflow connection (default: %(default)s)")
    parser.add_argument(
        "--run-on", choices=("server", "workers", "airflow"), help="where the jobs are to run (default: server)"
    )
    parser.add_argument("--timezone", metavar="ZONE", help="the server's IANA zone, where it cannot be told")
    parser.add_argument("--with-secrets", action="store_true", help="write parameters that hold passwords, too")
    parser.add_argument("--force", action="store_true", help="with --run-on workers: do not look for the gateway first")


def main(args: Namespace) -> int:
    if args.all == bool(args.workflow or args.job):
        raise BadInput("say what to import: either --all, or --workflow and --job with ids")
    if args.folder.exists() and not args.folder.is_dir():
        raise BadInput(f"{args.folder} is not a folder")
    client = connect(args.conn_id)
    if args.run_on == "workers" and not args.force:
        _require_workers(client, args.folder)
    options = importing.Options(args.conn_id, args.run_on, args.timezone, args.with_secrets)
    fetched = importing.fetch_app(client) if args.all else importing.fetch_ids(client, args.workflow, args.job)
    outcomes = importing.Importer(client, args.folder, options).write(fetched)

    checked = Catalog(args.folder).check({each.entry.path: None for each in outcomes if each.action != "skipped"})
    lines: dict[Path, list[str]] = defaultdict(list)
    for plan in checked.plans:
        lines[plan.path] += _needs(plan)
    for label, findings in (("error", checked.faults), ("warning", checked.warnings)):
        for finding in findings:
            lines[finding.path].append(f"{label}: " + str(finding).removeprefix(f"{finding.path}: "))
    for outcome in outcomes:
        print(f"{outcome.entry}: {outcome.action}")
        for line in (*outcome.notes, *lines.pop(outcome.entry.path, ())):
            print(f"    {line}")
    if args.run_on in ("workers", "airflow"):
        for entry in Entries(args.folder).all:
            if entry.record.get("runOn") == "server" and entry.id_on(client, args.conn_id) is not None:
                print(f"{entry}: still runs on the PowerJob server")
    counts = Counter(outcome.action for outcome in outcomes)
    print(", ".join(f"{count} {action}" for action, count in counts.items()) or "The app has no jobs or workflows")
    return 1 if checked.faults or counts["skipped"] else 0


def _require_workers(client: Client, folder: Path) -> None:
    """The files may be live, and their runs would fail from the moment that they change."""
    defaults, app = Catalog(folder).defaults(folder / "job.json"), client.settings.app_name
    conn_id = (defaults.run_on in (None, "workers") and defaults.conn_id) or gateway.DEFAULT_CONN_ID
    try:
        if any(worker.app_name == app for worker in gateway.workers(conn_id)):
            return
        problem = f'no worker of app "{app}" is connected to the gateway of connection "{conn_id}"'
    except JobFailed as error:
        problem = str(error)
    raise BadInput(
        f"Nothing was written, since jobs on Java workers could not run yet: {problem}. Start `powerdag gateway` and "
        "point a worker at it first; or pass --force, if Airflow does not read this folder yet"
    )


def _needs(plan: Plan) -> Iterator[str]:
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for each in plan.family():
        for step in each.steps.values():
            if step.job and step.node.enable:
                places[_place(step.job)][str(step.job.id)] = None
    for place, ids in places.items():
        yield f"needs {place}, for {'job' if len(ids) == 1 else 'jobs'} {', '.join(ids)}"


def _place(job: Job) -> str:
    if job.run_on == "server":
        return f'the PowerJob server of connection "{job.conn_id or DEFAULT_CONN_ID}"'
    if job.run_on == "workers":
        return f'`powerdag gateway`, with the Java workers of app "{job.app_name}"'
    return "Airflow's workers"
