"""Turns a run's init params into the context that it starts with."""

import json
from decimal import Decimal
from typing import Any

from powerdag_airflow.core import lenient_json, limits
from powerdag_airflow.core.errors import BadInput


def init_text(init_params: object) -> str | None:
    """Init params as PowerJob holds them: text, or nothing."""
    return None if init_params is None else _text(init_params)


def initial_context(init_params: object) -> dict[str, str]:
    """A non-empty JSON object becomes the context; anything else is stored under "initParams".

    Raises BadInput for text that starts like an object and cannot be read. PowerJob would take it for plain text, and
    the run would go on without the values that were meant.
    """
    text = init_text(init_params)
    if text is None:
        return {}
    if len(text) > limits.CONTEXT_CHARS:
        raise BadInput(f"the init params have {len(text):,} characters, over the limit of {limits.CONTEXT_CHARS:,}")
    if text.removeprefix("\ufeff").lstrip().startswith("{"):
        try:
            if fields := lenient_json.loads(text):
                return {key: _text(value) for key, value in fields.items() if value is not None}
        except (ValueError, RecursionError) as error:
            raise BadInput(
                f"the init params start like a JSON object, but are not one ({error}); "
                'write them as {"mode": "full"}, or put other text under a key: {"initParams": "..."}'
            ) from None
    return {"initParams": text}


def _text(value: Any) -> str:
    if isinstance(value, str | Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)
