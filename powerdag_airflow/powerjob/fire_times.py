"""Compares the next fire times of a file's schedule with those that the server works out for its own record."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from powerdag_airflow.core.schedules import Schedule, zone_named
from powerdag_airflow.powerjob.client import Client, Entity
from powerdag_airflow.powerjob.clock import Clock

_SERVER_GIVES = 5
_FORMAT = "%Y-%m-%d %H:%M:%S"


@dataclass(frozen=True)
class FireTimes:
    """As the server's wall clock shows them."""

    here: list[str]
    there: list[str] | None
    """None unless the server's schedule is a cron expression: the other kinds count from their last run."""

    @property
    def differ(self) -> bool:
        return self.there is not None and self.here != self.there

    def __str__(self) -> str:
        here = ", ".join(self.here) or "never"
        if self.differ:
            return f"it would fire at other times here ({here}) than in PowerJob ({', '.join(self.there or ['never'])})"
        return f"{here}; " + ("the server's are not fixed in advance" if self.there is None else "as in PowerJob")


def compare(client: Client, clock: Clock, schedule: Schedule, theirs: Entity) -> FireTimes:
    there = _on_server(client, theirs) if theirs.get("timeExpressionType") == "CRON" else None
    # A second on, so that no time counts which passed while the server answered.
    now = datetime.now(zone_named(schedule.zone)) + timedelta(seconds=clock.ahead + 1)
    here = [time.strftime(_FORMAT) for time in islice(schedule.times_after(now), _SERVER_GIVES)]
    if there is None:
        return FireTimes(here, None)
    ahead = [time for time in there if time > now.strftime(_FORMAT)]
    return FireTimes(here[: len(ahead)] if len(there) == _SERVER_GIVES else here, ahead)


def _on_server(client: Client, theirs: Entity) -> list[str]:
    life = {f"{end}Time": at for end, at in theirs.get("lifeCycle", {}).items()}
    answer = client.console_get(
        "/validate/timeExpression", timeExpressionType="CRON", timeExpression=theirs.get("timeExpression", ""), **life
    )
    return [line for line in answer if re.fullmatch(r"[\d-]+ [\d:]+", line)]  # Where there are none, it has words.
