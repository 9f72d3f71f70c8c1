"""The messages of PowerJob's HTTP worker protocol, as versions 4.3 to 5.1 write them."""

import json
from datetime import datetime, timezone
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from powerdag_airflow.core.model.fields import compact
from powerdag_airflow.powerjob.gateway.api import Beat, JobRequest, Outcome, Progress

FAILED, SUCCEED = 4, 5

_LEVELS = {1: "DEBUG", 2: "INFO", 3: "WARN", 4: "ERROR"}
_LEVEL_OFF = 99
_OFFLINE_LOG_TYPES = (2, 3, 999)
_TRACKER_RUNS_NO_TASKS = 11
_ALARM_FIELDS = ("alertThreshold", "statisticWindowLen", "silenceWindowLen")


def _without_half_characters(value: object) -> object:
    """Workers shorten long results by UTF-16 unit, which can leave half of an emoji."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_without_half_characters)]
Name = Annotated[str, Field(max_length=1024), BeforeValidator(_without_half_characters)]
Long = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Metrics(Message):
    """Memory and disk are in GB."""

    cpu_processors: float = 0
    cpu_load: float = 0
    jvm_used_memory: float = 0
    jvm_max_memory: float = 0
    disk_used: float = 0
    disk_total: float = 0
    score: int = 0

    def suits(self, order: JobRequest) -> bool:
        # A load of zero or less means that the system does not report one.
        short_of_cpu = self.cpu_load > 0 and order.min_cpu_cores > 0 and self.idle_cores <= order.min_cpu_cores
        short_of_memory = self.jvm_max_memory - self.jvm_used_memory < order.min_memory_space
        short_of_disk = self.disk_total - self.disk_used < order.min_disk_space
        return not (short_of_cpu or short_of_memory or short_of_disk)

    @property
    def idle_cores(self) -> float:
        return self.cpu_processors - self.cpu_load


class Heartbeat(Message):
    worker_address: Name
    app_name: Name
    app_id: Long = 0
    tag: Name = ""
    version: Name = ""
    overload: bool = False
    system_metrics: Metrics = Metrics()


class StatusReport(Message):
    instance_id: Long
    source_address: Name
    instance_status: int
    result: Text = ""
    appended_wf_context: dict[Text, Text] = {}
    total_task_num: Long = 0
    succeed_task_num: Long = 0
    failed_task_num: Long = 0
    need_alert: bool = False
    alert_content: Text = ""

    @property
    def outcome(self) -> Outcome | None:
        """None while the job runs."""
        if self.instance_status not in (SUCCEED, FAILED):
            return None
        return Outcome(succeeded=self.instance_status == SUCCEED, result=self.result, appended=self.appended_wf_context)

    @property
    def progress(self) -> Progress:
        return Progress(total=self.total_task_num, succeeded=self.succeed_task_num, failed=self.failed_task_num)


class LogEntry(Message):
    instance_id: Long
    log_time: int = Field(default=0, ge=0, lt=2**47)
    log_level: int = 2
    log_content: Text = ""

    def line(self, worker: str) -> str:
        when = datetime.fromtimestamp(self.log_time / 1000, timezone.utc).isoformat(timespec="milliseconds")
        return f"{when} [{worker}] {_LEVELS.get(self.log_level, 'INFO')} {self.log_content}"


class LogReport(Message):
    worker_address: Name
    instance_log_contents: list[LogEntry] = []


class ClusterQuery(Message):
    app_id: Long
    job_id: Long


def logs_online(order: JobRequest) -> bool:
    """Whether the job's logConfig lets workers send its log here."""
    return order.log_config.get("type") not in _OFFLINE_LOG_TYPES and order.log_config.get("level") != _LEVEL_OFF


def run_request(order: JobRequest, instance_id: int, workers: list[str]) -> dict[str, object]:
    request: dict[str, object] = {
        "instanceId": instance_id,
        "jobId": order.job_id,
        # Without this id, the worker neither reads the context nor keeps appends.
        "wfInstanceId": None if order.standalone else order.wf_instance_id or instance_id,
        "allWorkerAddress": workers,
        "maxWorkerCount": max(0, order.max_worker_count),
        "executeType": order.execute_type.name,
        "processorType": order.processor_type.name,
        "processorInfo": order.processor_info,
        "jobParams": order.job_params,
        "instanceParams": order.instance_params if order.standalone else compact(order.context),
        "instanceTimeoutMS": order.instance_time_limit,
        "threadConcurrency": order.concurrency,
        "taskRetryNum": order.task_retry_num,
        "timeExpressionType": "WORKFLOW",
        "logConfig": json.dumps(order.log_config),
    }
    # Workers before 4.3.8 refuse a request with this field, so it is sent only where it changes something.
    if str(order.advanced_runtime_config.get("taskTrackerBehavior")) == str(_TRACKER_RUNS_NO_TASKS):
        request["advancedRuntimeConfig"] = json.dumps({"taskTrackerBehavior": _TRACKER_RUNS_NO_TASKS})
    return request | _repeating(order.beat) if order.beat else request


def _repeating(beat: Beat) -> dict[str, object]:
    fields = {"timeExpressionType": beat.kind, "timeExpression": str(beat.milliseconds)}
    # With none, the worker tells of a failure and is then quiet for five minutes. The console's "none" is all zeros.
    alarm_config = {name: beat.alarm_config.get(name) or 0 for name in _ALARM_FIELDS}
    if alarm_config["alertThreshold"]:
        fields["alarmConfig"] = json.dumps(alarm_config)
    return {**fields, "maxInstanceNum": beat.max_at_once}
