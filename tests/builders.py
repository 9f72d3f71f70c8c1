"""Small workflows for tests, on the jobs of sample_jobs.py."""

import json
from itertools import pairwise

JOBS = [{"id": 1, "processorInfo": "sample_jobs:act"}]


def job(node_id, fields=None, **params):
    return {"nodeId": node_id, "jobId": 1, "nodeParams": json.dumps(params, default=str), **(fields or {})}


def decision(node_id, script, **fields):
    return {"nodeId": node_id, "nodeType": 2, "nodeParams": script, **fields}


def nested(node_id, workflow_id, **fields):
    return {"nodeId": node_id, "nodeType": 3, "jobId": workflow_id, **fields}


def graph(nodes, edges=None):
    """An edge is (from, to) or (from, to, property). With no edges given, the nodes form a chain."""
    edges = pairwise(node["nodeId"] for node in nodes) if edges is None else edges
    return {"nodes": nodes, "edges": [dict(zip(("from", "to", "property"), edge, strict=False)) for edge in edges]}


def workflow(nodes, edges=None, jobs=JOBS, **fields):
    return {**graph(nodes, edges), "jobs": jobs, **fields}


def bundle(*graphs, jobs=JOBS, **fields):
    """Workflows 1, 2 and so on."""
    return {"workflows": [{"id": n, "dag": each, **fields} for n, each in enumerate(graphs, 1)], "jobs": jobs}


def runs(journal):
    """What each run of a job with this `journal` saw."""
    return [json.loads(line) for line in journal.read_text().splitlines()] if journal.exists() else []


def statuses(report):
    return {int(node_id): node["status"] for node_id, node in report["nodes"].items()}
