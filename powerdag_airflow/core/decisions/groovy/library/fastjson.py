"""Reading JSON with fastjson 1.2, which is on a PowerJob server's class path."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from powerdag_airflow.core import lenient_json
from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import convert, parse
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.containers import JsonArray, JsonObject, items
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import join, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import NUMBERS, BigInt, Long, from_units, narrowest, to_units

declare("com.alibaba.fastjson.JSONException", parent="RuntimeException")


def _parse(text: str | None, kind: type | None = None) -> Any:
    if text is None or not text.strip():
        return None
    try:
        value = _from_python(lenient_json.loads(from_units(text), lambda digits: parse(digits, Decimal)))
    except ValueError:
        # fastjson takes more broken JSON than we do, so only what it surely rejects is an exception.
        if re.match(r"\s*(?!null|true|false|new|undefined|NaN|Set|TreeSet|x')[^\W\d]|\s*<", text):
            throw("JSONException", f"the text is not JSON: {text[:60]}")
        unsupported("reading broken JSON, which fastjson may or may not accept,")
    return _require(value, kind) if kind else value


def _from_python(value: Any) -> Any:
    budget.tick()
    if isinstance(value, dict):
        if "$ref" in value or "@type" in value:
            unsupported("JSON that has fastjson's own keys, $ref or @type,")
        return JsonObject(((to_units(key), _from_python(item)) for key, item in value.items()), hashed=True)
    if isinstance(value, list):
        return JsonArray(map(_from_python, value))
    if type(value) is float:
        unsupported("NaN or Infinity in JSON")
    return to_units(value) if type(value) is str else narrowest(value) if type(value) is int else value


def _require(value: Any, kind: type) -> Any:
    if value is not None and type(value) is not kind:
        throw(None, f"the JSON is not {'an object' if kind is JsonObject else 'an array'}")
    return value


def _to_json(value: Any) -> str:
    if type(value) is JsonObject:
        fields = (f"{_to_json(key)}:{_to_json(item)}" for key, item in value.pairs() if item is not None)
        return f"{{{join(fields, ',')}}}"
    if type(value) is JsonArray:
        return f"[{join(map(_to_json, items(value)), ',')}]"
    if type(value) is str and not re.search(r"[\x0b\x0e-\x1f\x7f-\x9f\u2028\u2029]", value):
        return json.dumps(value, ensure_ascii=False)
    if value is None or type(value) in (bool, int, Long, BigInt) or (type(value) is Decimal and "E" not in str(value)):
        return text_of(value)
    unsupported("writing this value with fastjson")


def _as_string(value: Any) -> str:
    return _to_json(value) if type(value) in (JsonObject, JsonArray) else text_of(value)


def _as_number(kind: type, value: Any) -> Any:
    if type(value) in NUMBERS:
        return convert(value, kind)
    if type(value) is bool and kind is not Decimal:
        return kind(value)
    if value in ("", "null", "NULL"):
        return None
    if type(value) is str and re.fullmatch(r"-?[0-9]+" if kind in (int, Long) else r"-?[0-9]+(\.[0-9]+)?", value):
        return parse(value, kind)
    unsupported(f"fastjson's conversion of {_as_string(value)[:60]} to a number")


def _as_boolean(value: Any) -> bool | None:
    if type(value) is bool:
        return value
    if type(value) in NUMBERS:
        return bool(convert(value, int) == 1)
    if value in ("", "null", "NULL"):
        return None
    word = _as_string(value).lower()
    if word not in ("true", "1", "y", "t", "false", "0", "f", "n"):
        throw("JSONException", f"{word[:60]} is not a Boolean")
    return word in ("true", "1", "y", "t")


def _as_container(kind: type, value: Any) -> Any:
    """A field that holds JSON as text is parsed."""
    return _parse(value, kind) if type(value) is str else _require(value, kind)


def _getter(conversion: Callable[[Any], Any], if_null: Any = None) -> Callable[[Any, Any], Any]:
    def get(container: Any, key: Any) -> Any:
        value = invoke(container, "get", key)
        converted = None if value is None else conversion(value)
        return if_null if converted is None else converted

    return get


_GETTERS = {
    "getString": _getter(_as_string),
    "getInteger": _getter(partial(_as_number, int)),
    "getIntValue": _getter(partial(_as_number, int), 0),
    "getLong": _getter(partial(_as_number, Long)),
    "getLongValue": _getter(partial(_as_number, Long), Long(0)),
    "getDouble": _getter(partial(_as_number, float)),
    "getDoubleValue": _getter(partial(_as_number, float), 0.0),
    "getBigDecimal": _getter(partial(_as_number, Decimal)),
    "getBoolean": _getter(_as_boolean),
    "getBooleanValue": _getter(_as_boolean, False),
    "getJSONObject": _getter(partial(_as_container, JsonObject)),
    "getJSONArray": _getter(partial(_as_container, JsonArray)),
}
define(JsonObject, {f"{name}(String)": getter for name, getter in _GETTERS.items()})
define(JsonArray, {f"{name}(int)": getter for name, getter in _GETTERS.items()})
# A copy has its keys in an order that we do not reproduce.
define(JsonObject, {"clone()": lambda _: unsupported("copying a JSONObject, or adding to it with `+`,")})
define((JsonObject, JsonArray), {"toString toJSONString()": _to_json})
define(
    (
        declare("com.alibaba.fastjson.JSON", JsonObject, JsonArray),
        declare("com.alibaba.fastjson.JSONObject", JsonObject),
        declare("com.alibaba.fastjson.JSONArray", JsonArray),
    ),
    {
        "parse(String?)": _parse,
        "parseObject(String?)": partial(_parse, kind=JsonObject),
        "parseArray(String?)": partial(_parse, kind=JsonArray),
    },
)
