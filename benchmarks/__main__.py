import argparse
import os
import random
import tempfile
from functools import partial

from benchmarks import commands, crowd, editor, for_each, in_process, java, parsing, processor, scheduled, traffic
from benchmarks.measure import row

GROUPS = {
    "parsing": parsing.main,
    "processor": processor.main,
    "crowd": crowd.main,
    "commands": commands.main,
    "in-process": in_process.main,
    "tuned": partial(scheduled.main, tuned=True),
    "defaults": partial(scheduled.main, tuned=False),
    "for-each": for_each.main,
    "bytes": traffic.main,
    "editor": editor.main,
}

parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; default: all")
parser.add_argument(
    "--seed", type=int, default=random.randrange(10_000), help="of the random inputs; default: a new one"
)
parser.add_argument("--powerjob", metavar="URI", help="a server for the group java: http://APP:PASSWORD@127.0.0.1:7700")
args = parser.parse_args()
if args.powerjob:
    GROUPS["java"] = partial(java.main, server=args.powerjob)
elif "java" in args.groups:
    parser.error("the group java needs --powerjob")
if unknown := set(args.groups) - GROUPS.keys():
    parser.error(f"there is no group {min(unknown)}")

with tempfile.TemporaryDirectory() as home:
    os.environ |= {"AIRFLOW_HOME": home, "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "600", "DO_NOT_TRACK": "1"}
    print(f"Seed {args.seed}\n")
    row("Work", "Ours", "Peer", "Ratio")
    row(*["---"] * 4)
    for name in args.groups or GROUPS:
        GROUPS[name](args.seed)
