"""Passes on a result that holds a password from its job's parameters, without storing the password.

Each one is replaced by its number, and a successor puts it back from the workflow file.
"""

import re
from typing import Any

from powerdag_airflow.core.values import map_text


def seal(result: Any, secrets: set[str]) -> Any:
    return _swap(result, _tokens(secrets))


def unseal(result: Any, secrets: set[str]) -> Any:
    return _swap(result, {token: secret for secret, token in _tokens(secrets).items()})


def _tokens(secrets: set[str]) -> dict[str, str]:
    # Unicode keeps these two characters for a program's own use.
    return {secret: f"\ufdd0{number}\ufdd1" for number, secret in enumerate(sorted(secrets))}


def _swap(result: Any, table: dict[str, str]) -> Any:
    if not table:
        return result
    pattern = re.compile("|".join(map(re.escape, sorted(table, key=len, reverse=True))))
    return map_text(result, lambda text: pattern.sub(lambda found: table[found[0]], text))
