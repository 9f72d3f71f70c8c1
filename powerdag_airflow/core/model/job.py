"""A job as a file declares it."""

from typing import Annotated, Any

from pydantic import Field

from powerdag_airflow.core.model.assets import Assets
from powerdag_airflow.core.model.common import JobOrWorkflow, Place
from powerdag_airflow.core.model.fields import (
    DispatchStrategy,
    ExecuteType,
    Flag,
    MaybeJsonText,
    ProcessorType,
    Text,
    about,
    coded,
)
from powerdag_airflow.core.model.settings import LARGEST_INTEGER

Embedded = Annotated[dict[str, Any], MaybeJsonText]

_ELSEWHERE = {"runOn": ["workers", "server"]}


class Job(JobOrWorkflow):
    ignored = frozenset({"gmtCreate", "gmtModified", "nextTriggerTime", "nextTriggerTimeStr"})

    job_name: Text = about("Job name", "The name of nodes that have none of their own.", default="")
    job_description: Text = about("Description", "What it does.", help="", default="")
    job_params: Text = about(
        "Parameters",
        'Text or JSON. Scripts and SQL can name a "file", SQL and HTTP can "append", and HTTP has "okCodes".',
        default="",
        hidden=True,
    )
    processor_type: Annotated[ProcessorType, coded(ProcessorType)] = about(
        "Kind", "What processorInfo holds.", default=ProcessorType.BUILT_IN, hidden=True
    )
    processor_info: Annotated[
        str,
        about("What it runs", "A script, module:function, or a class name, depending on processorType.", hidden=True),
    ]
    execute_type: Annotated[ExecuteType, coded(ExecuteType)] = about(
        "Execution",
        "On Java workers: whether it runs on one, on all, or in sub-tasks.",
        default=ExecuteType.STANDALONE,
        group="workers",
        when=_ELSEWHERE,
    )
    max_instance_num: Annotated[int, Field(le=LARGEST_INTEGER)] = about(
        "Runs at once",
        "How many of its nodes may run at once, in all workflows. Zero means no cap.",
        default=0,
        group="retries",
    )
    instance_time_limit: int = about(
        "Time limit", "Milliseconds for each attempt. Zero or less means no limit.", default=0, group="retries"
    )
    instance_retry_num: Annotated[int, Field(le=LARGEST_INTEGER)] = about(
        "Retries", "Attempts after the first.", default=0, group="retries"
    )
    task_retry_num: int = about(
        "Quick retries", "Tries after the first inside one attempt, with no wait.", default=0, group="retries"
    )

    # Read by Java workers and by whatever dispatches to them.
    concurrency: int = about(
        "Threads", "Threads for sub-tasks on each worker.", default=5, group="workers", when=_ELSEWHERE
    )
    min_cpu_cores: float = about(
        "Free cores", "The idle cores that a worker must have.", default=0, group="workers", when=_ELSEWHERE
    )
    min_memory_space: float = about(
        "Free memory",
        "The free gigabytes of memory that a worker must have.",
        default=0,
        group="workers",
        when=_ELSEWHERE,
    )
    min_disk_space: float = about(
        "Free disk", "The free gigabytes of disk that a worker must have.", default=0, group="workers", when=_ELSEWHERE
    )
    designated_workers: Text = about(
        "Designated workers",
        "The addresses or tags of the only workers that may run it, with commas.",
        default="",
        group="workers",
        when=_ELSEWHERE,
    )
    max_worker_count: int = about(
        "Workers at most",
        "How many workers may take part. Zero means all.",
        default=0,
        group="workers",
        when=_ELSEWHERE,
    )
    dispatch_strategy: Annotated[DispatchStrategy, coded(DispatchStrategy)] = about(
        "Choice of worker",
        "How its first worker is chosen.",
        default=DispatchStrategy.HEALTH_FIRST,
        group="workers",
        when=_ELSEWHERE,
    )
    dispatch_strategy_config: Text = about(
        "Chosen worker",
        "For SPECIFY, the address or tag of the worker to prefer.",
        default="",
        group="workers",
        when=_ELSEWHERE,
    )
    alarm_config: Embedded = about(
        "Alarm settings", "Read only by a PowerJob server.", default={}, group="workers", when=_ELSEWHERE
    )
    log_config: Embedded = about(
        "Log settings", "The type and level of a Java worker's log.", default={}, group="workers", when=_ELSEWHERE
    )
    advanced_runtime_config: Embedded = about(
        "Advanced settings",
        "Its taskTrackerBehavior is passed to Java workers.",
        default={},
        group="workers",
        when=_ELSEWHERE,
    )
    extra: Text = about(
        "Extra", "Read only by a PowerJob server's extensions.", default="", group="workers", when=_ELSEWHERE
    )
    tag: Text = about("Tag", "PowerJob's label for the job.", default="", group="workers", when=_ELSEWHERE)

    # Ours.
    run_on: Place | None = about(
        "Runs on", "Where it runs: on Airflow, on Java workers, or on a PowerJob server.", default=None, group="workers"
    )
    app_name: Text = about("App", "The app whose Java workers run it.", default="", group="workers", when=_ELSEWHERE)
    conn_id: str = about(
        "Connection",
        "The Airflow connection to the gateway or to the PowerJob server.",
        default="",
        group="workers",
        when=_ELSEWHERE,
    )
    interpolate: Flag = about(
        "Fill in ${key}", "Replaces ${key} in its parameters with values of the context.", default=False, group="main"
    )
    retry_delay: Annotated[int, Field(ge=0)] = about(
        "Wait between attempts", "Milliseconds between two attempts.", default=10_000, group="retries"
    )
    retry_backoff: Annotated[float, Field(ge=1, le=100)] = about(
        "Backoff", "The factor by which that wait grows after each attempt.", default=1, group="retries"
    )
    pool: str = about("Pool", "The name of one of the workflow's pools.", default="", group="retries")
    process: Flag = about(
        "In a process of its own",
        "In process or fused, runs it in a process of its own. For CPU-bound jobs.",
        default=False,
    )
    outlets: Assets = about("Updates assets", "The assets that each of its nodes updates.", default=())
    timezone: str = about(
        "Time zone", "For a script or SQL: an IANA zone, in place of the workflow's.", default="", kind="zone"
    )
    standalone: Flag = about(
        "Standalone", "Each of its nodes runs it as one that PowerJob starts on its own.", default=False
    )
    allow_override: Flag | None = about(
        "Init params override",
        "Whether the text that a standalone job is started with replaces its official processor's parameters."
        " By default, only if the job has an appId.",
        default=None,
    )
