"""A task that was copied is just what Airflow's constructor would have made."""

import json
import random

import pytest
from airflow.serialization.serialized_objects import DagSerialization

import powerdag_airflow
from powerdag_airflow.internals.copies import Copies
from powerdag_airflow.parsing.translator import translate
from tests.builders import workflow

JOBS = [
    {"id": 1, "processorInfo": "builtins:repr"},
    {"id": 2, "processorInfo": "builtins:str", "jobDescription": "装货"},
    {"id": 3, "processorInfo": "builtins:str", "instanceRetryNum": 2, "maxInstanceNum": 3},
    {"id": 4, "processorType": "OPERATOR", "processorInfo": "airflow.providers.standard.operators.empty.EmptyOperator"},
]
FIELDS = [
    {"nodeName": "名"},
    {"skipWhenFailed": True},
    {"airflow": {"queue": "slow", "priority_weight": 3}},
    {"airflow": {"executor_config": {"a": {"b": 1}}}},
    {"outlets": ["orders"]},
]


def state_of(task):
    """Without what belongs to its DAG."""
    state = {name: value for name, value in vars(task).items() if name not in ("_dag", "task_group")}
    arguments = state.pop("_BaseOperator__init_kwargs")
    return state, {name: value for name, value in arguments.items() if name not in ("dag", "task_group", "job")}


@pytest.mark.parametrize("seed", range(10))
def test_a_dag_is_the_same_with_copies_and_its_tasks_share_nothing(tmp_path, mocker, seed):
    chance = random.Random(seed)
    nodes = [{"nodeId": n, "jobId": chance.randint(1, 4), **chance.choice(FIELDS + [{}] * 5)} for n in range(1, 41)]
    edges = [(a, b) for b in range(2, 41) for a in chance.sample(range(1, b), min(b - 1, chance.randint(1, 2)))]
    (tmp_path / "w.json").write_text(json.dumps(workflow(nodes, edges, JOBS, airflow={"owner": "数据"})))
    plan = powerdag_airflow.load(tmp_path / "w.json")
    copied = translate(plan)
    mocker.patch.object(Copies, "make", lambda _, construct, settings: construct(**settings))
    constructed = translate(plan)

    assert DagSerialization.to_dict(copied) == DagSerialization.to_dict(constructed)
    for task in copied.tasks:
        other = constructed.task_dict[task.task_id]
        for each in (task, other):
            vars(each).pop("operator_extra_links", None)  # Each has an object of its own.
        assert (state_of(task), task.dag, task.task_group.dag) == (state_of(other), copied, copied)
    held = [each for task in copied.tasks for each in vars(task).values() if isinstance(each, list | dict | set)]
    held += [task.params for task in copied.tasks]
    assert len(set(map(id, held))) == len(held)
