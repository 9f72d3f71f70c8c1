"""What Airflow calls when a run has missed its deadline."""

import logging


async def note(**_: object) -> None:
    """The alarm itself is owed by internals/watchdog.py, which sees the missed deadline and has the run's records."""
    logging.getLogger(__name__).warning('The run has passed its "lateAfter", and goes on')
