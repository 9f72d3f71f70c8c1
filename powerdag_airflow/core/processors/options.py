"""What an official processor needs to know of its job, besides the parameters."""

from typing import NamedTuple

from powerdag_airflow.core.model import Job


class Options(NamedTuple):
    """Unlike a Job it can be hashed, so a check is made once for all the nodes that share it."""

    interpolate: bool
    from_powerjob: bool
    """Such a job must send the very bytes that it sent there."""
    timezone: str
    task_retries: int
    process: bool

    @classmethod
    def of(cls, job: Job) -> "Options":
        return cls(job.interpolate, job.app_id is not None, job.timezone, max(job.task_retry_num, 0), job.process)
