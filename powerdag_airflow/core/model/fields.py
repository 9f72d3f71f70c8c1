"""The value types that workflow files are made of, as PowerJob writes them and as people type them."""

import difflib
import json
from enum import IntEnum
from functools import cache, lru_cache, partial
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator
from pydantic.alias_generators import to_camel

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model.reading import unique_keys

Code = TypeVar("Code", bound=IntEnum)

HINTS = "x-form"


class NodeType(IntEnum):
    JOB = 1
    DECISION = 2
    NESTED_WORKFLOW = 3


class ProcessorType(IntEnum):
    BUILT_IN = 1
    SHELL = 2
    PYTHON = 3
    EXTERNAL = 4
    OPERATOR = 100  # Ours: an Airflow operator.


class ExecuteType(IntEnum):
    STANDALONE = 1
    BROADCAST = 2
    MAP_REDUCE = 3
    MAP = 4


class TimeExpressionType(IntEnum):
    API = 1
    CRON = 2
    FIXED_RATE = 3
    FIXED_DELAY = 4
    WORKFLOW = 5
    DAILY_TIME_INTERVAL = 11


class DispatchStrategy(IntEnum):
    HEALTH_FIRST = 1
    RANDOM = 2
    SPECIFY = 11


class Switch(IntEnum):
    ENABLE = 1
    DISABLE = 2
    DELETED = 99


def as_id(value: object) -> int | None:
    """The id that a JSON value stands for, or None if it is not one."""
    if type(value) is str and len(digits := value.strip()) <= 20 and digits.isdecimal():
        value = int(digits)
    elif type(value) is float and value.is_integer() and value < 2**53:  # Larger ones have lost digits.
        value = int(value)
    return value if type(value) is int and 0 <= value < 2**64 else None


def as_code(kind: type[Code], value: object) -> Code | None:
    """The member that a code or a name stands for, or None."""
    if isinstance(value, kind):
        return value
    code = as_id(value)
    return _members(kind).get(str(value).strip().upper() if code is None else code)


def compact(value: object) -> str:
    """Text as it is, and anything else as compact JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@cache
def _members(kind: type[Code]) -> dict[int | str, Code]:
    return {key: member for member in kind for key in (member.value, member.name)}


def _id(value: object) -> int:
    found = as_id(value)
    if found is None:
        raise ValueError("should be a whole number or a string of digits, up to 64 bits")
    return found


def _code(kind: type[Code], value: object) -> Code:
    found = as_code(kind, value)
    if found is None:
        raise ValueError("should be one of " + ", ".join(f"{member.value} ({member.name})" for member in kind))
    return found


def coded(kind: type[IntEnum]) -> BeforeValidator:
    return BeforeValidator(partial(_code, kind), json_schema_input_type=int | str)


def about(title: str, description: str | None = None, default: Any = ..., **hints: Any) -> Any:
    """A field's words for the JSON Schema, the manual and the editor. plugin/form_schemas.py lists the hints."""
    given = {} if default is ... else {"default": default}
    return Field(title=title, description=description, json_schema_extra={HINTS: hints}, **given)


def _trimmed(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def unpacked(value: object) -> object:
    try:
        return json.loads(value, object_pairs_hook=unique_keys) if isinstance(value, str) else value
    except BadInput as error:
        raise ValueError(f"has a {error}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"holds text that is not JSON: {error}") from None


Id = Annotated[int, PlainValidator(_id, json_schema_input_type=int | str)]
Text = Annotated[str, PlainValidator(compact, json_schema_input_type=Any)]
Flag = Annotated[bool, BeforeValidator(_trimmed)]
AnyCase = BeforeValidator(_trimmed)
MaybeJsonText = BeforeValidator(unpacked)


class FileModel(BaseModel):
    """An object in a workflow file. A null counts as absent, and a near miss of a field's name is an error."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, validate_by_name=True, defer_build=True)

    ignored: ClassVar[frozenset[str]] = frozenset()
    """PowerJob's fields that never change a run."""

    @classmethod
    def spelling(cls, key: str) -> str:
        """The usual name of a field that PowerJob spells in several ways."""
        return key

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = known_keys(cls)
        tidy = {key: value for key, value in data.items() if value is not None and value != ""}
        if tidy.keys() <= known:
            return tidy
        misspelt = []
        for key in [key for key in tidy if key not in known]:
            usual = cls.spelling(key)
            if usual != key:
                value = tidy.pop(key)
                if tidy.setdefault(usual, value) != value:
                    raise ValueError(f'has both "{key}" and "{usual}", which differ; keep one')
            elif meant := _near_miss(cls, key):
                misspelt.append(f'unknown field "{key}"; did you mean "{meant}"?')
        if misspelt:
            raise ValueError(" ".join(misspelt))
        return tidy


@cache
def known_keys(kind: type[FileModel]) -> frozenset[str]:
    names = {key for name, field in kind.model_fields.items() for key in (name, field.alias) if key}
    return frozenset(names | kind.ignored | {"$schema"})


@lru_cache(maxsize=1024)
def _near_miss(kind: type[FileModel], key: str) -> str | None:
    names = {(field.alias or name).lower(): field.alias or name for name, field in kind.model_fields.items()}
    typed = key.strip().lower()[:100]
    swapped = [name for name in names if sorted(name) == sorted(typed)]
    close = swapped or difflib.get_close_matches(typed, names, n=1, cutoff=0.82)
    return names[close[0]] if close else None


def node_path(text: str) -> list[int]:
    """Node ids as a command takes them: "4/2" is node 2 inside nested node 4."""
    path = [as_id(part.removeprefix("node_")) for part in text.split("/")]
    if None in path:
        raise BadInput(f'"{text}" is not a node id, or a path of them such as 4/2')
    return [node_id for node_id in path if node_id is not None]
