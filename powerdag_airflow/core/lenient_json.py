"""JSON as fastjson, PowerJob's parser, reads and writes it."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

_LENIENT = re.compile(
    r"""(?P<string>"[^"\\]*(?:\\.[^"\\]*)*"?)|'(?P<single>[^'\\]*(?:\\.[^'\\]*)*)'?|(?P<word>[\w$.+-]+)(?P<colon>\s*:)?"""
    r"|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*[}\]])",
    re.DOTALL,
)


def loads(text: str, fraction: Callable[[str], object] = Decimal) -> Any:
    """Also takes single quotes, bare keys, comments and trailing commas. Raises ValueError.

    By default a fraction keeps its digits: 1.50 stays 1.50.
    """
    text = text.removeprefix("\ufeff")
    try:
        try:
            return json.loads(text, strict=False, parse_float=fraction)
        except ValueError:
            return json.loads(_LENIENT.sub(_standard, text), strict=False, parse_float=fraction)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except ArithmeticError:
        raise ValueError("a number is out of range") from None


def dumps(value: object, *, keep_nulls: bool = True) -> str:
    """What `loads` gives, as compact JSON. PowerJob's own writers leave out an object's null fields."""
    if isinstance(value, dict):
        fields = ((key, item) for key, item in value.items() if keep_nulls or item is not None)
        return "{" + ",".join(f"{dumps(key)}:{dumps(item, keep_nulls=keep_nulls)}" for key, item in fields) + "}"
    if isinstance(value, list):
        return "[" + ",".join(dumps(item, keep_nulls=keep_nulls) for item in value) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def _standard(match: re.Match[str]) -> str:
    if match["single"] is not None:
        swaps = {"\\'": "'", '"': '\\"'}
        return '"' + re.sub(r'\\.|"', lambda found: swaps.get(found[0], found[0]), match["single"]) + '"'
    if match["colon"]:
        return f'"{match["word"]}":'
    return match["string"] or match["word"] or ""
