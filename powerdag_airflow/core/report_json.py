"""The run report as JSON. Users keep these files, so every later release must read formats 1 and 2."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import fields
from datetime import datetime, timezone
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic.alias_generators import to_camel, to_snake

from powerdag_airflow.core import masking, sealing
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.values import as_json

if TYPE_CHECKING:
    from powerdag_airflow.core.report import Attempt, NodeReport, Report

FORMAT = 2
Json = dict[str, Any]

_TIMES = frozenset({"expected_start", "fire_time", "ready", "start", "end", "asked", "answered"})
_camel, _snake = cache(to_camel), cache(to_snake)


def write(report: Report) -> Json:
    data: Json = {"format": FORMAT, **plain(report)}
    hidden = _hide(data, report.secrets)
    if hidden and not report.sealed:
        resumable = report.status != "SUCCEED"
        data["sealed"] = (resumable and sealing.seal([hidden, sorted(report.secrets)])) or sealing.NOT_KEPT
    return data


def read(data: Json) -> Json:
    """The fields of a Report."""
    if data.get("format", FORMAT) > FORMAT:
        raise BadInput(f"the report has format {data['format']}, from a newer release; upgrade to read it")
    if not data.keys() >= {"status", "nodes"}:
        raise ValueError('it has no "status" and "nodes"')
    if opened := data.get("sealed") and sealing.unseal(data["sealed"]):
        hidden, secrets = opened
        data = deepcopy(data) | {"sealed": "", "secrets": secrets}
        for path, key, value in hidden:
            holder = data
            for step in path:
                holder = holder[step]
            # A value that someone has typed over the hidden one stands.
            if key == "unmasked" or masking.HIDDEN in holder.get(key, ""):
                holder[key] = value
    return _fields(data)


def plain(part: Report | NodeReport | Attempt) -> Json:
    """Nothing is hidden yet. Fields that say nothing are left out."""
    data: Json = {}
    kind: Any = type(part)
    for name in _names(kind):
        value = getattr(part, name)
        if name == "nodes":
            data[name] = {str(node_id): _node(node) for node_id, node in value.items()}
        elif name == "result" or (name == "unmasked" and value is not None):
            data[name] = as_json(value)
        elif name in ("context", "initial_context"):
            data[_camel(name)] = dict(value)
        elif value is None or value == "" or (name in ("withdrawn", "items") and not value):
            continue
        elif name in _TIMES:
            data[_camel(name)] = datetime.fromtimestamp(value, timezone.utc).isoformat()
        elif name in ("appended", "items"):
            data[name] = dict(value)
        else:
            data[_camel(name)] = plain(value) if name == "child" else str(value) if name == "status" else value
    return data


@cache
def _names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind) if each.name not in ("attempts", "secrets", "restarts")]


def _node(node: NodeReport) -> Json:
    data: Json = plain(node) | {"seen": node.seen}
    if appended := node.appended:
        data["appended"] = appended
    if node.attempts:
        data["attempts"] = [plain(attempt) for attempt in node.attempts]
        if len(node.attempts) == 1 and appended:  # The node's own "appended" says it all.
            del data["attempts"][0]["appended"]
    return data


def _fields(data: Json) -> Json:
    values: Json = {_snake(key): value for key, value in data.items() if value is not None}
    for name in _TIMES & values.keys():
        values[name] = datetime.fromisoformat(values[name]).timestamp()
    if "nodes" in values:
        values["nodes"] = {node_id: with_attempts(_fields(node)) for node_id, node in values["nodes"].items()}
    if "attempts" in values:
        values["attempts"] = [_fields(attempt) for attempt in values["attempts"]]
    if "child" in values:
        values["child"] = _fields(values["child"])
    return values


def with_attempts(node: Json) -> Json:
    """Format 1 has no attempts, so one stands for all that a node had."""
    if "attempts" not in node and (node.get("tries") or node.get("appended")):
        attempt: Json = {name: node[name] for name in ("start", "end", "order", "seen") if name in node}
        status = node.get("status", "WAITING")
        attempt |= {"began": node.get("seen", 0), "status": "FAILED" if status == "WAITING" else status}
        node["attempts"] = [attempt]
    if len(node.get("attempts", ())) == 1:
        node["attempts"][0].setdefault("appended", node.get("appended"))
    return node


def _hide(data: Json, secrets: set[str]) -> list[tuple[list[str | int], str, Any]]:
    """Hides the passwords in `data`. Returns where each was, and what stood there."""
    reports = list(_reports(data, []))
    maps = [found for path, report in reports for found in _contexts(report, path)]
    entries = {entry for _, context in maps for entry in context.items()}
    secrets = secrets.union(*(masking.secrets_in_entry(*entry) for entry in entries))
    shown = {entry: masking.mask_entry(*entry, secrets) for entry in entries}
    hidden = []
    for path, context in maps:
        for key, text in context.items():
            if shown[key, text] != text:
                hidden.append((path, key, text))
                context[key] = shown[key, text]
    given = data.get("initParams", "")
    if (masked := masking.mask(given, secrets | masking.secrets_in(given))) != given:
        hidden.append(([], "initParams", given))
        data["initParams"] = masked
    for path, report in reports:
        for node_id, node in report["nodes"].items():
            if "unmasked" in node:
                hidden.append(([*path, "nodes", node_id], "unmasked", node.pop("unmasked")))
    return hidden


def _reports(report: Json, path: list[str | int]) -> Iterator[tuple[list[str | int], Json]]:
    yield path, report
    for node_id, node in report["nodes"].items():
        if "child" in node:
            yield from _reports(node["child"], [*path, "nodes", node_id, "child"])


def _contexts(report: Json, path: list[str | int]) -> Iterator[tuple[list[str | int], dict[str, str]]]:
    for name in ("context", "initialContext", "items"):
        yield [*path, name], report.get(name, {})
    for node_id, node in report["nodes"].items():
        if "appended" in node:
            yield [*path, "nodes", node_id, "appended"], node["appended"]
        for number, attempt in enumerate(node.get("attempts", ())):
            if "appended" in attempt:
                yield [*path, "nodes", node_id, "attempts", number, "appended"], attempt["appended"]
