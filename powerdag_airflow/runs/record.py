"""What each task stores of its node. Users' databases hold these, so every later release must read them."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import NodeReport, Status

FORMAT = 1
RECORD_KEY = "powerdag"
"""In the task's XCom for others to read, and in its state store, which outlives a retry, for itself."""

NO_RESULT = "the task ended with no result: its worker died, it could not start, or it was failed by hand; see its log"

Value = tuple[int, str, str]
"""An append: its stamp, its text, and the task that made it. Of two with one key, the higher stamp wins."""


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def dump(self) -> str:
        """Text, not an object: JSON columns reorder keys and refuse NUL, and XCom gives some keys a meaning."""
        return f"{FORMAT}{self.model_dump_json(exclude_defaults=True)}"

    @staticmethod
    def body(text: str) -> str:
        if not text.startswith(f"{FORMAT}{{"):
            raise BadInput("this run was stored by a newer release of powerdag-airflow; upgrade to read it")
        return text[1:]


class Resume(BaseModel):
    """Tells a child's tasks, which the Task SDK can clear only all at once, which of them had finished."""

    token: int
    done: list[str]
    values: dict[str, Value]


class Record(Stored):
    node: NodeReport = Field(default_factory=NodeReport)
    """Its `order` and `seen` are stamps: microseconds, but always above every stamp that the task had read."""
    kind: NodeType = NodeType.JOB
    tolerant: bool = False
    generation: int = 0
    """How many times the run had been cleared."""
    final: bool = False
    """No further attempt follows."""
    stamps: dict[str, int] = {}
    """When each of `node.appended` was made."""
    sealed: Any = None
    """The result for successors, where the one for people has a password hidden. See sealing.py."""
    abridged: bool = False
    """The result is left out of this copy."""
    child: tuple[str, str] | None = None
    """The dag_id and run_id of a nested node's child."""
    resume: Resume | None = None
    resumed: int = 0
    """The token of the last resume that this task took part in."""
    remote_key: str = ""
    handle: dict[str, Any] | None = None

    @staticmethod
    def load(text: Any) -> Record | None:
        return Record.model_validate_json(Stored.body(text)) if isinstance(text, str) else None

    def values(self, task_id: str) -> dict[str, Value]:
        return {key: (self.stamps.get(key, 0), text, task_id) for key, text in (self.node.appended or {}).items()}

    @property
    def ran(self) -> bool:
        """False for a task that Airflow started and PowerJob would not have."""
        return self.node.status not in (Status.WAITING, Status.CANCELED)


def merge(values: dict[str, Value], newer: dict[str, Value]) -> None:
    for key, value in newer.items():
        if key not in values or value > values[key]:
            values[key] = value


def texts(values: dict[str, Value]) -> dict[str, str]:
    return {key: value[1] for key, value in values.items()}
