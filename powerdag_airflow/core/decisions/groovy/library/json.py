"""JsonSlurper and JsonOutput, and the `upstream` map."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import parse
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, declare, type_name
from powerdag_airflow.core.decisions.groovy.runtime.containers import SEQUENCES, Entry, Map, items
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import join, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    NUMBERS,
    STRINGS,
    BigInt,
    Char,
    Constant,
    Object,
    from_units,
    narrowest,
    to_units,
)


class JsonSlurper(Object):
    def __init__(self, classic: bool = False) -> None:
        self.classic = classic


class Upstream(Map):
    """The results of the nodes before the decision, typed as JsonSlurper would type them."""

    def __init__(self, results: Mapping[str, object]) -> None:
        self.results: Mapping[str, object] = {}
        super().__init__((to_units(name), _from_python(results[name])) for name in results)
        self.results = results

    def find(self, name: Any) -> Entry | None:
        found = super().find(name)
        if not found and type(name) is str:
            self.results.get(from_units(name))  # Fails the node if two predecessors share the name.
        return found


def _from_python(value: Any, hashed: bool = False) -> Any:
    budget.tick()
    if isinstance(value, Mapping):
        return Map(((to_units(key), _from_python(item, hashed)) for key, item in value.items()), hashed)
    if isinstance(value, list | tuple):
        return [_from_python(item, hashed) for item in value]
    if isinstance(value, str):
        return to_units(value)
    if type(value) is float:
        return Decimal(repr(value)) if abs(value) < float("inf") else value
    return narrowest(value) if type(value) is int else value


def _whole(text: str) -> int:
    value = narrowest(parse(text, BigInt))
    return unsupported("a whole number of more than 64 bits in JSON") if type(value) is BigInt else value


def _parse_text(slurper: JsonSlurper, text: str | None) -> Any:
    if not text:
        throw("IllegalArgumentException", "Text must not be null or empty")
    decoder = json.JSONDecoder(
        parse_int=_whole,
        parse_float=lambda digits: parse(digits, Decimal),
        parse_constant=lambda word: throw("JsonException", f"{word} is not JSON"),
        strict=False,
    )
    text = text.lstrip(" \t\r\n")
    try:
        value, end = decoder.raw_decode(text)
    except json.JSONDecodeError as error:
        _reject(text, error)
    # JsonSlurper stops at the end of the first value, if it can tell where that is.
    if text[end:].strip() and (slurper.classic or not (text[0] in '{["tfn' or text[end] in " ,")):
        _reject(text, None)
    if slurper.classic and not isinstance(value, dict | list):
        throw("JsonException", "the JSON must be an object or an array")
    return _from_python(value, hashed=slurper.classic)


_FATAL = ("Unterminated string", "Expecting ':'", "Illegal trailing comma before end of array")


def _is_fatal(text: str, error: json.JSONDecodeError) -> bool:
    if error.msg == "Expecting value":
        return not text.startswith(("-", "+", "."), error.pos)
    if error.msg == "Expecting ',' delimiter":
        return error.pos == len(text) and text[-1] not in "]} \t\r\n"
    return error.pos > 0 and error.msg.startswith(_FATAL)


def _reject(text: str, error: json.JSONDecodeError | None) -> Any:
    """JsonSlurper lets some broken JSON through, so only what it is known to reject becomes an exception."""
    if re.match(r"""\{\s*[^\s"},]""", text) or (error and _is_fatal(text, error)):
        throw("JsonException", f"the text is not JSON: {text[:60]}")
    if re.match(r"[0-9]+(?:[-%:/a-df-z]|\.[0-9]+\.)", text):
        throw(None, f"the text is not JSON: {text[:60]}")
    unsupported(f"reading broken JSON ({error or 'more text follows it'}), which JsonSlurper may or may not accept,")


def _to_json(value: Any) -> str:
    if isinstance(value, Map):
        return f"{{{join((f'{_to_json(text_of(k))}:{_to_json(v)}' for k, v in value.pairs()), ',')}}}"
    if type(value) in SEQUENCES:
        return f"[{join(map(_to_json, items(value)), ',')}]"
    if type(value) in (*STRINGS, Char, Constant):
        return json.dumps(text_of(value))
    if value is None or type(value) in (*NUMBERS, bool):
        return text_of(value)
    unsupported(f"writing a {type_name(value)} as JSON")


define(declare("groovy.json.JsonSlurper", JsonSlurper), {"new()": JsonSlurper})
define(declare("groovy.json.JsonSlurperClassic", JsonSlurper), {"new()": lambda: JsonSlurper(classic=True)})
define(JsonSlurper, {"parseText(String?)": _parse_text})
define(
    JsonSlurper,
    {"parse(items)": lambda slurper, data: _parse_text(slurper, invoke(BY_SIMPLE_NAME["String"], "new", data))},
)
define(declare("groovy.json.JsonOutput"), {"toJson(Object)": _to_json})
