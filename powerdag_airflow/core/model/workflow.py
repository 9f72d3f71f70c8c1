"""Workflows and jobs as a file declares them. docs/workflow-files.md describes each field."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from powerdag_airflow.core.model.assets import Assets, StartOn
from powerdag_airflow.core.model.fields import (
    AnyCase,
    DispatchStrategy,
    ExecuteType,
    FileModel,
    Flag,
    Id,
    MaybeJsonText,
    NodeType,
    ProcessorType,
    Switch,
    Text,
    TimeExpressionType,
    coded,
)
from powerdag_airflow.core.model.settings import LARGEST_INTEGER, Size

Language = Annotated[Literal["groovy", "javascript", "jmespath"], AnyCase]
Execution = Annotated[Literal["tasks", "fused"], AnyCase]
Place = Annotated[Literal["airflow", "workers", "server"], AnyCase]
RunWhen = Annotated[Literal["succeeded", "always", "failed"], AnyCase]
Settings = dict[str, Any]
Embedded = Annotated[dict[str, Any], MaybeJsonText]

LARGEST_DURATION = 365_000 * 86_400_000
GRAPH_KEYS = ("peworkflowdag", "dag", "pedag")


class LifeCycle(FileModel):
    """When a schedule is in force, in epoch milliseconds."""

    start: int | None = None
    end: int | None = None


class JobOrWorkflow(FileModel):
    """What a job and a workflow have in common."""

    id: Id | None = None
    app_id: Id | None = None
    enable: Flag | None = None
    status: Annotated[Switch, coded(Switch)] | None = None
    time_expression_type: Annotated[TimeExpressionType, coded(TimeExpressionType)] = TimeExpressionType.API
    time_expression: Text = ""
    life_cycle: Annotated[LifeCycle | None, MaybeJsonText] = None
    notify_user_ids: Any = None
    airflow: Settings = {}
    powerjob: Settings = {}  # Written by `powerdag import` and `export`: which record of which server this is.

    @classmethod
    def spelling(cls, key: str) -> str:
        return "lifeCycle" if key == "lifecycle" else key

    @property
    def enabled(self) -> bool:
        """Whether its schedule is on. It still runs when called."""
        return self.enable is not False and self.status in (None, Switch.ENABLE)

    @property
    def deleted(self) -> bool:
        return self.status is Switch.DELETED


class Job(JobOrWorkflow):
    ignored = frozenset({"gmtCreate", "gmtModified", "nextTriggerTime", "nextTriggerTimeStr"})

    job_name: Text = ""
    job_description: Text = ""
    job_params: Text = ""
    processor_type: Annotated[ProcessorType, coded(ProcessorType)] = ProcessorType.BUILT_IN
    processor_info: str
    execute_type: Annotated[ExecuteType, coded(ExecuteType)] = ExecuteType.STANDALONE
    max_instance_num: int = Field(default=0, le=LARGEST_INTEGER)
    instance_time_limit: int = 0
    instance_retry_num: int = Field(default=0, le=LARGEST_INTEGER)
    task_retry_num: int = 0

    # Read by Java workers and by whatever dispatches to them.
    concurrency: int = 5
    min_cpu_cores: float = 0
    min_memory_space: float = 0
    min_disk_space: float = 0
    designated_workers: Text = ""
    max_worker_count: int = 0
    dispatch_strategy: Annotated[DispatchStrategy, coded(DispatchStrategy)] = DispatchStrategy.HEALTH_FIRST
    dispatch_strategy_config: Text = ""
    alarm_config: Embedded = {}
    log_config: Embedded = {}
    advanced_runtime_config: Embedded = {}
    extra: Text = ""
    tag: Text = ""

    # Ours.
    run_on: Place | None = None
    app_name: Text = ""
    conn_id: str = ""
    interpolate: Flag = False
    retry_delay: int = Field(default=10_000, ge=0)
    retry_backoff: float = Field(default=1, ge=1, le=100)
    pool: str = ""
    process: Flag = False
    outlets: Assets = ()
    timezone: str = ""  # The planner fills in the workflow's, for the jobs that use one.
    standalone: Flag = False  # The planner fills in the node's.
    allow_override: Flag | None = None  # By default only for a job that came from PowerJob.


class ForEach(FileModel):
    model_config = ConfigDict(extra="forbid")

    items: str
    key: str = Field(default="item", alias="as")
    max_parallel: int = Field(default=0, ge=0, le=LARGEST_INTEGER)


class Node(FileModel):
    ignored = frozenset({"status", "result", "instanceId", "disableByControlNode", "startTime", "finishedTime"})

    node_id: Id
    node_type: Annotated[NodeType, coded(NodeType)] = NodeType.JOB
    job_id: Id | None = None
    node_name: Text = ""
    node_params: Text = ""
    enable: Flag = True
    skip_when_failed: Flag = False

    # Ours.
    language: Language | None = None
    execution: Execution | None = None
    isolate_context: Flag = False
    standalone: Flag = False
    time_limit: int = 0
    run_when: RunWhen = "succeeded"
    for_each: ForEach | None = None
    params: Settings | None = None
    outlets: Assets = ()
    airflow: Settings | None = None


class Edge(FileModel):
    ignored = frozenset({"enable"})

    source: Id = Field(alias="from")
    target: Id = Field(alias="to")
    property: Text = ""


class DeclaredGraph(FileModel):
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()


class Workflow(JobOrWorkflow):
    ignored = frozenset({"gmtCreate", "gmtModified", "nextTriggerTime", "extra", "jobs"})

    wf_name: Text = ""
    wf_description: Text = ""
    graph: Annotated[DeclaredGraph, MaybeJsonText] = Field(alias="peWorkflowDAG")
    max_wf_instance_num: int = 1

    # Ours.
    dag_id: Text = ""
    timezone: str = ""
    language: Language = "groovy"
    execution: Execution = "tasks"
    continue_on_failure: Flag = False
    time_limit: int = 0
    pools: dict[str, Size] = {}
    alarms: tuple[Settings, ...] = ()
    late_after: int = Field(default=0, le=LARGEST_DURATION)
    params: Settings = {}
    start_on: StartOn = None

    @classmethod
    def spelling(cls, key: str) -> str:
        return "peWorkflowDAG" if key.lower() in GRAPH_KEYS else super().spelling(key)


class Defaults(FileModel):
    """The "defaults" of a powerdag.json: what its folder's workflows and jobs get unless they set it."""

    timezone: str | None = None
    language: Language | None = None
    execution: Execution | None = None
    alarms: tuple[Settings, ...] | None = None
    pools: dict[str, Size] | None = None
    params: Settings | None = None
    airflow: Settings | None = None
    run_on: Place | None = None
    app_name: Text | None = None
    conn_id: str | None = None
