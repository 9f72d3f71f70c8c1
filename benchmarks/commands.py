"""Whole processes of the command, and how loading grows. Run as a module, this is one load."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import authoring, shapes
from benchmarks.measure import apart, compare, duration, medians, row
from powerdag_airflow import load


def whole(program, *args):
    began = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name(program), *args], check=True, capture_output=True)
    return time.perf_counter() - began


def written(root, shape):
    Path(root, "bench_jobs.py").write_text(authoring.JOBS_MODULE)
    path = Path(root, f"{shape.name}{shape.size}.json")
    path.write_text(authoring.ours(shape, jobs=authoring.JOBS))
    return path


def main(seed):
    with tempfile.TemporaryDirectory() as root:
        for shape in (shapes.chain(20), shapes.branches(20)):
            start_up(shape, written(root, shape))
        for make in (shapes.chain, shapes.fan, shapes.diamonds, shapes.branches, lambda n: shapes.tangle(n, seed)):
            small, large = make(10_000), make(100_000)
            growth(large, written(root, small), written(root, large))


def start_up(shape, path):
    sides = ("powerdag", "check", path), ("powerdag", "run", path), ("python", "-c", "import airflow.sdk")
    check, run, peer = medians(9, *(lambda side=side: whole(*side) for side in sides))
    compare(f"`powerdag check`, {shape}", check, "`import airflow.sdk`", peer)
    compare(f"`powerdag run`, {shape}", run, "`import airflow.sdk`", peer)


def growth(shape, *paths):
    small, large = medians(5, *(lambda path=path: apart(__name__, path)[0] for path in paths))
    less, more = (apart(__name__, path)[1] for path in paths)
    sides = f"{duration(large)}, {more:.0f} MiB", f"a tenth of it: {duration(small)}, {less:.0f} MiB"
    row(f"Load and check {shape}", *sides, f"{large / small:.1f}x the time, {more / less:.1f}x the memory")


def peak():
    """In MiB. getrusage would start from the parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


if __name__ == "__main__":
    given = Path(sys.argv[1])
    load(given.with_name("branches20.json"))  # Start-up would flatter the ratio.
    before, began = peak(), time.perf_counter()
    plan = load(given)
    print(time.perf_counter() - began, peak() - before)
