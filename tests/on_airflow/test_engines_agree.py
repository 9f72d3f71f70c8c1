"""Seeded random graphs end alike in process and on Airflow."""

import random

import pytest

import powerdag_airflow
from tests.builders import bundle, decision, graph, job, nested

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


def random_graph(rng, prefix, child):
    """Each node has a key of its own, and only a tolerated node fails, so that no race can decide the outcome."""
    size = rng.randint(4, 8)
    nodes, edges = [], []
    for n in range(1, size + 1):
        later = range(n + 1, size + 1)
        fields = {"enable": rng.random() > 0.15}
        if len(later) > 1 and rng.random() < 0.3:
            nodes.append(decision(n, f"context.level.toInteger() > {rng.randint(0, 9)}", **fields))
            edges += [(n, target, side) for target, side in zip(rng.sample(later, 2), ("true", "false"), strict=True)]
            continue
        if child and rng.random() < 0.2:
            nodes.append(nested(n, child, isolateContext=rng.random() < 0.3, **fields))
        else:
            fails = rng.random() < 0.25
            nodes.append(job(n, fields | {"skipWhenFailed": fails}, append={f"{prefix}{n}": [n]}, fail=fails, result=n))
        edges += [(n, target) for target in later if rng.random() < 0.35]
    return graph(nodes, edges)


def outcome(report):
    nodes = {
        node_id: (node["status"], outcome(node["child"])[::2] if "child" in node else node["result"])
        for node_id, node in report["nodes"].items()
    }
    return report["status"], report["context"], nodes


@pytest.mark.parametrize("seeds", [range(8), range(8, 80)], ids=["few", "many"])
def test_both_engines_give_the_same_outcome(airflow, seeds):
    expected = {}
    for seed in seeds:
        rng = random.Random(seed)
        document = bundle(random_graph(rng, "a", 2), random_graph(rng, "b", None), maxWfInstanceNum=0)
        path = airflow.add(f"agree{seed}", document, parse=False)
        report = powerdag_airflow.run(powerdag_airflow.load(path, 1), {"level": seed % 10})
        expected[seed] = outcome(report.to_json())
    airflow.parse()
    started = {seed: airflow.run(f"agree{seed}_1", {"level": seed % 10}) for seed in seeds}
    assert {seed: outcome(airflow.wait(f"agree{seed}_1", run_id, 900)) for seed, run_id in started.items()} == expected
