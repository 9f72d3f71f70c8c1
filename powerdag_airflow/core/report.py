"""The run report: one shape for both engines, the command, the REST API and the UI."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from datetime import datetime, timezone
from enum import Enum
from typing import Any

from pydantic.alias_generators import to_camel

from powerdag_airflow.core.errors import BadInput

FORMAT = 1
_TIMES = frozenset({"expected_start", "ready", "start", "end"})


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
class NodeReport:
    """One node of a run. Times are epoch seconds here, and ISO 8601 in JSON."""

    status: Status = Status.WAITING
    result: Any = None
    name: str = ""
    tries: int = 0
    ready: float | None = None
    """When its predecessors had finished; from here to `start` it was waiting."""
    start: float | None = None
    end: float | None = None
    appended: dict[str, str] | None = None
    order: int = 0
    """Rises with each node that ends, whatever the machines' clocks say."""
    seen: int = 0
    """It saw the appends of nodes up to this `order`."""
    progress: float | None = None
    message: str = ""
    """What it last said of its progress, or what it waits for."""
    child: Report | None = None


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

    def context_seen(self, node_id: int) -> dict[str, str]:
        """The context as it stood when a node started."""
        seen, context = self.nodes[node_id].seen, dict(self.initial_context)
        for node in sorted(self.nodes.values(), key=lambda node: node.order):
            if node.appended and node.order <= seen:
                context.update(node.appended)
        return context

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **to_json(self)}

    @staticmethod
    def from_json(data: Any) -> Report:
        """Raises BadInput for anything that is not a report."""
        from pydantic import TypeAdapter

        try:
            if data.get("format", FORMAT) > FORMAT:
                raise BadInput(f"the report has format {data['format']}, from a newer release; upgrade to read it")
            if not data.keys() >= {"status", "nodes"}:
                raise ValueError('it has no "status" and "nodes"')
            return TypeAdapter(Report).validate_python(_from_json(Report, data))
        except (AttributeError, TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"not a run report, as `powerdag run --json` prints one: {error}") from None


_KEYS = {kind: [(each.name, to_camel(each.name)) for each in fields(kind)] for kind in (Report, NodeReport)}


def to_json(part: Report | NodeReport) -> dict[str, Any]:
    """A report or one node of it as JSON, without the fields that say nothing."""
    data: dict[str, Any] = {}
    for name, key in _KEYS[type(part)]:
        value = getattr(part, name)
        if name == "nodes":
            data[key] = {str(node_id): to_json(node) for node_id, node in value.items()}
        elif name in ("result", "context"):
            data[key] = value
        elif value is None or value == "":
            continue
        elif name in _TIMES:
            data[key] = datetime.fromtimestamp(value, timezone.utc).isoformat()
        else:
            data[key] = to_json(value) if name == "child" else str(value) if name == "status" else value
    return data


def _from_json(kind: type[Report | NodeReport], data: dict[str, Any]) -> dict[str, Any]:
    values = {name: data[key] for name, key in _KEYS[kind] if data.get(key) is not None}
    for name in _TIMES & values.keys():
        values[name] = datetime.fromisoformat(values[name]).timestamp()
    if "nodes" in values:
        values["nodes"] = {node_id: _from_json(NodeReport, node) for node_id, node in values["nodes"].items()}
    if "child" in values:
        values["child"] = _from_json(Report, values["child"])
    return values
