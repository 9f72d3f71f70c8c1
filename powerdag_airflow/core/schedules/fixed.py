"""PowerJob's FIXED_RATE and FIXED_DELAY, whose expression is a period in milliseconds."""

from dataclasses import dataclass
from typing import ClassVar

from powerdag_airflow.core.errors import BadInput

SHORTEST = 50
"""As in PowerJob."""
_LONGEST = 3660 * 86_400_000
_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000), ("ms", 1))


@dataclass(frozen=True)
class Period:
    """Times are epoch milliseconds."""

    warnings: ClassVar[tuple[str, ...]] = ()

    kind: str
    milliseconds: int

    def __str__(self) -> str:
        unit, length = next(each for each in _UNITS if self.milliseconds % each[1] == 0)
        return f"{self.kind} {self.milliseconds // length} {unit}"

    def next_after(self, after: int, origin: int) -> int:
        return after + self.milliseconds - (after - origin) % self.milliseconds


def parse(kind: str, expression: str) -> Period:
    """Raises BadInput."""
    text = expression.strip()
    if not (text.isdecimal() and len(text) < 15 and SHORTEST <= int(text) <= _LONGEST):
        raise BadInput(
            f'the "timeExpression" of a {kind} schedule is a whole number of milliseconds, from {SHORTEST} to ten '
            f'years, such as 30000; this one is "{text[:50]}"'
        )
    return Period(kind, int(text))
