"""The moment that a run is for. It is not when the run happens: a backfill or a retry comes later."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from powerdag_airflow.core.errors import BadInput

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from pendulum import DateTime


class FireTime(NamedTuple):
    """Cheap to hand to every job. Only one that asks for the `moment` loads pendulum."""

    seconds: float
    zone: str = ""

    def moment(self) -> DateTime:
        import pendulum

        return pendulum.from_timestamp(self.seconds, _zone(self.zone).key)


def seconds_of(given: datetime | str, zone: str) -> float:
    """A time with no offset is read in `zone`. Raises BadInput."""
    try:
        moment = datetime.fromisoformat(given.strip().replace("Z", "+00:00")) if isinstance(given, str) else given
    except ValueError:
        raise BadInput(f'the fire time "{given!s:.100}" is not ISO 8601, such as 2030-01-02T02:00') from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=_zone(zone))).timestamp()


def _zone(name: str) -> ZoneInfo:
    from powerdag_airflow.core.schedules.schedule import zone_named

    return zone_named(name.strip() or "UTC")
