"""What the commands share in writing to a terminal."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from powerdag_airflow.core.report import Report, Status

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Users' text, without the control characters that a terminal would obey."""
    return _CONTROL.sub("?", text)


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Standard output for the caller alone. What jobs, their processes and Airflow print goes to standard error."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace") as reserved:
        os.dup2(2, 1)
        yield reserved


def write_json(report: Report, out: TextIO) -> None:
    print(json.dumps(report.to_json(), ensure_ascii=False), file=out)


def exit_status(report: Report) -> int:
    return 1 if report.status in (Status.FAILED, Status.STOPPED) else 0
