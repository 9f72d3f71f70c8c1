"""One shape, as a user of each tool would write it."""

import json

import yaml

JOBS = [{"id": 1, "processorInfo": "bench_jobs:ours"}]
JOBS_MODULE = """
def ours(ctx):
    ctx.append("n", 1)


def theirs():
    return 1


def choose(ti, if_true, if_false):
    return if_true if ti.xcom_pull(task_ids="node_1") == 1 else if_false
"""
STANDARD = "airflow.providers.standard.operators"


def ours(shape, **fields):
    nodes = {n: {"nodeId": n, "nodeName": f"Step {n}", "jobId": 1} for n in shape.parents}
    for n in shape.disabled:
        nodes[n]["enable"] = False
    for n in shape.decisions:
        nodes[n] = {"nodeId": n, "nodeType": 2, "nodeParams": "context.n == '1'"}
    edges = [
        {"from": a, "to": b} | ({"property": str(b == shape.decisions[a][0]).lower()} if a in shape.decisions else {})
        for a, b in shape.edges
    ]
    return json.dumps({"peWorkflowDAG": {"nodes": list(nodes.values()), "edges": edges}, **fields}, indent=2)


def _tasks(shape):
    """The operator, the function and the other arguments of each task."""
    for n, parents in shape.parents.items():
        arguments = {"trigger_rule": "none_failed_min_one_success"} if shape.decisions and len(parents) > 1 else {}
        if n in shape.decisions:
            sides = dict(zip(("if_true", "if_false"), (f"node_{each}" for each in shape.decisions[n]), strict=True))
            yield n, "python.BranchPythonOperator", "choose", arguments | {"op_kwargs": sides}
        elif n in shape.disabled:
            yield n, "empty.EmptyOperator", None, arguments
        else:
            yield n, "python.PythonOperator", "theirs", arguments


def dag_factory(shape, dag_id):
    tasks = {
        f"node_{n}": {"operator": f"{STANDARD}.{operator}", "dependencies": [f"node_{a}" for a in shape.parents[n]]}
        | ({"python_callable": f"bench_jobs.{function}"} if function else {})
        | arguments
        for n, operator, function, arguments in _tasks(shape)
    }
    return yaml.safe_dump({dag_id: {"schedule": None, "tasks": tasks}})


def airflows_yaml(shape, dag_id):
    """It has no way to name a Python function, so a task is a stock operator that needs none."""
    tasks = [
        {"id": f"node_{n}", "needs": [f"node_{a}" for a in shape.parents[n]]}
        | ({"uses": f"{STANDARD}.bash.BashOperator", "with": {"bash_command": "true"}} if function else {})
        | {key: value for key, value in arguments.items() if key == "trigger_rule"}
        for n, _, function, arguments in _tasks(shape)
    ]
    schema = "https://airflow.apache.org/schemas/dag/2026-10-30.json"
    return yaml.safe_dump({"$schema": schema, "dag_id": dag_id, "tasks": tasks})


def stock(shape, dag_id):
    lines = [f"from {STANDARD} import empty, python", "import bench_jobs", *_opening(dag_id)]
    for n, operator, function, arguments in _tasks(shape):
        call = f"python_callable=bench_jobs.{function}, " if function else ""
        lines.append(f"    node_{n} = {operator}(task_id='node_{n}', {call}**{arguments})")
    return "\n".join([*lines, *(f"    node_{a} >> node_{b}" for a, b in shape.edges)])


def stock_parent(dag_id, child, **arguments):
    arguments |= {"task_id": "node_1", "trigger_dag_id": child, "wait_for_completion": True, "deferrable": True}
    lines = [f"from {STANDARD}.trigger_dagrun import TriggerDagRunOperator", *_opening(dag_id)]
    return "\n".join([*lines, f"    TriggerDagRunOperator(**{arguments})"])


def _opening(dag_id):
    return ["from airflow.sdk import DAG", f"with DAG({dag_id!r}, is_paused_upon_creation=False):"]
