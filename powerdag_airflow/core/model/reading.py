"""A file's bytes as JSON, with errors that name the cause."""

import json
import re
from collections import Counter
from typing import Any

from pydantic_core import from_json

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput

_POSITION = re.compile(r"at line (\d+) column (\d+)")
_HINTS = {
    "/#": "JSON has no comments",
    "'“”‘’": 'JSON text goes in straight double quotes (")',
    "，：｛｝［］": "this is full-width punctuation; type the ASCII mark",
    "\u00a0\u3000\u200b\ufeff": "this is an invisible character that JSON does not count as a space",
    "<": "this looks like HTML or a merge conflict",
    "`": "this looks like a Markdown fence; remove its lines",
    "NITF": "JSON has no NaN, Infinity, None, True or False; write a number, null, true or false",
}


def decode(data: bytes, errors: str = "strict") -> str:
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def parse(data: bytes) -> Any:
    if len(data) > limits.FILE_BYTES:
        raise BadInput(f"the file is over the limit of {limits.FILE_BYTES // limits.MIB} MiB; split it")
    text = decode(data)
    if not text.strip():
        raise BadInput("the file is empty")
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise BadInput(_explain(str(error), text)) from None


def _explain(problem: str, text: str) -> str:
    if problem.startswith("recursion limit"):
        return f"the JSON is nested deeper than the limit of {limits.JSON_NESTING} levels"
    if problem.startswith("EOF"):
        return f"not valid JSON: the file ends too soon, as if half-written ({problem})"
    if position := _POSITION.search(problem):
        line = text.split("\n", int(position[1]))[int(position[1]) - 1].encode()
        found = line[max(int(position[2]) - 1, 0) :].decode(errors="ignore")[:1]
        problem += "".join(f"; {hint}" for marks, hint in _HINTS.items() if found and found in marks)
    return f"not valid JSON: {problem}"


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, of which parsers silently keep the last."""
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        where = next((f' with "{name}": {found[name]}' for name in ("nodeId", "id", "from") if name in found), "")
        raise BadInput(f'duplicate key "{key}" in one object{where}; keep one')
    return found
