"""Turns what jobs return and append into JSON, so that both engines pass on the same values."""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json, to_json

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import JobFailed


def _dump(value: object, what: str) -> str:
    try:
        return to_json(value, inf_nan_mode="strings").decode()
    except ValueError as error:
        raise JobFailed(f"{what} cannot be written as JSON: {error}") from None


def to_text(value: object, what: str) -> str:
    """Text as it is, anything else as compact JSON."""
    if not isinstance(value, str):
        return _dump(value, what)
    if not value.isascii():
        _dump(value, what)  # Refuses a lone surrogate, which no report could hold.
    return str.__str__(value)


def to_result(value: object) -> Any:
    """A copy of a job's return value that holds JSON types only."""
    if value is None or type(value) is bool or (type(value) is int and value.bit_length() < 64):
        return value
    text = to_text(value, "the job's result")
    if len(text) > limits.RESULT_CHARS:
        raise JobFailed(
            f"the job's result has {len(text):,} characters, over the limit of {limits.RESULT_CHARS:,}; "
            "store the data elsewhere and return its address"
        )
    return text if isinstance(value, str) else from_json(text)


def to_python_result(value: object) -> Any:
    """For a graph that was built in code: as `to_result`, but a Decimal or a dataclass, say, stays what it is."""
    result = to_result(value)
    return result if _is_json(value) else value


def as_json(result: Any) -> Any:
    """Of a result of either kind."""
    return result if _is_json(result) else from_json(_dump(result, "the job's result"))


def _is_json(value: object) -> bool:
    try:
        return isinstance(value, str | int | None) or bool(json.dumps(value))
    except TypeError:
        return False


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a result with each text in it changed."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
