"""Decision scripts: a script and the context go in, true or false comes out.

Each language has a module with one function, `compile_script`, which is imported when a script first needs it.
"""

from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any

from powerdag_airflow.core.decisions.script import MAX_SCRIPT_CHARS, Script
from powerdag_airflow.core.errors import BadInput, JobFailed

__all__ = ["LANGUAGES", "check", "decide", "search_list"]

LANGUAGES = ("groovy", "javascript", "jmespath")


def check(script: str, language: str) -> list[str]:
    """Return warnings about traps in the script. Raises BadInput if it cannot be run."""
    return list(_compile(script, language).warnings)


def decide(
    script: str, language: str, context: Mapping[str, str], upstream: Mapping[str, object], timezone: str | None = None
) -> bool:
    """Run the script. Raises JobFailed unless it gives a Boolean or a number, which is true above zero.

    Its dates are in `timezone`, an IANA name, or else in the machine's zone.
    """
    try:
        compiled = _compile(script, language)
    except BadInput as error:
        raise JobFailed(str(error)) from None
    return compiled.decide(context, upstream, timezone)


def search_list(expression: str, context: Mapping[str, str], upstream: Mapping[str, object]) -> list[Any]:
    """JMESPath that has passed `check`. Raises JobFailed unless it gives a list."""
    compiled: Any = _compile(expression, "jmespath")
    found: list[Any] = compiled.search_list(context, upstream)
    return found


@lru_cache(maxsize=4096)
def _compile(script: str, language: str) -> Script:
    if language not in LANGUAGES:
        raise BadInput(f'"{language}" is not a decision language; use one of {", ".join(LANGUAGES)}')
    if not script.strip():
        raise BadInput('the decision\'s script is blank; put it in "nodeParams"')
    if len(script) > MAX_SCRIPT_CHARS:
        raise BadInput(
            f"the decision's script has {len(script):,} characters and the limit is {MAX_SCRIPT_CHARS:,}; "
            "move the work into a job"
        )
    compiled: Script = import_module(f"{__name__}.{language}").compile_script(script)
    return compiled
