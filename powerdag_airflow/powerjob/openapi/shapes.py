"""DAGs and runs in the shapes that the client parses, with PowerJob's numbers."""

from datetime import datetime
from typing import Any

from powerdag_airflow.core.model import NodeType, Switch, TimeExpressionType, compact
from powerdag_airflow.powerjob.gateway.cluster import id_of
from powerdag_airflow.powerjob.instance_ids import millis
from powerdag_airflow.powerjob.openapi import labels, start_text
from powerdag_airflow.powerjob.openapi.airflow_api import Json
from powerdag_airflow.powerjob.openapi.directory import Target
from powerdag_airflow.powerjob.openapi.instances import Instance

JOB_STATUS = {"WAITING": 1, "RUNNING": 3, "FAILED": 4, "SUCCEED": 5, "CANCELED": 9, "STOPPED": 10}
WORKFLOW_STATUS = {"WAITING": 1, "RUNNING": 2, "FAILED": 3, "SUCCEED": 4, "STOPPED": 10}
_ENDED_BY_USER = {"CANCELED": "canceled by user", "STOPPED": "stopped by user"}
_STANDALONE = 1


def job(target: Target, outline: Json) -> Json:
    about, node = outline[labels.OUTLINE_KEY], outline["nodes"][0]
    fields: Json = about.get("job", {})
    return fields | {
        "id": target.id,
        "appId": id_of(target.app),
        "jobParams": node["params"],
        "processorInfo": node["processor"],
        "timeExpressionType": about["timeExpressionType"],
        "timeExpression": about["timeExpression"],
        "lifecycle": about["lifeCycle"] and compact(about["lifeCycle"]),
        **_switch(target, about),
    }


def workflow(target: Target, outline: Json) -> Json:
    about = outline[labels.OUTLINE_KEY]
    switch = _switch(target, about)
    return switch | {
        "id": target.id,
        "appId": id_of(target.app),
        "wfName": outline["name"],
        "wfDescription": outline["description"],
        "peworkflowDAG": _graph(outline),
        "timeExpressionType": TimeExpressionType(about["timeExpressionType"]).name,
        "timeExpression": about["timeExpression"],
        "maxWfInstanceNum": about["maxWfInstanceNum"],
        "enable": switch["status"] == Switch.ENABLE,
    }


def job_status(instance: Instance, reported: str) -> str:
    """`reported` is the status in the run's report."""
    if reported == "STOPPED" and instance.noted.get("canceled") and not instance.run["start_date"]:
        return "CANCELED"
    return "WAITING" if reported == "RUNNING" and instance.run["state"] == "queued" else reported


def job_instance_as_listed(instance: Instance) -> Json:
    """The fields that need no report."""
    run, noted = instance.run, instance.noted
    return {
        "instanceId": instance.id,
        "jobId": instance.target.id,
        "appId": id_of(instance.target.app),
        "type": _STANDALONE,
        "outerKey": noted.get("outerKey"),
        "extendValue": noted.get("extendValue"),
        "expectedTriggerTime": instance.due,
        "gmtCreate": instance.due,
        "gmtModified": millis(run["end_date"] or run["start_date"] or run["run_after"]),
    }


def job_instance(instance: Instance, view: Json) -> Json:
    report, declared = view["report"], view["outline"]["nodes"][0]
    node, status = report["nodes"][declared["id"]], job_status(instance, report["status"])
    # A run can fail before its job does, as when it is out of time.
    result = node.get("result") if node["status"] == status else report.get("result")
    return job_instance_as_listed(instance) | {
        "status": JOB_STATUS[status],
        "result": _ENDED_BY_USER.get(status) or _text(result),
        "jobParams": declared["params"],
        "instanceParams": start_text.from_init_params(report.get("initParams")),
        "runningTimes": node.get("tries", 0),
        "actualTriggerTime": _time(node.get("start")),
        "finishedTime": _time(report.get("end")),
    }


def workflow_instance(instance: Instance, view: Json) -> Json:
    report = view["report"]
    return {
        "id": instance.id,
        "wfInstanceId": instance.id,
        "workflowId": instance.target.id,
        "appId": id_of(instance.target.app),
        "status": WORKFLOW_STATUS[report["status"]],
        "result": _ENDED_BY_USER.get(report["status"]) or _text(report.get("result")),
        "wfInitParams": start_text.from_init_params(report.get("initParams")),
        "wfContext": compact(report["context"]),
        "dag": compact(_graph_as_run(view["outline"], report["nodes"])),
        "expectedTriggerTime": instance.due,
        "actualTriggerTime": _time(report.get("start")),
        "finishedTime": _time(report.get("end")),
        "gmtCreate": instance.due,
        "gmtModified": _time(report.get("end") or report.get("start")) or instance.due,
    }


def _switch(target: Target, about: Json) -> Json:
    is_on = about["enable"] and not target.dag["is_paused"]
    fires = _time(target.dag["next_dagrun_run_after"]) if is_on else None
    return {"status": Switch.ENABLE if is_on else Switch.DISABLE, "nextTriggerTime": fires}


def _graph(outline: Json) -> Json:
    about = outline.get(labels.OUTLINE_KEY, {})
    job_ids, with_params = about.get("jobIds", {}), set(about.get("withNodeParams", ()))
    nodes = [
        {
            "nodeId": int(node["id"]),
            "nodeType": NodeType[node["type"]],
            "jobId": job_ids.get(node["id"]),
            "nodeName": node["name"],
            "nodeParams": node["params"] if node["id"] in with_params else None,
            "enable": node["enable"],
            "skipWhenFailed": node["skipWhenFailed"],
        }
        for node in outline["nodes"]
    ]
    edges = [
        {"from": int(edge["from"]), "to": int(edge["to"]), "property": edge["property"] or None}
        for edge in outline["edges"]
    ]
    return {"nodes": nodes, "edges": edges}


def _graph_as_run(outline: Json, records: Json) -> Json:
    graph = _graph(outline)
    for node in graph["nodes"]:
        record = records[str(node["nodeId"])]
        node["status"], node["result"] = JOB_STATUS[record["status"]], _text(record.get("result"))
        node["startTime"], node["finishedTime"] = _local_time(record.get("start")), _local_time(record.get("end"))
        if record["status"] == "CANCELED":
            node["enable"], node["disableByControlNode"] = False, True
    return graph


def _text(result: Any) -> str | None:
    return None if result is None else compact(result)


def _time(iso_time: str | None) -> int | None:
    return millis(iso_time) if iso_time else None


def _local_time(iso_time: str | None) -> str | None:
    """A server writes a node's times in its own zone."""
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M:%S}" if iso_time else None
