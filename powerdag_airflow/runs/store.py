"""The one interface through which a run is stored and changed.

internals/database.py implements it on Airflow's database, and the tests implement it in memory.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from powerdag_airflow.runs.outline import Outline

ENDED = ("success", "failed", "skipped", "upstream_failed", "removed")
BEGUN = ("running", "deferred", "up_for_retry", "restarting", "awaiting_input")


class RunFacts(NamedTuple):
    """What Airflow itself knows of a run. Times are epoch seconds."""

    number: int
    dag_id: str
    run_id: str
    state: str
    clear_number: int
    conf: dict[str, Any]
    pinned: bool
    """Whether it stays on one version of its bundle, whatever is edited later."""
    expected_start: float | None
    start: float | None
    end: float | None
    logical_date: float | None = None


class TaskFacts(NamedTuple):
    state: str | None = None
    try_number: int = 0
    max_tries: int = 0
    """Only a clear changes it."""
    start: float | None = None
    end: float | None = None
    dag_version: str = ""


class Format1(NamedTuple):
    """What the first release stored, by task and key."""

    xcoms: dict[tuple[str, str], Any]
    states: dict[tuple[str, str], Any]


class RunStore(Protocol):
    """One run. Its rows are text of any length, in sections, and no clear touches them."""

    @property
    def facts(self) -> RunFacts: ...

    def read(
        self, section: str, keys: Collection[str] | None = None, *, run_number: int | None = None
    ) -> dict[str, str]:
        """All rows of a section, or those of `keys` that exist. With a `run_number`, they are that run's."""

    def write(self, section: str, rows: Mapping[str, str]) -> None: ...

    def delete(self, section: str) -> None: ...

    def encrypt(self, text: str) -> str: ...

    def decrypt(self, text: str) -> str:
        """Raises JobFailed if the key has changed."""

    def format_1(self) -> Format1: ...

    # Airflow's side of the run.

    def tasks(self) -> dict[str, TaskFacts]:
        """A mapped task has the state of its instance that is furthest from a success."""

    def mapped_tasks(self, task_id: str, index: int | None = None) -> dict[int, TaskFacts]:
        """Of a mapped task: all, or the one with that index."""

    def outline(self, dag_version: str = "") -> Outline | None:
        """Of one version of the DAG, or of its latest. None if it has no workflow node."""

    def was_cleared_whole(self, since: float) -> bool:
        """Whether the last clear since then asked for the whole run, as against its failed tasks."""

    def set_task_states(self, states: Mapping[str, str]) -> None:
        """By task_id, which leaves a mapped task's instances that have ended, or by an item's key."""

    def reset_tasks(self, task_ids: Collection[str]) -> None:
        """Clears those that have begun or ended, in a run that is under way or being taken up already."""

    def end_as_failed(self, *, at_once: bool) -> None:
        """Once no task is left to run. Unless it is `at_once`, a scheduler that is watching the run is left to it."""

    def clear_tasks(self, task_ids: Collection[str], parent: RunStore | None) -> None:
        """And queue the run again, on the version of the files that its `parent` has, or else the latest."""

    def replace_note(self, old: str, new: str) -> None:
        """Unless the run has another note than `old`."""

    # Other runs.

    def other(self, dag_id: str, run_id: str, *, lock: bool = False) -> RunStore | None: ...

    def has_dag(self, dag_id: str) -> bool:
        """Whether Airflow has ever parsed it."""

    def require_runnable(self, dag_id: str, called: str) -> None:
        """Raises BadInput if a run of that DAG would never start. `called` is how the message names it."""

    def start_child(self, dag_id: str, run_id: str) -> RunStore:
        """On this run's version of the files. Raises BadInput if Airflow refuses."""

    def set_conf(self, conf: dict[str, Any]) -> None: ...
