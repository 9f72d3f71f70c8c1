"""Context values and results as a run stores them.

A short one that holds no password stands in its record as it is. Any other is stored once, under a random name, and the
record holds a reference: a marker, then `<run number>/<name>/<length>`. So records stay small, a task fetches only what
its job reads, and a password exists only encrypted.
"""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from powerdag_airflow.core import masking
from powerdag_airflow.core.report import NodeReport, Report

LONGEST_INLINE = 200
_MARKER = "\ufdd0"  # Unicode keeps this character for a program's own use.
_REFERENCE = re.compile(rf"{_MARKER}(\d{{1,18}})/([0-9a-f]{{32}})/(\d{{1,18}})")


class Value(BaseModel):
    """Of a result, the texts are JSON."""

    model_config = ConfigDict(defer_build=True)

    text: str
    shown: str | None = None
    """With passwords hidden, if it has any."""
    secrets: list[str] = []
    """Those passwords, so that whoever reads the value hides them too."""


class Reference(NamedTuple):
    run_number: int
    name: str
    length: int

    def __str__(self) -> str:
        return f"{_MARKER}{self.run_number}/{self.name}/{self.length}"


def reference_in(stored: object) -> Reference | None:
    found = isinstance(stored, str) and _REFERENCE.fullmatch(stored)
    return Reference(int(found[1]), found[2], int(found[3])) if found else None


def references(stored: Iterable[object]) -> list[str]:
    return list({str(each): None for each in stored if reference_in(each)})


def length(stored: str) -> int:
    """Of the text that it stands for."""
    return reference.length if (reference := reference_in(stored)) else len(stored)


class Packer:
    """Turns texts and results into what a record holds. `new` gathers the values that have yet to be stored."""

    def __init__(self, run_number: int) -> None:
        self._run_number = run_number
        self.new: dict[str, Value] = {}
        self._packed: dict[tuple[str | None, str], str] = {}

    def knows(self, key: str | None, text: str, stored: str) -> None:
        """Of a value that is stored already. A result has no key."""
        self._packed[key, text] = stored

    def entries(self, entries: Mapping[str, str], secrets: set[str]) -> dict[str, str]:
        fresh = [entry for entry in entries.items() if entry not in self._packed]
        secrets = secrets.union(*(masking.secrets_in_entry(key, text) for key, text in fresh))
        for key, text in fresh:
            self.knows(key, text, self.pack(text, masking.mask_entry(key, text, secrets), secrets) or text)
        return {key: self._packed[key, text] for key, text in entries.items()}

    def result(self, result: Any, shown: Any, secrets: set[str]) -> Any:
        text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        stored = self._packed.get((None, text))
        stored = stored or self.pack(text, text if shown is result else json.dumps(shown, ensure_ascii=False), secrets)
        if stored:
            self.knows(None, text, stored)
        return stored or result

    def pack(self, text: str, shown: str, secrets: set[str]) -> str | None:
        """A reference to the text, or None if it can stand as it is."""
        if shown == text and len(text) <= LONGEST_INLINE and _MARKER not in text:
            return None
        value = Value(text=text)
        if shown != text:
            known = secrets | masking.remembered()
            held = [each for each in known if each in text or masking.mask(text, [each], connections=False) != text]
            value.shown, value.secrets = shown, sorted(held)
        reference = str(Reference(self._run_number, uuid.uuid4().hex, len(text)))
        self.new[reference] = value
        return reference


def rewrite(report: Report, entry: Callable[[str, str], str], result: Callable[[NodeReport | Report], None]) -> None:
    """Passes each context value in a report through `entry`, and has `result` change each result in place."""

    def rewritten(entries: dict[str, str]) -> dict[str, str]:
        return {key: entry(key, text) for key, text in entries.items()}

    report.context, report.initial_context = rewritten(report.context), rewritten(report.initial_context)
    report.items = rewritten(report.items)
    result(report)
    for node in report.nodes.values():
        result(node)
        for attempt in node.attempts:
            attempt.appended = attempt.appended and rewritten(attempt.appended)
        if node.child:
            rewrite(node.child, entry, result)


def references_in(report: Report) -> list[str]:
    found: list[object] = [report.init_params]

    def note_entry(_: str, stored: str) -> str:
        found.append(stored)
        return stored

    rewrite(report, note_entry, lambda holder: found.append(holder.result))
    return references(found)
