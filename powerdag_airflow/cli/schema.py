"""Print the JSON Schema of a workflow file, for editors."""

import argparse
import json
from enum import IntEnum
from typing import Any, get_args

from pydantic.fields import FieldInfo
from pydantic.json_schema import models_json_schema

from powerdag_airflow.core.model import DeclaredGraph, Defaults, Edge, Job, LifeCycle, Node, Workflow
from powerdag_airflow.core.model.fields import HINTS, AnyCase, MaybeJsonText
from powerdag_airflow.core.model.settings import TaskSettings, WorkflowSettings
from powerdag_airflow.core.model.workflow import GRAPH_KEYS

Schema = dict[str, Any]

_MODELS = (Workflow, DeclaredGraph, Node, Edge, Job, LifeCycle, Defaults, TaskSettings, WorkflowSettings)
_IDS = ("id", "appId", "nodeId", "jobId", "from", "to")
_ABSENT = {"enum": [None, ""]}
_NOTES = ("title", "description", "default", HINTS)


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def main(args: argparse.Namespace) -> int:
    print(json.dumps(schema(), indent=2))
    return 0


def schema() -> Schema:
    """Made from the model, and as lenient as it is about the ways in which PowerJob and people write a value."""
    kinds: Schema = models_json_schema([(model, "validation") for model in _MODELS])[1]["$defs"]
    for model in _MODELS:
        kind = kinds[model.__name__]
        for name, field in model.model_fields.items():
            key = field.alias or name
            if key == "airflow":
                kind["properties"][key] = _ref("TaskSettings" if model in (Job, Node) else "WorkflowSettings")
            kind["properties"][key] = _property(key, field, kind["properties"][key])
        if kind.get("additionalProperties") is False:  # These are also written in snake case, as in Airflow.
            kind["properties"] |= dict(zip(model.model_fields, list(kind["properties"].values()), strict=True))

    jobs = {"anyOf": [_list("Job"), _ABSENT]}
    workflow, graph = kinds["Workflow"], kinds["DeclaredGraph"]["properties"]
    graph["jobs"] = jobs
    del workflow["required"]
    workflow["properties"] |= graph
    workflow["patternProperties"] = {_any_case(GRAPH_KEYS): workflow["properties"]["peWorkflowDAG"]}

    # Told apart by their keys, so that an editor reports the fault in the one form that was meant.
    kinds["Item"] = {"if": _has("processorInfo", "processorType"), "then": _ref("Job"), "else": _ref("Workflow")}
    bundle = {"workflows": {"anyOf": [_list("Workflow"), _ABSENT]}, "defaults": _ref("Defaults")}
    envelope = {"if": _has("success", "totalItems", "pageSize"), "then": {"properties": {"data": {"$ref": "#"}}}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A powerdag workflow file",
        "type": ["object", "array"],
        "if": {"type": "array"},
        "then": _list("Item"),
        "else": {"allOf": [{**envelope, "else": _ref("Item")}, {"properties": bundle}]},
        "$defs": kinds,
    }


def _property(key: str, field: FieldInfo, strict: Schema) -> Schema:
    forms = [form for form in strict.get("anyOf", [strict]) if form.get("type") != "null"]
    forms = [{name: value for name, value in form.items() if name not in _NOTES} for form in forms]
    parts = _parts(field.rebuild_annotation())
    if key in _IDS:
        forms = [{"type": "integer", "minimum": 0}, _text(r"^\s*\d{1,20}\s*$")]
    elif codes := next((part for part in parts if isinstance(part, type) and issubclass(part, IntEnum)), None):
        words = [word for code in codes for word in (code.name, str(code.value))]
        forms = [{"enum": [*codes.__members__, *map(int, codes)]}, _text(_any_case(words))]
    elif MaybeJsonText in parts:
        forms.append({"type": "string"})
    elif AnyCase in parts and "enum" in forms[0]:
        forms.append(_text(_any_case(forms[0]["enum"])))
    elif forms[0].get("type") == "boolean":
        forms += [{"enum": [0, 1]}, _text(_any_case(["true", "false", "yes", "no", "on", "off", "0", "1"]))]
    elif forms[0].get("type") in ("integer", "number"):
        forms.append(_text(r"^\s*-?[\d.]+\s*$"))
    elif forms[0].get("format") == "duration":
        forms.append({"type": "number"})
    elif forms[0].get("items", {}).get("type") == "string":
        forms.append({"type": "string"})
    notes = {"title": field.title, "description": field.description, "default": strict.get("default")}
    return {"anyOf": forms if field.is_required() else [*forms, _ABSENT]} | {
        name: note for name, note in notes.items() if note not in (None, "")
    }


def _parts(annotation: object) -> list[object]:
    return [annotation, *(part for inner in get_args(annotation) for part in _parts(inner))]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _list(name: str) -> Schema:
    return {"type": "array", "items": _ref(name)}


def _has(*keys: str) -> Schema:
    return {"anyOf": [{"required": [key]} for key in keys]}


def _text(pattern: str) -> Schema:
    return {"type": "string", "pattern": pattern}


def _any_case(words: list[str] | tuple[str, ...]) -> str:
    """JSON Schema's patterns have no flag for it."""
    spelt = ("".join(f"[{each.upper()}{each.lower()}]" if each.isalpha() else each for each in word) for word in words)
    return rf"^\s*({'|'.join(spelt)})\s*$"
