"""What an alarm says. It holds no parameters and no context, and known secrets are masked in the rest."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

from powerdag_airflow.core import masking
from powerdag_airflow.core.alarms import LATE
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.report import Report, Status
from powerdag_airflow.runs.outline import Outline
from powerdag_airflow.runs.store import RunFacts

RESULT_CHARS = 2_000
_NAME_CHARS = 200
_CODES = {Status.WAITING: 1, Status.RUNNING: 2, Status.FAILED: 3, Status.SUCCEED: 4, Status.STOPPED: 10}
_VERBS = {
    Status.RUNNING: "started",
    Status.FAILED: "failed",
    Status.SUCCEED: "succeeded",
    Status.STOPPED: "was stopped",
}


@dataclass(frozen=True)
class Alarm:
    """A change in the status of one run. Times are epoch seconds."""

    status: Status
    dag_id: str
    run_id: str
    workflow_name: str
    result: str = ""
    failed_node: str = ""
    """Names from this workflow down through nested ones, as in `load > copy (node 4)`."""
    start: float | None = None
    end: float | None = None
    base_url: str = ""
    workflow_id: int | None = None
    app_id: int | None = None
    time_expression_type: int = 1
    time_expression: str = ""
    late: bool = False
    """The run is still under way, past its workflow's `lateAfter`."""

    @property
    def event(self) -> str:
        """As a channel's "on" names it."""
        return LATE if self.late else str(self.status)

    @property
    def url(self) -> str:
        path = f"dags/{quote(self.dag_id, safe='')}/runs/{quote(self.run_id, safe='')}"
        return f"{self.base_url.rstrip('/')}/{path}" if self.base_url else ""

    @property
    def title(self) -> str:
        return f"Workflow {_one_line(self.workflow_name)} {'is late' if self.late else _VERBS[self.status]}"

    @property
    def text(self) -> str:
        lines = {
            "DAG": self.dag_id,
            "Run": _one_line(self.run_id),
            "Failed at": self.failed_node,
            "Started": _clock(self.start),
            "Ended": _clock(self.end),
            "Link": self.url,
            "Result": self.result,  # Last, since it may have lines of its own.
        }
        return "\n".join([self.title, *(f"{label}: {value}" for label, value in lines.items() if value)])

    def to_json(self) -> dict[str, Any]:
        """PowerJob's WorkflowInstanceAlarm, then our own fields. As there, a field with no value is left out."""
        run = f"{self.dag_id}/{self.run_id}/{self.workflow_id}".encode()
        fields = {
            "appId": self.app_id,
            "workflowId": self.workflow_id,
            "workflowName": self.workflow_name,
            "wfInstanceId": int(hashlib.sha256(run).hexdigest()[:13], 16),  # A number, as receivers expect.
            "status": _CODES[self.status],
            "result": self.result,
            "actualTriggerTime": self.start and round(self.start * 1000),
            "finishedTime": self.end and round(self.end * 1000),
            "timeExpressionType": self.time_expression_type,
            "timeExpression": self.time_expression,
            "statusName": self.event,
            "dagId": self.dag_id,
            "runId": self.run_id,
            "failedNode": self.failed_node,
            "url": self.url,
        }
        return {key: value for key, value in fields.items() if value not in (None, "")}


def alarm_of(outline: Outline, report: Report, run: RunFacts) -> Alarm:
    """The alarm about one workflow of an Airflow run: the run's own, or a child that ran inside one of its tasks."""
    about = outline.data["alarms"]
    result = "" if report.result is None else compact(report.result)
    # Masked before it is cut, or the start of a secret could be left.
    result = masking.mask(result, masking.secrets_in(result))
    return Alarm(
        status=report.status,
        dag_id=run.dag_id,
        run_id=run.run_id,
        workflow_name=outline.data["name"],
        result=_cut(result, RESULT_CHARS),
        failed_node=_failed_node(report) if report.status is Status.FAILED else "",
        start=report.start or run.start,
        end=report.end or run.end,
        workflow_id=outline.data["workflowId"] and int(outline.data["workflowId"]),
        app_id=about["appId"],
        time_expression_type=about["timeExpressionType"],
        time_expression=about["timeExpression"],
    )


def _failed_node(report: Report) -> str:
    if report.failed_node not in report.nodes:
        return ""
    node = report.nodes[report.failed_node]
    below = _failed_node(node.child) if node.child else ""
    return f"{_one_line(node.name)} > {below}" if below else f"{_one_line(node.name)} (node {report.failed_node})"


def _one_line(text: str) -> str:
    return _cut(" ".join("".join(char if char.isprintable() else " " for char in text).split()), _NAME_CHARS)


def _cut(text: str, most: int) -> str:
    text = text if len(text) <= most else f"{text[:most]}..."
    return text.encode(errors="replace").decode()  # Half of a surrogate pair cannot be sent.


def _clock(at: float | None) -> str:
    return f"{datetime.fromtimestamp(at, timezone.utc):%Y-%m-%d %H:%M:%S} UTC" if at else ""
