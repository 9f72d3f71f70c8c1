"""The plain Airflow settings that "airflow" may hold, checked without loading Airflow."""

import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, ConfigDict, Field

from powerdag_airflow.core.model.fields import FileModel, Flag

TAG = "powerdag"
"""Every workflow's DAG has it."""

LARGEST_INTEGER = 2**31 - 1
_ACTIONS = {
    "DAGs": ("can_read", "can_edit", "can_delete"),
    "DAG Runs": ("can_read", "can_create", "can_delete", "menu_access"),
}


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, which Airflow's database cannot store")
    return text


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _known_actions(roles: dict[str, Any]) -> dict[str, Any]:
    for role, granted in roles.items():
        for resource, actions in (granted if isinstance(granted, dict) else {"DAGs": granted}).items():
            if resource not in _ACTIONS:
                raise ValueError(f'gives role "{role}" rights to "{resource}"; the choices are "DAGs" and "DAG Runs"')
            if not isinstance(actions, list) or any(action not in _ACTIONS[resource] for action in actions):
                raise ValueError(f'should give role "{role}" a list drawn from {", ".join(_ACTIONS[resource])}')
    return roles


# The sizes of Airflow's columns. A value past one fails the save of every DAG that was parsed with it.
Count = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]
Size = Annotated[int, Field(gt=0, le=LARGEST_INTEGER)]
Tag = Annotated[str, Field(max_length=100), AfterValidator(_storable)]
Name = Annotated[str, Field(max_length=256), AfterValidator(_storable)]
Link = Annotated[str, Field(max_length=500), AfterValidator(_storable)]
Description = Annotated[str, Field(max_length=16_000), AfterValidator(_storable)]
# The scheduler adds these to dates, which end with the year 9999.
Duration = Annotated[timedelta, Field(ge=timedelta(), le=timedelta(days=365_000))]


class TaskSettings(FileModel):
    """What a job or node may set. Durations are seconds."""

    model_config = ConfigDict(extra="forbid")

    owner: Link | None = None
    pool: Name | None = None
    pool_slots: Size | None = None
    queue: Name | None = None
    executor: Name | None = None
    executor_config: dict[str, Any] | None = None
    priority_weight: int | None = None
    weight_rule: Literal["downstream", "upstream", "absolute"] | None = None
    retries: Count | None = None
    retry_delay: Duration | None = None
    retry_exponential_backoff: float | None = None
    max_retry_delay: Duration | None = None
    execution_timeout: Duration | None = None
    max_active_tis_per_dag: Size | None = None
    max_active_tis_per_dagrun: Size | None = None
    run_as_user: Name | None = None
    email: Annotated[list[str], BeforeValidator(_listed)] | None = None
    email_on_failure: Flag | None = None
    email_on_retry: Flag | None = None
    doc_md: str | None = None


class WorkflowSettings(TaskSettings):
    """What a workflow may set: the DAG's own settings, and defaults for its tasks."""

    tags: Annotated[list[Tag], BeforeValidator(_listed)] | None = None
    description: Description | None = None
    owner_links: dict[Link, Link] | None = None
    access_control: Annotated[dict[str, Any], AfterValidator(_known_actions)] | None = None
    max_active_runs: Size | None = None
    max_active_tasks: Size | None = None
    max_consecutive_failed_dag_runs: Count | None = None
    dagrun_timeout: Duration | None = None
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


def tags_that_mysql_confuses(tags: Iterable[str]) -> str | None:
    """What is wrong, if two of a DAG's tags differ only in case, accents or trailing spaces."""
    seen = {TAG: TAG}
    for tag in sorted(tags):
        letters = (each for each in unicodedata.normalize("NFKD", tag) if not unicodedata.combining(each))
        if (other := seen.setdefault("".join(letters).casefold().rstrip(" "), tag)) != tag:
            return f'MySQL cannot tell the tag "{tag}" from the tag "{other}", so refuses the DAG; remove "{tag}"'
    return None
