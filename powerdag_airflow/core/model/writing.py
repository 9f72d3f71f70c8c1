"""Replaces a workflow file in one step, so that Airflow never reads half of it."""

import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path


def replace(path: Path, data: bytes, last_check: Callable[[], None] | None = None) -> None:
    """Follows links and keeps the file's mode. If writing or `last_check` raises, the old file stands."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if last_check:
            last_check()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
