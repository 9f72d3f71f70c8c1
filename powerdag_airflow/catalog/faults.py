"""What is wrong with a file, and where, in words for its author."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from powerdag_airflow.model.fields import Record, as_id, known_keys

_WORDING = {
    "missing": "is missing",
    "extra_forbidden": "is not a setting that can be made here",
    "bool_parsing": "should be true or false",
    "bool_type": "should be true or false",
    "int_parsing": "should be a whole number",
    "int_type": "should be a whole number",
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "tuple_type": "should be a list",
    "string_type": "should be text",
}


@dataclass(frozen=True)
class Fault:
    path: Path
    message: str
    workflow: str | None = None
    """Its id, in a file that may hold several."""
    node: int | None = None
    edge: tuple[int, int] | None = None
    node_name: str = ""

    def __str__(self) -> str:
        parts = [str(self.path)]
        if self.workflow is not None:
            parts.append(f"workflow {self.workflow}")
        if self.node is not None:
            parts.append(f"node {self.node}" + (f" ({self.node_name})" if self.node_name else ""))
        if self.edge:
            parts.append(f"edge {self.edge[0]} -> {self.edge[1]}")
        return ": ".join([*parts, self.message])


def explain(error: ValidationError, within: str = "") -> list[str]:
    """A line for each of pydantic's complaints. None quotes a value, which could be a password."""
    return [_line(detail, within) for detail in error.errors(include_url=False, include_input=False)]


def _line(detail: ErrorDetails, within: str) -> str:
    field = ".".join(str(part) for part in (within, *detail["loc"]) if part != "")
    problem = _WORDING.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not field:
        return problem
    return f'"{field}": {problem}' if problem.startswith("unknown") else f'"{field}" {problem}'


def unknown_fields(kind: type[Record], raw: dict[str, Any]) -> Iterator[str]:
    for key in sorted(raw.keys() - known_keys(kind)):
        if kind.spelling(key) == key and raw[key] is not None and not key.startswith(("_", "//", "x-")):
            yield f'unknown field "{key}" is ignored'


def id_of(raw: dict[str, Any]) -> int | None:
    return as_id(raw.get("id"))
