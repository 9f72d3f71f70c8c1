"""The in-process engine. Run as a module, this times one tool on one shape, without building the graph."""

import random
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypedDict

from benchmarks import shapes
from benchmarks.measure import apart, duration, row
from powerdag_airflow import Flow, Status

SIZE, PATIENCE = 10_000, 25
SHAPES = {"chain": shapes.chain, "fan": shapes.fan, "diamonds": shapes.diamonds, "tangle": shapes.tangle}


def nothing(*_):
    return None


def powerdag(shape, work=lambda node: nothing):
    flow, refs = Flow(), {}
    for node, parents in shape.parents.items():
        refs[node] = flow.job(work(node), after=[refs[parent] for parent in parents])
    flow.plan()

    def run():
        assert flow.run().status is Status.SUCCEED

    return run


def dask(shape):
    from dask.task_spec import Task, TaskRef
    from dask.threaded import get

    tasks = {f"n{n}": Task(f"n{n}", nothing, *(TaskRef(f"n{a}") for a in some)) for n, some in shape.parents.items()}
    return partial(get, tasks, [f"n{n}" for n in shape.leaves])


def hamilton(shape):
    """Its default executor, which is its fastest: one thread, and so no parallel branches."""
    from hamilton import ad_hoc_utils, driver

    functions = (
        f"def n{n}({', '.join(f'n{a}: int' for a in some)}) -> int: return 0" for n, some in shape.parents.items()
    )
    built = driver.Builder().with_modules(ad_hoc_utils.module_from_source("\n".join(functions))).build()
    return partial(built.execute, [f"n{n}" for n in shape.leaves])


def langgraph(shape):
    from langgraph.graph import START, StateGraph

    graph = StateGraph(TypedDict("State", {"n": int}))
    for n, parents in shape.parents.items():
        graph.add_node(f"n{n}", lambda state: None)
        graph.add_edge([f"n{a}" for a in parents] if parents[1:] else f"n{parents[0]}" if parents else START, f"n{n}")
    return partial(graph.compile().invoke, {"n": 0}, {"recursion_limit": 2 * SIZE})


TOOLS = {"powerdag": powerdag, "Hamilton": hamilton, "Dask": dask, "LangGraph": langgraph}


def per_node(tool, shape, seed):
    try:
        return apart(__name__, tool, shape, seed, timeout=PATIENCE)[0] / SIZE
    except subprocess.TimeoutExpired:
        return None


def main(seed):
    for shape in SHAPES:
        ours, *theirs = (per_node(tool, shape, seed) for tool in TOOLS)
        peers = zip(list(TOOLS)[1:], theirs, strict=True)
        said = ", ".join(f"{tool}: {duration(each) if each else f'no end in {PATIENCE} s'}" for tool, each in peers)
        best = min(filter(None, theirs))
        row(f"Overhead per node, {shape} of {SIZE:,}", duration(ours), said, f"{best / ours:.2f}x lower")
    for shape in (shapes.diamonds(20), shapes.fan(200), shapes.tangle(200, seed)):
        sleeps(shape, random.Random(seed))


def sleeps(shape, rng):
    naps, ends = {node: rng.uniform(0.02, 1 if shape.name == "fan" else 0.2) for node in shape.parents}, {}
    for node, parents in shape.parents.items():
        ends[node] = naps[node] + max((ends[parent] for parent in parents), default=0)
    took, path = timed(powerdag(shape, lambda node: lambda ctx: time.sleep(naps[node])), 3), max(ends.values())
    row(f"Uneven sleeps, {shape}", duration(took), f"critical path: {duration(path)}", f"{took / path - 1:.2%} over")


def timed(run, rounds):
    taken = []
    while len(taken) < rounds and sum(taken) < 5:
        began = time.perf_counter()
        run()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken)


def time_here(tool, name, seed):
    shape = shapes.tangle(SIZE, int(seed)) if name == "tangle" else SHAPES[name](SIZE)
    print(timed(TOOLS[tool](shape), 15))


if __name__ == "__main__":
    # Hamilton walks its graph by recursion.
    sys.setrecursionlimit(20 * SIZE)
    threading.stack_size(512 * 2**20 if sys.argv[1] == "Hamilton" else 0)
    with ThreadPoolExecutor(1) as roomy:
        roomy.submit(time_here, *sys.argv[1:]).result()
