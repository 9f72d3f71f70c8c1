"""What Airflow and the gateway say to each other."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from powerdag_airflow.core.model.fields import DispatchStrategy, ExecuteType, ProcessorType

DEFAULT_PORT = 7700


class Beat(BaseModel):
    """Has the worker repeat a job. A name has one such job at a time."""

    name: str
    kind: Literal["FIXED_RATE", "FIXED_DELAY"]
    milliseconds: int
    max_at_once: int = 0
    until: float | None = None
    alarm_config: dict[str, object] = {}


class JobRequest(BaseModel):
    """One attempt of a job. Fields that a Job also has mean the same."""

    app_name: str = Field(min_length=1, max_length=255)
    job_id: int = 0
    instance_id: int | None = Field(default=None, gt=0, lt=2**63)
    """The id that a caller was given for this job. Only its first attempt can have it."""
    wf_instance_id: int | None = None
    job_params: str = ""
    context: dict[str, str] = {}
    standalone: bool = False
    instance_params: str | None = None
    """What a standalone job gets in place of the context."""
    beat: Beat | None = None
    attached: bool = False
    """It is stopped when nobody asks after it, as a beat is."""

    processor_type: ProcessorType = ProcessorType.BUILT_IN
    processor_info: str
    execute_type: ExecuteType = ExecuteType.STANDALONE
    concurrency: int = 5
    task_retry_num: int = 0
    instance_time_limit: int = 0
    log_config: dict[str, object] = {}
    advanced_runtime_config: dict[str, object] = {}

    designated_workers: str = ""
    max_worker_count: int = 0
    min_cpu_cores: float = 0
    min_memory_space: float = 0
    min_disk_space: float = 0
    dispatch_strategy: DispatchStrategy = DispatchStrategy.HEALTH_FIRST
    dispatch_strategy_config: str = ""


class Outcome(BaseModel):
    succeeded: bool = False
    result: str = ""
    appended: dict[str, str] = {}


class Progress(BaseModel):
    """Counts the sub-tasks of a map or broadcast job, or the beats of a job that repeats."""

    total: int = 0
    succeeded: int = 0
    failed: int = 0

    @property
    def fraction(self) -> float:
        return (self.succeeded + self.failed) / max(self.total, 1)

    def __str__(self) -> str:
        return f"{self.succeeded + self.failed:,} of {self.total:,} sub-tasks have ended, and {self.failed:,} failed"


class JobStatus(Outcome):
    """The answer to a poll."""

    ended: bool = False
    """The outcome is final. Version 0.1 of the gateway says only `done`."""
    done: bool = False
    """It has ended, and the caller has been sent all of its log."""
    log: list[str] = []
    cursor: int = 0
    progress: Progress | None = None


class WorkerStatus(BaseModel):
    """A worker that is connected. Memory and disk are in GB."""

    app_name: str
    worker_address: str
    tag: str
    version: str
    overload: bool
    last_heartbeat: datetime
    jobs: int
    """The unfinished jobs that it runs, or has a share in."""
    cpu_processors: float
    cpu_load: float
    jvm_used_memory: float
    jvm_max_memory: float
    disk_used: float
    disk_total: float
