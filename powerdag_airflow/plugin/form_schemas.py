"""The editor's forms, made from the JSON Schemas of the models.

A form is JSON Schema in which every leaf is text, since JavaScript would round a large number. Its "kind" says how
the text stands for the file's value. A model's field can steer its input, through these hints to `about`:

    group      its section, one of GROUPS; by default "more"
    hidden     it has no input, or one that the editor makes itself
    when       it is offered only while the named fields have one of these values
    kind       in place of the kind that its type gives
    options    the values to choose from
    code       the language of its code editor
    help       in place of its description, where that speaks of the file and not of the form
    example    shown while it is blank
    usual      what counts if it is absent, where that is not the default
    inherited  the folder's defaults count if it is absent
    bare       the field of an object that a bare value stands for
"""

from functools import cache
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import EnumSchema

from powerdag_airflow.core import alarms
from powerdag_airflow.core.model import Job, Node, Workflow
from powerdag_airflow.core.model.common import JobOrWorkflow
from powerdag_airflow.core.model.fields import HINTS, FileModel, about
from powerdag_airflow.core.processors import official
from powerdag_airflow.core.processors.official import cleanup, config, dynamic_sql, http, sql, verification
from powerdag_airflow.core.rules import params
from powerdag_airflow.core.schedules.daily import DailyInterval

Schema = dict[str, Any]

GROUPS = ("name", "main", "retries", "flow", "forEach", "schedule", "params", "alarms", "limits", "workers", "more")

_LEAVES = {"string": "text", "integer": "number", "number": "number", "boolean": "flag"}
_TYPES = {"object": "object", "list": "array", "map": "array"}


class Parameter(FileModel):
    """The keys of a workflow's parameter that people often set."""

    default: Annotated[Any, about("Default", "Text, JSON or a template. With none, it must be given.", kind="value")]
    type: Annotated[Literal["string", "integer", "number", "boolean", "array", "object"], about("Type")]
    description: Annotated[str, about("Description")]
    format: Annotated[str, about("Format", options=("date", "date-time", "time"))]
    enum: Annotated[list[Annotated[Any, about("Choice", kind="value")]], about("Choices")]


class _WithNames(GenerateJsonSchema):
    def get_title_from_name(self, name: str) -> str:
        return to_snake(name).replace("_", " ").capitalize()

    def enum_schema(self, schema: EnumSchema) -> JsonSchemaValue:
        return {"type": "string", "codes": {str(member.value): member.name for member in schema["members"]}}


@cache
def forms() -> Schema:
    workflow, job = form_of(Workflow), form_of(Job)
    workflow["properties"]["params"] |= _map(_parameter())
    workflow["properties"]["alarms"]["items"] = _any_of(get_args(alarms.AnyChannel), "Alarm")
    # A job's id is how its nodes find it, and its own schedule does not fire here.
    for name in JobOrWorkflow.model_fields.keys() - {"airflow"}:
        del job["properties"][JobOrWorkflow.model_fields[name].alias]
    fixed = {"workflow": workflow, "node": form_of(Node), "job": job, "daily": _daily()}
    return {**fixed, "groups": GROUPS, "processors": _processors()}


def form_of(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(mode="serialization", schema_generator=_WithNames)
    return _form(schema, schema.get("$defs", {}), model.__name__)


def _processors() -> list[Schema]:
    """Each has a form for its parameters, or else they are a script."""
    of_parameters = {
        "http": form_of(http.Request),
        "sql": form_of(sql.Query),
        "dynamic_sql": form_of(dynamic_sql.Query),
        "cleanup": {"type": "array", "kind": "list", "items": form_of(cleanup.Rule)},
        "inject": _map({"type": "string", "kind": "value"}),
        "verification": form_of(verification.Trial),
        "config": form_of(config.Update),
    }
    return [
        {"name": each.module, "className": class_name, "form": of_parameters.get(each.module)}
        for class_name, each in official.CLASSES.items()
    ]


def _form(schema: Schema, definitions: Schema, name: str) -> Schema:
    """`name`, such as "Job.retryDelay", is the key of its words in the editor's other languages."""
    schema, hints = _resolved(schema, definitions)
    form: Schema = {"name": name, **{key: schema[key] for key in ("title", "codes") if key in schema}}
    if "." in name and schema.get("description"):
        form["help"] = schema["description"]
    if options := schema.get("enum") or [*schema.get("codes", {}).values()]:
        form["options"] = options
    if "const" in schema:
        form["options"] = [schema["const"]]
    if schema.get("default") not in (None, "", [], {}) and not hints.get("inherited"):
        form["usual"] = schema.get("codes", {}).get(str(schema["default"]), schema["default"])
    form |= hints

    values = schema.get("additionalProperties")
    if "properties" in schema:
        owner = schema["model"] or name
        inner = {key: _form(each, definitions, f"{owner}.{key}") for key, each in schema["properties"].items()}
        form |= {"kind": "object", "properties": inner}
    elif "options" in form:
        form["kind"] = "choices" if schema.get("type") == "array" else "choice"
    elif schema.get("type") == "array":
        form |= {"kind": "list", "items": _form(schema.get("items", {}), definitions, f"{name}.item")}
    elif isinstance(values, dict):
        form |= _map(_form(values, definitions, f"{name}.item"))
    elif form.get("kind") == "map":
        form |= _map({"type": "string", "kind": "value"})
    form.setdefault("kind", _LEAVES.get(schema.get("type", ""), "json"))
    return form | {"type": _TYPES.get(form["kind"], "string")}


def _resolved(schema: Schema, definitions: Schema) -> tuple[Schema, Schema]:
    """With no null and no reference in the way; and its hints."""
    present: Schema = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), {})
    schema = present | schema
    model = schema.get("$ref", "").rpartition("/")[2]
    target = {key: value for key, value in definitions.get(model, {}).items() if key not in ("title", "description")}
    return target | schema | {"model": model}, target.get(HINTS, {}) | schema.get(HINTS, {})


def _map(value: Schema) -> Schema:
    """Its entries are rows, so that each has an input for its key."""
    row = {"type": "object", "kind": "row", "properties": {"key": {"type": "string", "kind": "key"}, "value": value}}
    return {"type": "array", "kind": "map", "items": row}


def _daily() -> Schema:
    form = form_of(DailyInterval)
    unit, days = form["properties"]["intervalUnit"], form["properties"]["daysOfWeek"]
    # PowerJob reads its units only in capitals.
    unit |= {"options": [each.upper() for each in unit["options"]], "usual": unit["usual"].upper()}
    days |= {"type": "string", "kind": "choices", "options": list("1234567")}
    for key, example in (("startTimeOfDay", "09:00:00"), ("endTimeOfDay", "18:00:00")):
        form["properties"][key]["example"] = example
    return form


def _parameter() -> Schema:
    form: Schema = form_of(Parameter) | {"bare": "default"}
    # An object that has none of these keys is a bare value.
    rare = sorted(params.KEYS - form["properties"].keys())
    form["properties"] |= {key: {"type": "string", "kind": "json", "hidden": True} for key in rare}
    return form


def _any_of(models: tuple[type[BaseModel], ...], name: str) -> Schema:
    """One form for models that are told apart by their "type"."""
    kinds: list[str] = []
    fields: Schema = {}
    for form in map(form_of, models):
        own = form["properties"].pop("type")["options"]
        kinds += own
        for key, field in form["properties"].items():
            fields[key] = fields.get(key) or field | {"name": f"{name}.{key}", "when": {"type": []}}
            fields[key]["when"]["type"] += own
    choice = {"type": "string", "kind": "choice", "name": f"{name}.type", "title": "Channel", "options": kinds}
    return {"type": "object", "kind": "object", "properties": {"type": choice, **fields}}
