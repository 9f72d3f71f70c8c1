"""Instance ids, which lead back to their runs with no table in between.

As in PowerJob, the top 41 bits count milliseconds from its epoch, so ids go on rising across a move. The next bit is
set if a client started the run: the last 21 bits are then random, and the run id holds the whole number. For any other
run, the time is when it was due and the last 21 bits are those of its job's id.
"""

import hashlib
import re
import secrets
import time
from datetime import datetime, timedelta, timezone

_POWERJOB_EPOCH = 1_555_776_000_000
_FROM_CLIENT = 1 << 21
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_RUN_ID = re.compile(r"powerjob(4?)__([0-9]{1,19})(?:_key[0-9a-f]+)?")


class Issuer:
    """One gateway gives each id a millisecond of its own. The random bits keep two gateways apart."""

    def __init__(self) -> None:
        self._last = 0

    def next(self) -> int:
        self._last = max(self._last + 1, int(time.time() * 1000))
        return _with_time(self._last, _FROM_CLIENT | secrets.randbelow(_FROM_CLIENT))


def is_from_client(instance_id: int) -> bool:
    return bool(instance_id & _FROM_CLIENT)


def time_of(instance_id: int) -> int:
    return (instance_id >> 22) + _POWERJOB_EPOCH


def of_other_run(job_id: int, due: int) -> int:
    return _with_time(due, job_id % _FROM_CLIENT)


def run_id_for(instance_id: int, *, by_old_client: bool, outer_key: str | None) -> str:
    return f"powerjob{'4' if by_old_client else ''}__{instance_id}{key_mark(outer_key) if outer_key else ''}"


def key_mark(outer_key: str) -> str:
    """What lets Airflow search for the runs that have this outer key."""
    return f"_key{hashlib.sha256(outer_key.encode(errors='replace')).hexdigest()[:16]}"


def in_run_id(run_id: str) -> int | None:
    match = _RUN_ID.fullmatch(run_id)
    return int(match[2]) if match else None


def is_by_old_client(run_id: str) -> bool:
    match = _RUN_ID.fullmatch(run_id)
    return bool(match and match[1])


def millis(iso_time: str) -> int:
    return (datetime.fromisoformat(iso_time.replace("Z", "+00:00")) - _UNIX_EPOCH) // timedelta(milliseconds=1)


def iso(epoch_millis: int) -> str:
    return (_UNIX_EPOCH + timedelta(milliseconds=epoch_millis)).isoformat()


def _with_time(epoch_millis: int, rest: int) -> int:
    return (epoch_millis - _POWERJOB_EPOCH) << 22 | rest
