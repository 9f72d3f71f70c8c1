"""Finds the line of a file that a fault is about."""

import json
import re
from functools import cached_property
from typing import NamedTuple

from powerdag_airflow.core.catalog.faults import Fault, id_of
from powerdag_airflow.core.model import compact, reading
from powerdag_airflow.core.model.fields import as_id
from powerdag_airflow.core.model.forms import Raw

_TEXT_OR_BRACE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}]')


class _Object(NamedTuple):
    start: int
    end: int
    raw: Raw


class Lines:
    def __init__(self, data: bytes) -> None:
        self._text = reading.decode(data, "replace")

    def of(self, fault: Fault) -> int:
        """That of the field which the message names, or else where its node, edge, job or workflow starts."""
        if named := re.match(r"(?:not valid JSON: .*? at )?line (\d+)", fault.message):
            return int(named[1])
        if not self._objects:
            return 1
        place = self._objects[-1]._replace(start=0, end=len(self._text))
        if fault.workflow is not None:
            place = next((each for each in self._objects if _is_workflow(each.raw, fault.workflow)), place)
        inside = (each for each in self._objects if place.start <= each.start < place.end)
        place = next((each for each in inside if _is_subject(each.raw, fault)), place)
        return self._text.count("\n", 0, self._field(fault.message, place)) + 1

    def _field(self, message: str, place: _Object) -> int:
        for path in re.findall(r'"([\w.]+)"', message)[:3]:
            position = place.start
            for name in path.split("."):
                if key := re.compile(rf'"{name}"\s*:').search(self._text, position, place.end):
                    position = key.start()
            if position != place.start:
                return position
        return place.start

    @cached_property
    def _objects(self) -> list[_Object]:
        """In the order in which they end, which is the order in which the parser hands them over."""
        raws: list[Raw] = []
        try:
            json.loads(self._text, object_hook=raws.append)
        except (ValueError, RecursionError):
            return []
        opened, spans = [], []
        for token in _TEXT_OR_BRACE.finditer(self._text):
            if token[0] == "{":
                opened.append(token.start())
            elif token[0] == "}":
                spans.append((opened.pop(), token.end()))
        return [_Object(*span, raw) for span, raw in zip(spans, raws, strict=True)]


def _is_workflow(raw: Raw, label: str) -> bool:
    return "processorInfo" not in raw and any(compact(raw.get(key)) == label for key in ("id", "dagId", "wfName"))


def _is_subject(raw: Raw, fault: Fault) -> bool:
    if fault.node is not None:
        return as_id(raw.get("nodeId")) == fault.node
    if fault.edge:
        return (as_id(raw.get("from")), as_id(raw.get("to"))) == fault.edge
    job = re.match(r"job (\d+)", fault.message)
    return job is not None and id_of(raw) == int(job[1]) and ("processorInfo" in raw or "processorType" in raw)
