"""Turns a run's init params into the context that it starts with."""

import json
from decimal import Decimal
from typing import Any

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import BadInput


def init_text(init_params: object) -> str | None:
    """Init params as PowerJob holds them: text, or nothing."""
    return None if init_params is None else _text(init_params)


def initial_context(init_params: object) -> dict[str, str]:
    """A non-empty JSON object becomes the context; anything else is stored under "initParams"."""
    text = init_text(init_params)
    if text is None:
        return {}
    if len(text) > limits.CONTEXT_CHARS:
        raise BadInput(f"the init params have {len(text):,} characters, over the limit of {limits.CONTEXT_CHARS:,}")
    try:
        # Decimal keeps 1.50 as it was typed.
        parsed = json.loads(text.removeprefix("\ufeff"), parse_float=Decimal, strict=False)
        if isinstance(parsed, dict) and parsed:
            return {key: _text(value) for key, value in parsed.items() if value is not None}
    except (ValueError, ArithmeticError, RecursionError):
        pass
    return {"initParams": text}


def _text(value: Any) -> str:
    if isinstance(value, str | Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)
