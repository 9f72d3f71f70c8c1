"""What the three languages share: the shape of a compiled script, the limits and the wording of failures."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from powerdag_airflow.core.errors import BadInput, JobFailed

MAX_SCRIPT_CHARS = 65_536
MAX_SECONDS = 3.0
MAX_BYTES = 256 * 1024 * 1024

TOO_SLOW = f"the decision's script ran for more than {MAX_SECONDS:g} seconds; look for an endless loop"
TOO_BIG = f"the decision's script needs more than {MAX_BYTES // 2**20} MiB of memory"
TOO_DEEP = "the decision's script recurses or nests too deeply"


class Script(Protocol):
    """A script that has been checked. Several threads may run one at once."""

    @property
    def warnings(self) -> Sequence[str]: ...

    def decide(self, context: Mapping[str, str], upstream: Mapping[str, object], timezone: str | None) -> bool: ...


def statuses_of(upstream: Mapping[str, object]) -> Mapping[str, object]:
    """What a script reads as `status`."""
    statuses: Mapping[str, object] = getattr(upstream, "status", {})
    return statuses


def locate(source: str, offset: int) -> str:
    line = source.count("\n", 0, offset) + 1
    column = offset - source.rfind("\n", 0, offset)
    return f"line {line}, column {column}"


def refusal(source: str, offset: int, reason: str) -> BadInput:
    return BadInput(f"{locate(source, offset)} of the script: {reason}")


def not_an_answer(description: str) -> JobFailed:
    return JobFailed(f"the decision's script gave {description}; it must give a Boolean or a number")
