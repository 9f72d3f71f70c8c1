"""For the user's own tests. docs/testing.md is the guide."""

from collections.abc import Mapping
from datetime import datetime
from time import time
from types import MappingProxyType
from typing import Any

from powerdag_airflow.core.fire_time import FireTime, seconds_of
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.rules import Upstream
from powerdag_airflow.core.values import to_text


def job_context(
    *,
    params: object = "",
    context: Mapping[str, object] | None = None,
    upstream: Mapping[str, Any] | None = None,
    fire_time: datetime | str | None = None,
    timezone: str = "UTC",
) -> JobContext:
    """A `ctx` to call one job with. Its values become text as a run's do, and `ctx.appended` has what the job adds."""
    texts = {key: to_text(value, f'context key "{key}"') for key, value in (context or {}).items()}
    results = Upstream(list, [(name, name, result) for name, result in (upstream or {}).items()])
    fired = FireTime(seconds_of(fire_time, timezone) if fire_time else time(), timezone)
    return JobContext(compact(params), MappingProxyType(texts), results, run_key="test", fire_time=fired)
