"""test_model.py's random faults, on graphs with parameters, "runWhen" and "forEach"."""

import json
import random
from contextlib import suppress

import pytest

import powerdag_airflow
from powerdag_airflow import BadInput
from powerdag_airflow.runs.outline import split_key
from tests.builders import bundle, decision, graph, nested
from tests.runs.ways import InProcess, OnAirflow, statuses

SEEDS = [*range(40), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(40, 400))]
JOBS = [{"id": 1, "processorInfo": f"{__name__}:act"}]
PARAMS = {"day": "{{ fire_time.to_date_string() }}", "list": ["a", "b", "c"]}


class World:
    """What the jobs do, and have done. A job goes by its node's id and its item."""

    def __init__(self, rng, failing):
        World.current, self.failing, self.log = self, failing, []
        size, nodes, edges = rng.randint(3, 8), [], []
        for n in range(1, size + 1):
            has_parent, later = any(edge[1] == n for edge in edges), range(n + 1, size + 1)
            fields = {"runWhen": rng.choice(["succeeded", "succeeded", "always", "failed" if has_parent else "always"])}
            if len(later) > 1 and rng.random() < 0.2:
                script = "status.values().contains('FAILED')" if rng.random() < 0.5 else rng.choice(["true", "false"])
                nodes.append(decision(n, script, **fields))
                edges += zip((n, n), rng.sample(later, 2), ("true", "false"), strict=True)
                continue
            fields |= {"forEach": {"items": rng.choice(["list", "list", "`[]`"])}} if rng.random() < 0.35 else {}
            fields |= {"enable": rng.random() > 0.1}
            if rng.random() < 0.25:
                nodes.append(nested(n, 2, params={"node": n}, execution=rng.choice(["tasks", "fused"]), **fields))
            else:
                nodes.append({"nodeId": n, "jobId": 1, "nodeParams": str(n), **fields})
            edges += [(n, target) for target in later if rng.random() < 0.4]
        self.nodes = {node["nodeId"]: node for node in nodes}
        self.document = bundle(graph(nodes, edges), graph([{"nodeId": 1, "jobId": 1}]), jobs=JOBS, params=PARAMS)


def act(ctx):
    world, context = World.current, ctx.workflow_context
    who = int(ctx.job_params or context["node"]), context.get("item")
    assert context["day"] == "2030-01-01"
    world.log.append(who)
    if world.failing(who):
        raise RuntimeError("on purpose")
    return list(who)


def succeeded(report):
    """The jobs whose success is on record."""
    for node_id, node in report.nodes.items():
        items = node.child.nodes.values() if node.child and node.child.for_each else [node]
        results = (each.result for each in items if each.status == "SUCCEED")
        yield from (tuple(result) for result in results if isinstance(result, list) and node_id in result)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_three_ways_agree_through_a_failure_and_a_retry(airflow, seed):
    ends = []
    for way in (InProcess(airflow, "tasks"), OnAirflow(airflow, "tasks"), OnAirflow(airflow, "fused")):
        world = World(random.Random(seed), lambda who: random.Random(f"{seed}{who}").random() < 0.25)
        for node in world.nodes.values():
            node["skipWhenFailed"] = (seed + node["nodeId"]) % 4 == 0
        world.document["workflows"][0]["continueOnFailure"] = True  # Or a race would say which branches start.
        first = way.run(world.document)
        end = [first.status, statuses(first), sorted(world.log, key=str)]
        world.failing = lambda who: False
        last = way.retry() if first.status == "FAILED" else first
        ends.append([*end, last.status, statuses(last), sorted(world.log, key=str)])
    assert ends[0] == ends[1] == ends[2], json.dumps(world.document)
    assert ends[0][3] == "SUCCEED"


@pytest.mark.parametrize("execution", ["tasks", "fused"])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_finished_job_or_item_runs_again_unasked(airflow, seed, execution):
    rng = random.Random(seed)
    world, way = World(rng, lambda who: rng.random() < 0.3), OnAirflow(airflow, execution)
    path = way.save(world.document)
    run, finished, cleared = airflow.trigger("top"), set(), False

    def clear_some():
        nonlocal cleared
        names = airflow.clear(run, [rng.choice(list(run.instances))], downstream=True)
        asked = {split_key(name)[0].split("_")[1] for name in names if name.startswith("node")}
        finished.difference_update([who for who in finished if execution == "fused" or str(who[0]) in asked])
        cleared = True

    actions = {
        lambda: airflow.stop(rng.choice(list(airflow.runs.values()))): 2,
        lambda: run.state == "running" and airflow.mark_run_failed(run): 1,
        lambda: airflow.retry(run): 8,
        lambda: run.state == "failed" and airflow.clear(run, only_failed=True): 3,
        lambda: airflow.workers and airflow.kill(rng.choice(airflow.workers)): 2,
        clear_some: seed % 2 * 2,
    }

    def check():
        again = [who for who in world.log if who in finished and world.nodes[who[0]]["runWhen"] == "succeeded"]
        assert again == [], json.dumps(world.document)
        world.log.clear()
        finished.update(() if cleared else succeeded(airflow.report(run)))

    for _ in range(200):
        moves = airflow.moves()
        with suppress(BadInput):
            (
                rng.choice(moves)
                if moves and rng.random() < 0.92
                else rng.choices(*zip(*actions.items(), strict=True))[0]
            )()
        check()
    world.failing = lambda who: False
    for _ in range(4):
        airflow.run_until(choose=rng.choice)
        check()
        if airflow.report(run).status != "SUCCEED":
            airflow.retry(run)
    report = airflow.report(run)
    fresh = powerdag_airflow.run(powerdag_airflow.load(path, "top"), fire_time="2030-01-01T18:00Z")
    assert report.status == "SUCCEED", {name: each.state for name, each in run.instances.items()}
    if not cleared:
        assert statuses(report) == statuses(fresh), json.dumps(world.document)
        assert [node.result for node in report.nodes.values()] == [node.result for node in fresh.nodes.values()]
