"""The `powerdag` command. Each subcommand is a module here with `configure(parser)` and `main(args)`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from powerdag_airflow.core.errors import BadInput, PowerDagError

# Only the chosen one is imported, since some load Airflow.
COMMANDS = {
    "init": "put the loader in a dags folder, in place of the importer",
    "check": "validate workflow files or folders",
    "run": "run a workflow in this process",
    "graph": "print a workflow as Mermaid or DOT",
    "next": "print a workflow's next fire times",
    "schema": "print the JSON Schema of a workflow file",
    "run-now": "start a run on Airflow",
    "status": "report on an Airflow run",
    "stop": "stop an Airflow run, with its parent and children",
    "retry": "retry an Airflow run in place",
    "mark-success": "mark the node that failed an Airflow run as a success",
    "import": "fetch workflows and jobs from a PowerJob server",
    "export": "send a workflow file to a PowerJob server",
    "cutover": "move schedules from PowerJob to Airflow, or back",
    "ties": "list what still needs a PowerJob server",
    "gateway": "serve unchanged Java workers, with no PowerJob server",
}


def module_of(command: str) -> ModuleType:
    return import_module(f"{__name__}.{'import_' if command == 'import' else command.replace('-', '_')}")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="powerdag", description="Run PowerJob workflows on Airflow, or in process.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize()[0] + summary[1:] + ".")
        if name in argv[:1]:
            module = module_of(name)
            module.configure(command)
            command.set_defaults(main=module.main)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the locale lacks must not end the command.
    try:
        return int(args.main(args))
    except PowerDagError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:
        sys.stdout = None
        return 1
