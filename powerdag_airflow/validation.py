"""Puts pydantic's findings about a small object into one line."""

from pydantic import ValidationError

_SHOWN = 5


def explain(error: ValidationError) -> str:
    """Names each field and what is wrong with it, and never the value, which may be a secret."""
    lines = []
    for found in error.errors()[:_SHOWN]:
        field = ".".join(str(part) for part in found["loc"])
        message = {"missing": "is missing", "extra_forbidden": "is not a known field", "too_short": "is empty"}.get(
            found["type"]
        )
        message = message or found["msg"].removeprefix("Value error, ").removeprefix("Input ")
        lines.append(f'"{field}" {message}' if field else message)
    return "; ".join(lines)
