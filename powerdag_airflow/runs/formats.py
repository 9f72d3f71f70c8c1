"""Format 2 of what a run stores. Users' databases hold these rows, so every later release must read them.

| Section | Key | Row |
| --- | --- | --- |
| `run` | `head`, `start`, `task/<task_id>` | RunHead, RunStart, TaskRecord |
| `outline` | `outline` | The workflow's shape, as the run follows it |
| `values` | A random name | StoredValue |
| `alarms` | A random name | PendingAlarm, until it is delivered |
| `stops` | A random name | PendingStop, until it is delivered |
| `items <task_id>` | The item's number | TaskRecord, for each instance of a for-each node's mapped task |
| `inside <task_id>` | `<run>/<node>` | InnerRecord, for a graph that runs inside that task |
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.report import NodeReport
from powerdag_airflow.runs.alarm import Alarm

if TYPE_CHECKING:
    from typing_extensions import Self

FORMAT = 2
RUN, OUTLINE, VALUES, ALARMS, STOPS = "run", "outline", "values", "alarms", "stops"
HEAD, START, TASK = "head", "start", "task/"


def inside(task_id: str) -> str:
    return f"inside {task_id}"


def items_of(task_id: str) -> str:
    return f"items {task_id}"


class Row(BaseModel):
    """Stored as its format's number, then JSON."""

    model_config = ConfigDict(defer_build=True)

    def dump(self) -> str:
        return f"{FORMAT}{self.model_dump_json(exclude_defaults=True)}"

    @classmethod
    def load(cls, text: str) -> Self:
        if not text.startswith(f"{FORMAT}{{"):
            raise BadInput("this run was stored by a newer release of powerdag-airflow; upgrade to read it")
        return cls.model_validate_json(text[1:])


class RunHead(Row):
    parent: tuple[str, str, str] | None = None
    """The dag_id, run_id and task_id of the nested node that started this run."""
    outline: str = ""
    """The digest of the outline that the run follows."""
    dag_version: str = ""
    """The last of Airflow's versions of the DAG that the records were found to fit."""
    clear_number: int = 0
    cleared_at: float = 0
    """When the last clear was taken in."""
    resumed: int = 0
    """The order at which the run was last retried in place."""
    starts: list[float] = []
    """Each time that Airflow has started the run. Airflow itself keeps only the last."""
    failed: bool = False
    """It has failed or was stopped, and has not been cleared since."""
    stopped: str = ""
    """Why it was stopped."""
    stop_is_failure: bool = False
    """No person asked for that stop, so the run shows as FAILED."""
    announced: list[str] = []
    """The events that alarms have told of. A clear keeps only the run's start."""
    note: str = ""
    """What we last wrote as the run's note. Any other note is a person's."""


class RunStart(Row):
    """Long or secret texts are references; see values.py."""

    init_params: str | None = None
    context: dict[str, str] = {}
    problem: str = ""
    """Why the run cannot start."""
    defaults: dict[str, str] = {}
    """What was worked out for the parameters that `context` does not give."""
    checked: str = ""
    """The digest of the outline whose parameters these were checked against."""
    fire_time: float | None = None
    timezone: str = ""
    """These two are a child's, from its parent."""


class Listing(BaseModel):
    model_config = ConfigDict(defer_build=True)

    expression: str
    count: int


class TaskRecord(Row):
    """A node's record, and what ties it to its task. Long or secret results and appends are references."""

    node: NodeReport = Field(default_factory=NodeReport)
    try_number: int | None = None
    """The try of the task that last asked to start."""
    max_tries: int = 0
    ended_as: str | None = None
    """The state in which the task was last seen to have ended."""
    unconfirmed: bool = False
    """The job had finished when its task died or was stopped, so the task's next try only has to say how."""
    child_run: tuple[str, str] | None = None
    waits_for_child: bool = False
    notes: dict[str, Any] = {}
    """What an attempt needs to take up the work of one that was lost.

    For a remote job they are its `place`, `key` and `handle`, and `stopped` once the run owes it a stop.
    """
    refused: list[str] = []
    """Of a decision in a hand-written DAG: the tasks on the side that it did not choose."""
    listing: Listing | None = None
    """Of a for-each node's list task, once it has stored the items."""
    item: str = ""
    """Of one of those items."""


class InnerRecord(Row):
    """The record of a node inside a task. Its child is here without its nodes, which have rows of their own."""

    node: NodeReport


class StoredValue(Row):
    shown: str
    sealed: str = ""
    """The whole `Value`, encrypted, if `shown` has a password hidden."""


class Pending(Row):
    first_try: float | None = None
    next_try: float = 0


class PendingAlarm(Pending):
    alarm: Alarm
    channel: dict[str, Any]
    """Its entry in the workflow's "alarms"."""

    def __str__(self) -> str:
        return f"the {self.channel.get('type')} alarm of {self.alarm.dag_id}"


class PendingStop(Pending):
    """Of a remote job that no task waits for any more."""

    dag_id: str
    place: str
    handle: dict[str, Any]

    def __str__(self) -> str:
        return f"the stop of a remote job of {self.dag_id}"


Errand = PendingAlarm | PendingStop
ERRANDS: dict[str, type[Errand]] = {ALARMS: PendingAlarm, STOPS: PendingStop}
"""By section: what courier.py delivers."""
