"""What listeners are told."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from powerdag_airflow.core.report import NodeReport

Kind = Literal["started", "progress", "retrying", "ended"]


class Event(NamedTuple):
    kind: Kind
    path: tuple[int, ...]
    """The node's id, after those of the nested nodes above it."""
    node: NodeReport
    """The live record: copy what you want to keep."""


Listener = Callable[[Event], object]
"""Called for one event at a time, in order. The run waits for it, so it should be quick."""
