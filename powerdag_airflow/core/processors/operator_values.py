"""An operator's arguments that JSON has no form for: durations, times of day, functions and assets."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model.assets import AssetName, NamedAsset
from powerdag_airflow.core.processors import functions

_DURATION = 'seconds, or an ISO 8601 duration such as "PT5M"'


class Makers(NamedTuple):
    """A check only looks for these, where a task makes them."""

    function: Callable[[str], object]
    asset: Callable[[AssetName], object]


def convert(name: str, value: Any, types: set[str], make: Makers) -> Any:
    """By the `types` that the argument is annotated with. A value that one of them fits as it is stays so."""
    if isinstance(value, str) and not types & {"str", "Any"}:
        if "Callable" in types:
            return _function(name, value, make)
        if "timedelta" in types and "{{" not in value and not (value.isdecimal() and types & {"int", "float"}):
            return _read(name, value, timedelta, _DURATION)
        if "time" in types:
            return _read(name, value, time, 'a time of day such as "09:30"')
        if "datetime" in types and "{{" not in value:
            return _read(name, value, datetime, 'a time such as "2030-01-02T09:30:00Z"')
    if type(value) in (int, float) and "timedelta" in types and not types & {"int", "float"}:
        return _read(name, value, timedelta, _DURATION)
    if "Asset" in types and "str" not in types and value is not None:
        return make.asset(_read(name, value, NamedAsset, "an asset's name, or an object with its name and uri"))
    return _marked(name, value, make)


def _marked(name: str, value: Any, make: Makers) -> Any:
    """Where no annotation tells, the file does: {"$duration": 300} or {"$function": "module:function"}."""
    if isinstance(value, list):
        return [_marked(name, each, make) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$duration"}:
        return _read(name, value["$duration"], timedelta, _DURATION)
    if value.keys() == {"$function"}:
        return _function(name, value["$function"], make)
    return {key: _marked(name, each, make) for key, each in value.items()}


def _function(name: str, value: object, make: Makers) -> object:
    if not (isinstance(value, str) and functions.is_reference(value)):
        raise BadInput(f'the argument "{name}" should name a function, as "module:function"')
    return make.function(value)


def _read(name: str, value: object, kind: Any, expected: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        raise BadInput(f'the argument "{name}" should be {expected}') from None
