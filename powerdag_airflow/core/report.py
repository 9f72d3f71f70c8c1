"""A run and its nodes. The rules work on these, both engines fill them in, and people read them as the run report.

What happens in a run is numbered by its `order`, which rises with each event whatever the machines' clocks say.
Times are epoch seconds here, and ISO 8601 in JSON.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from powerdag_airflow.core import report_json
from powerdag_airflow.core.errors import BadInput


class Status(str, Enum):
    WAITING = "WAITING"
    RUNNING = "RUNNING"
    FAILED = "FAILED"
    SUCCEED = "SUCCEED"
    STOPPED = "STOPPED"
    CANCELED = "CANCELED"

    def __str__(self) -> str:
        return self.value


@dataclass(slots=True)
class Attempt:
    """One go at a node."""

    start: float | None = None
    began: int = 0
    """The run's order when it started. It saw what the nodes above it had appended by then."""
    seen: int = 0
    """It saw what all other nodes had appended by this order."""
    status: Status = Status.RUNNING
    end: float | None = None
    order: int = 0
    """When it ended."""
    appended: dict[str, str] | None = None
    failure: str = ""
    withdrawn: int = 0
    """The order at which a clear took its appends back."""
    asked: float | None = None
    answered: float | None = None
    """Between these two it waited for a person."""


@dataclass(slots=True)
class NodeReport:
    """The record of one node."""

    status: Status = Status.WAITING
    result: Any = None
    """With passwords hidden."""
    name: str = ""
    definition: str = ""
    """A digest of what the node was when it started; see rules/edits.py."""
    attempts: tuple[Attempt, ...] = ()
    tries: int = 0
    ready: float | None = None
    """When its predecessors had finished; from here to `start` it was waiting."""
    start: float | None = None
    end: float | None = None
    order: int = 0
    """When it last changed."""
    progress: float | None = None
    message: str = ""
    """What it last said of its progress, or what it waits for."""
    child: Report | None = None
    unmasked: Any = field(default=None, repr=False)
    """The result for successors, if `result` has a password hidden."""
    seen_before: int | None = None
    """Of a node that was cleared after it had finished: the `seen` that each new attempt gets again."""

    @property
    def appended(self) -> dict[str, str] | None:
        """What its attempts have added to the context."""
        standing = (attempt.appended for attempt in self.attempts if not attempt.withdrawn)
        return {key: text for appended in standing if appended for key, text in appended.items()} or None

    @property
    def seen(self) -> int:
        return self.attempts[-1].seen if self.attempts else 0

    @property
    def true_result(self) -> Any:
        return self.result if self.unmasked is None else self.unmasked


@dataclass(slots=True)
class Report:
    """One run of a workflow, with its nodes by id."""

    status: Status = Status.WAITING
    result: Any = None
    context: dict[str, str] = field(default_factory=dict)
    nodes: dict[int, NodeReport] = field(default_factory=dict)
    initial_context: dict[str, str] = field(default_factory=dict)
    init_params: str | None = None
    failed_node: int | None = None
    dag_id: str = ""
    run_id: str = ""
    """Blank for a run in process, which includes the children of a fused task."""
    expected_start: float | None = None
    start: float | None = None
    end: float | None = None
    restarts: tuple[float, ...] = field(default=(), compare=False)
    """When Airflow took it up again after it had ended. They are not part of its JSON."""
    fire_time: float | None = None
    timezone: str = ""
    """That of the fire time. Blank is UTC."""
    for_each: str = ""
    items: dict[str, str] = field(default_factory=dict)
    """In the report of a for-each node's items: the expression that listed them, and each by its number."""
    run_key: str = ""
    """What its jobs get as `ctx.run_key`."""
    secrets: set[str] = field(default_factory=set, repr=False, compare=False)
    """The passwords that were found in the context and results, its children's too."""
    sealed: str = field(default="", repr=False)
    """Not blank if it has values hidden that cannot be had back here, so that it cannot be resumed."""

    def node(self, name: str) -> NodeReport:
        """By its name. Raises KeyError unless exactly one node has it."""
        found = [node for node in self.nodes.values() if node.name == name]
        if len(found) != 1:
            raise KeyError(f'{len(found)} nodes are named "{name}"')
        return found[0]

    def to_json(self) -> dict[str, Any]:
        """With passwords hidden. A run that can be resumed also carries them, encrypted."""
        return report_json.write(self)

    @staticmethod
    def from_json(data: Any) -> Report:
        """Raises BadInput for anything that is not a report."""
        from pydantic import TypeAdapter

        try:
            return TypeAdapter(Report).validate_python(report_json.read(data))
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"not a run report, as `powerdag run --json` prints one: {error}") from None
