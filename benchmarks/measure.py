"""Takes turns between the sides, so that a slow minute hits them alike, and prints each row as it comes."""

import statistics
import subprocess
import sys


def medians(rounds, *sides):
    """Each side is a function that returns its own figure."""
    taken = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*taken, strict=True)]


def apart(module, *args, timeout=None, env=None):
    """The numbers on the last line that a module prints, run in a process of its own."""
    command = [sys.executable, "-m", module, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=env)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return [float(word) for word in done.stdout.splitlines()[-1].split()]


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(work, ours, peer, theirs):
    ratio = f"{theirs / ours:.2f}x faster" if theirs >= ours else f"{ours / theirs:.2f}x their time"
    row(work, duration(ours), f"{peer}: {duration(theirs)}", ratio)
