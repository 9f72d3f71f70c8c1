"""Pydantic's findings in words for a file's author. None quotes a value, which could be a password."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_SHOWN = 5
_WORDING = {
    "missing": "is missing",
    "too_short": "is empty",
    "extra_forbidden": "is not a known field here",
    "bool_parsing": "should be true or false",
    "bool_type": "should be true or false",
    "int_parsing": "should be a whole number",
    "int_type": "should be a whole number",
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "tuple_type": "should be a list",
    "string_type": "should be text",
}


def explain(error: ValidationError, within: str = "") -> list[str]:
    """A line for each complaint."""
    return [_line(detail, within) for detail in error.errors(include_url=False, include_input=False)]


def summary(error: ValidationError) -> str:
    """The first few, on one line."""
    return "; ".join(explain(error)[:_SHOWN])


def _line(detail: ErrorDetails, within: str) -> str:
    field = ".".join(str(part) for part in (within, *detail["loc"]) if part != "")
    problem = _WORDING.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not field:
        return problem
    return f'"{field}": {problem}' if problem.startswith("unknown") else f'"{field}" {problem}'
