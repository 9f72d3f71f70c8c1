"""Faults as the text of an import error or a warning."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from powerdag_airflow.core.catalog import Fault
from powerdag_airflow.core.catalog.lines import Lines
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import forms

MAX_FAULTS = 200
MAX_BYTES = 50_000
"""MySQL's column holds 64 KB, Airflow adds a traceback, and a longer text kills the DAG processor."""


def describe(faults: Sequence[Fault], root: Path) -> tuple[str, int]:
    """A line of text for each fault, and the line of its file that the first one is about."""
    lines_in = cache(_lines_in)
    numbers = [lines_in(fault.path).of(fault) for fault in faults[:MAX_FAULTS]]
    shown, size = [], 0
    for fault, number in zip(faults, numbers, strict=False):
        text = f"{fault.path}:{number}{str(fault).removeprefix(str(fault.path))}"
        data = text.replace(f"{root}{os.sep}", "").replace("\0", " ")[:2000].encode(errors="replace")
        size += len(data) + 1
        if size > MAX_BYTES:
            break
        shown.append(data.decode())
    if len(shown) < len(faults):
        shown.append(f"and {len(faults) - len(shown)} more; `powerdag check` lists them all")
    return "\n".join(shown), numbers[0]


def _lines_in(path: Path) -> Lines:
    try:
        return Lines(forms.read_bytes(path))
    except BadInput:
        return Lines(b"")
