"""The plain Airflow settings that "airflow" may hold, checked without loading Airflow."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BeforeValidator, ConfigDict, NonNegativeInt, PositiveInt

from powerdag_airflow.core.model.fields import FileModel, Flag

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class TaskSettings(FileModel):
    """What a job or node may set. Durations are seconds."""

    model_config = ConfigDict(extra="forbid")

    owner: str | None = None
    pool: str | None = None
    pool_slots: PositiveInt | None = None
    queue: str | None = None
    executor: str | None = None
    executor_config: dict[str, Any] | None = None
    priority_weight: int | None = None
    weight_rule: Literal["downstream", "upstream", "absolute"] | None = None
    retries: NonNegativeInt | None = None
    retry_delay: timedelta | None = None
    retry_exponential_backoff: float | None = None
    max_retry_delay: timedelta | None = None
    execution_timeout: timedelta | None = None
    max_active_tis_per_dag: PositiveInt | None = None
    max_active_tis_per_dagrun: PositiveInt | None = None
    run_as_user: str | None = None
    email: Names | None = None
    email_on_failure: Flag | None = None
    email_on_retry: Flag | None = None
    doc_md: str | None = None


class WorkflowSettings(TaskSettings):
    """What a workflow may set: the DAG's own settings, and defaults for its tasks."""

    tags: Names | None = None
    description: str | None = None
    owner_links: dict[str, str] | None = None
    access_control: dict[str, Any] | None = None
    max_active_runs: PositiveInt | None = None
    max_active_tasks: PositiveInt | None = None
    max_consecutive_failed_dag_runs: NonNegativeInt | None = None
    dagrun_timeout: timedelta | None = None
    catchup: Flag | None = None
    start_date: AwareDatetime | None = None
    end_date: AwareDatetime | None = None
    is_paused_upon_creation: Flag | None = None
    default_args: TaskSettings | None = None


def task_settings(raw: dict[str, Any]) -> dict[str, Any]:
    """Keyword arguments for an operator. Raises pydantic's ValidationError."""
    return TaskSettings.model_validate(raw).model_dump(exclude_none=True) if raw else {}


def workflow_settings(raw: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Keyword arguments for the DAG, and for each of its operators. Raises pydantic's ValidationError."""
    dag = WorkflowSettings.model_validate(raw).model_dump(exclude_none=True) if raw else {}
    tasks = dag.pop("default_args", {})
    return dag, tasks | {key: dag.pop(key) for key in dag.keys() & TaskSettings.model_fields.keys() - {"doc_md"}}
