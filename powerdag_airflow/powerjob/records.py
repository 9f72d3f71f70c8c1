"""The server's jobs and workflows in the form in which files hold them: enums by name, and no defaults or leftovers.

A field that we do not know is kept as it is.
"""

import hashlib
import json
from enum import IntEnum
from typing import Any, Literal

from powerdag_airflow.core import masking
from powerdag_airflow.core.model import (
    DispatchStrategy,
    ExecuteType,
    NodeType,
    ProcessorType,
    Switch,
    TimeExpressionType,
    standalone,
)
from powerdag_airflow.core.model.fields import as_code
from powerdag_airflow.core.model.standalone import SCHEDULE as SCHEDULE
from powerdag_airflow.core.model.workflow import GRAPH_KEYS, Edge, Node
from powerdag_airflow.core.schedules import wrapping
from powerdag_airflow.powerjob.client import Entity

Kind = Literal["job", "workflow", "schedule"]
"""A "schedule" is the one-node workflow that starts a job on its own, and has the job's schedule if there is one."""

JOB_DEFAULTS: Entity = {
    "jobName": "",
    "jobDescription": "",
    "jobParams": "",
    "processorType": "BUILT_IN",
    "processorInfo": "",
    "executeType": "STANDALONE",
    "timeExpressionType": "API",
    "timeExpression": "",
    "lifeCycle": {},
    "maxInstanceNum": 0,
    "concurrency": 5,
    "instanceTimeLimit": 0,
    "instanceRetryNum": 0,
    "taskRetryNum": 0,
    "minCpuCores": 0,
    "minMemorySpace": 0,
    "minDiskSpace": 0,
    "designatedWorkers": "",
    "maxWorkerCount": 0,
    "dispatchStrategy": "HEALTH_FIRST",
    "dispatchStrategyConfig": "",
    "notifyUserIds": [],
    "alarmConfig": {"alertThreshold": 0, "statisticWindowLen": 0, "silenceWindowLen": 0},
    "logConfig": {},
    "advancedRuntimeConfig": {},
    "extra": "",
    "tag": "",
}
WORKFLOW_DEFAULTS: Entity = {
    "wfName": "",
    "wfDescription": "",
    "timeExpressionType": "API",
    "timeExpression": "",
    "lifeCycle": {},
    "notifyUserIds": [],
}
_NODE_DEFAULTS: Entity = {"nodeType": "JOB", "enable": True, "skipWhenFailed": False}
_BOOKKEEPING = ("gmtCreate", "gmtModified", "nextTriggerTime")
_ENUMS: dict[str, type[IntEnum]] = {
    "timeExpressionType": TimeExpressionType,
    "processorType": ProcessorType,
    "executeType": ExecuteType,
    "dispatchStrategy": DispatchStrategy,
    "nodeType": NodeType,
}


def without(record: Entity, *keys: str) -> Entity:
    return {key: value for key, value in record.items() if key not in keys}


def of_job(raw: Entity) -> Entity:
    job = _tidy(without(raw, "status", "lifecycle") | {"lifeCycle": _life_cycle(raw)}, JOB_DEFAULTS)
    if raw.get("status") == Switch.DELETED:
        job["status"] = Switch.DELETED.name
    elif raw.get("status") == Switch.DISABLE:
        job["enable"] = False
    return job


def of_workflow(raw: Entity) -> Entity:
    graph_key = next((key for key in raw if key.lower() in GRAPH_KEYS), "")
    graph = raw.get(graph_key) or {}
    return _tidy(without(raw, graph_key), WORKFLOW_DEFAULTS) | {
        "maxWfInstanceNum": raw.get("maxWfInstanceNum") or 0,
        "peWorkflowDAG": {
            "nodes": [of_node(node) for node in graph.get("nodes") or ()],
            "edges": [_tidy(without(edge, *Edge.ignored), {}) for edge in graph.get("edges") or ()],
        },
    }


def of_node(raw: Entity) -> Entity:
    return _tidy(without(raw, *Node.ignored), _NODE_DEFAULTS)


def is_scheduled(record: Entity) -> bool:
    """Whether it has a schedule, on or off."""
    return record.get("timeExpressionType", "API") not in ("API", "WORKFLOW")


def is_on(record: Entity) -> bool:
    return record.get("enable", True) and "status" not in record


def fires(record: Entity) -> bool:
    return is_scheduled(record) and is_on(record)


def holds_secret(params: str | None) -> bool:
    return bool(params and masking.secrets_in(params))


def definition(kind: Kind, record: Entity) -> Entity:
    """The part of a server's record that a file of this kind stands for. The on-off switch is not part of it."""
    if kind == "schedule":
        return {key: record[key] for key in SCHEDULE if key in record}
    return without(record, "enable", *(SCHEDULE if kind == "job" and is_scheduled(record) else ()))


def digest(record: Entity) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(kind: Kind, record: Entity) -> str:
    """Changes when the definition does. It leaves out secret params, which a hash would help to guess."""
    hidden = ("jobParams",) if holds_secret(record.get("jobParams")) else ()
    return digest(without(definition(kind, record), *hidden))


def schedule_for_airflow(record: Entity) -> Entity:
    """A schedule that fires here when this record's fires on the server."""
    schedule = standalone.schedule_of(record)
    if schedule.get("timeExpressionType") == "CRON" and "timeExpression" in schedule:
        schedule["timeExpression"] = wrapping.as_powerjob_fires(schedule["timeExpression"])
    return schedule


def _life_cycle(raw: Entity) -> Any:
    try:
        return raw.get("lifeCycle") or json.loads(raw.get("lifecycle") or "{}")
    except ValueError:  # PowerJob reads a broken one as none, too.
        return None


def _tidy(raw: Entity, defaults: Entity) -> Entity:
    tidy = {}
    for key, value in without(raw, *_BOOKKEEPING).items():
        if key in _ENUMS and (member := as_code(_ENUMS[key], value)):
            value = member.name
        elif key == "notifyUserIds" and isinstance(value, str):
            value = [int(user) for user in value.split(",") if user.strip().isdecimal()]
        elif isinstance(value, dict):
            value = {name: item for name, item in value.items() if item is not None}
        if value not in (None, "", {}, defaults.get(key)):
            tidy[key] = value
    return tidy
