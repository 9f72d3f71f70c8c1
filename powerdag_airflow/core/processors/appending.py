"""The "append" parameter of HTTP and SQL jobs: context keys, each with a JMESPath expression over the outcome."""

from collections.abc import Mapping
from typing import Any

from powerdag_airflow.core.errors import BadInput, JobFailed


def check(append: Mapping[str, str]) -> None:
    for key, expression in append.items():
        _compile(key, expression)


def values(append: Mapping[str, str], outcome: Mapping[str, Any], name: str, hint: str) -> dict[str, Any]:
    """The value for each key. Errors call the outcome `name`, and add `hint` where an expression finds nothing."""
    found = {}
    for key, expression in append.items():
        try:
            found[key] = _compile(key, expression).search(outcome)
        except (ValueError, TypeError) as error:
            raise JobFailed(f'"{key}" could not be taken from {name}: {error}') from None
        if found[key] is None:
            raise JobFailed(f'{name} has nothing at {expression}, for "{key}"; {hint}')
    return found


def _compile(key: str, expression: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(expression)
    except (ValueError, RecursionError) as error:
        raise BadInput(f'"append" for "{key}" is not JMESPath: {str(error).splitlines()[0]}') from None
