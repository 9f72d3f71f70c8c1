"""What is wrong with a file, and where, in words for its author."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from powerdag_airflow.core.model.fields import FileModel, as_id, known_keys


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


def unknown_keys(kind: type[FileModel], raw: dict[str, Any]) -> Iterator[str]:
    """Those that are neither fields nor marked as comments."""
    for key in sorted(raw.keys() - known_keys(kind)):
        if kind.spelling(key) == key and raw[key] is not None and not key.startswith(("_", "//", "x-")):
            yield key


def unknown_fields(kind: type[FileModel], raw: dict[str, Any]) -> Iterator[str]:
    return (f'unknown field "{key}" is ignored' for key in unknown_keys(kind, raw))


def id_of(raw: dict[str, Any]) -> int | None:
    return as_id(raw.get("id"))
