"""A workflow's declared parameters: how they are read from a file, and how a run gets its values."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.fire_time import FireTime
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.values import map_text

_FOR_PEOPLE = {"description", "description_md", "title", "examples", "section", "values_display"}
_OF_NUMBERS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_OF_STRUCTURES = {"items", "minItems", "maxItems", "uniqueItems", "properties", "required", "additionalProperties"}
_OF_ANYTHING = {
    "type",
    "enum",
    "const",
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
}
KEYS = {"default", "schema"} | _FOR_PEOPLE | _OF_NUMBERS | _OF_STRUCTURES | _OF_ANYTHING
RESERVED = ("initParams", "powerdag", "upstream")


class Param(NamedTuple):
    default: Any
    required: bool
    schema: dict[str, Any]
    """JSON Schema, with the keys that Airflow's form reads."""

    @property
    def templates(self) -> list[str]:
        """The texts in its default that are Jinja."""
        found: list[str] = []
        map_text(self.default, lambda text: found.append(text) or text)  # type: ignore[func-returns-value]
        return list(filter(_is_template, found))

    @property
    def takes_text(self) -> bool:
        """The context holds only text. For any other parameter, that text is JSON."""
        if kinds := self.schema.get("type"):
            return "string" in kinds
        samples = [self.default, self.schema.get("const"), *self.schema.get("enum", ())]
        textual = all(each is None or isinstance(each, str) for each in samples)
        return textual and self.schema.keys().isdisjoint(_OF_NUMBERS | _OF_STRUCTURES)


def read(declared: Any) -> Param:
    """An object with none of a parameter's keys is a bare value, like anything else."""
    if not isinstance(declared, dict) or (declared and KEYS.isdisjoint(declared)):
        return Param(declared, False, {})
    schema = {key: value for key, value in declared.items() if key not in ("default", "schema")}
    inner = declared.get("schema")
    return Param(
        declared.get("default"), "default" not in declared, schema | inner if isinstance(inner, dict) else schema
    )


def check(name: str, declared: Any) -> None:
    """For a file's author. Raises BadInput."""
    with _about(name):
        if name in RESERVED or not name.strip():
            raise BadInput("that name cannot be used; choose another")
        param = read(declared)
        if isinstance(declared, dict) and declared is not param.default and (unknown := declared.keys() - KEYS):
            raise BadInput(f'it has an unknown key "{min(unknown)}"; an object goes under "default"')
        if param.schema.keys() - _FOR_PEOPLE:
            from jsonschema import Draft202012Validator, SchemaError

            try:
                Draft202012Validator.check_schema(param.schema)
            except SchemaError as error:
                raise BadInput(f'its "{error.path[0]}" is not valid JSON Schema: {error.message}') from None
        if param.templates:
            from powerdag_airflow.core import templates

            for template in param.templates:
                templates.check(template)
        elif param.default is not None:
            _check_value(name, param, compact(param.default))


def defaults(declared: Mapping[str, Any], context: Mapping[str, str], fire_time: FireTime) -> dict[str, str]:
    """The values of the parameters that the context does not give. Raises BadInput unless all fit their schemas."""
    values = _Values(declared, context, fire_time)
    for name in sorted(declared, key=lambda name: not read(declared[name]).required):  # Others may be built on those.
        with _about(name):
            if (text := values.work_out(name)) is not None:
                _check_value(name, read(declared[name]), text)
    return {name: text for name in declared if name not in context and (text := values.work_out(name)) is not None}


class _Values:
    """What a template reads as `params`. Each is worked out when first asked for, so their order does not matter."""

    def __init__(self, declared: Mapping[str, Any], context: Mapping[str, str], fire_time: FireTime) -> None:
        self._declared, self._fire_time = declared, fire_time
        self._texts: dict[str, str | None] = {name: context[name] for name in declared if name in context}
        self._begun: set[str] = set()

    def __getitem__(self, name: str) -> str:
        if (text := self.work_out(name)) is None:
            raise KeyError(name)
        return text

    def work_out(self, name: str) -> str | None:
        if name not in self._texts:
            param = read(self._declared[name])
            if param.required:
                raise BadInput("it has no default, so it must be given")
            if name in self._begun:
                raise BadInput(f'the default of "{name}" depends on itself')
            self._begun.add(name)
            self._texts[name] = None if param.default is None else compact(map_text(param.default, self._rendered))
        return self._texts[name]

    def _rendered(self, text: str) -> str:
        if not _is_template(text):
            return text
        from powerdag_airflow.core import templates

        return templates.render(text, self._fire_time, self)


def for_form(name: str, declared: Any) -> dict[str, Any]:
    """A parameter as a field that may be left blank. It shows no default that is yet to be worked out, or is secret."""
    param = read(declared)
    hidden = param.templates or (param.default is not None and masking.secrets_in_entry(name, compact(param.default)))
    field: dict[str, Any] = param.schema | {"default": None if hidden else param.default}
    kinds = param.schema.get("type") or _kinds_of(param)
    field["type"] = list(dict.fromkeys([*([kinds] if isinstance(kinds, str) else kinds), "null"]))
    if "enum" in field and None not in field["enum"] and field["default"] is None:
        field["enum"] = [*field["enum"], None]
    if field["default"] is None:  # A blank field could pass none of these. The run itself checks them.
        field = {key: value for key, value in field.items() if key not in ("const", "anyOf", "oneOf", "allOf", "not")}
    note = "Must be given." if param.required else "Leave it blank for the default." if hidden else ""
    return field | {"description": f"{field.get('description', '')} {note}".strip()}


def _kinds_of(param: Param) -> list[str]:
    kinds = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object", str: "string"}
    samples = [each for each in (param.default, *param.schema.get("enum", ())) if each is not None]
    if param.takes_text:
        return ["string"]
    if not param.schema.keys().isdisjoint(_OF_NUMBERS):
        return ["number"]
    return ["array", "object"] if param.templates or not samples else [kinds[type(each)] for each in samples]


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f'parameter "{name}": {error}') from None


def _is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def _check_value(name: str, param: Param, text: str) -> None:
    if param.schema.keys() <= _FOR_PEOPLE:
        return
    from jsonschema import Draft202012Validator, FormatChecker

    value: Any = text
    if not (param.takes_text or text in param.schema.get("enum", ())):
        with suppress(ValueError, RecursionError):
            value = json.loads(text, parse_constant=str)
    rules = param.schema | {"type": param.schema.get("type") or _kinds_of(param)}
    for error in Draft202012Validator(rules, format_checker=FormatChecker()).iter_errors(value):
        secret = masking.mask_entries({name: text}, set())[name] != text
        raise BadInput(f'its value does not fit its "{error.validator}"' if secret else error.message[:500])
