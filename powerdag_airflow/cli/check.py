"""Validate workflow files or folders, and list every fault."""

import argparse
import sys
from pathlib import Path

from powerdag_airflow.cli.output import plain
from powerdag_airflow.core.catalog import Catalog, Checked, check_files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+", help="a file, or a folder to search")


def main(args: argparse.Namespace) -> int:
    files: dict[Path, list[Path]] = {}
    results: list[Checked] = []
    for path in dict.fromkeys(args.paths):
        if path.is_dir():
            results.append(Catalog(path).check())
        else:
            files.setdefault(path.parent, []).append(path)
    results += map(check_files, files.values())

    faults = [fault for checked in results for fault in checked.faults]
    warnings = [warning for checked in results for warning in checked.warnings]
    for kind, findings in (("warning", warnings), ("error", faults)):
        sys.stderr.writelines(f"{kind}: {plain(str(finding))}\n" for finding in findings)
    good = sum(len(checked.plans) for checked in results)
    print(f"{_count(good, 'workflow')} ready, {_count(len(faults), 'error')}, {_count(len(warnings), 'warning')}")
    return 2 if faults else 0


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
