"""The null-safe text checks of Apache Commons Lang 3, which is on a PowerJob server's class path."""

from collections.abc import Callable
from typing import Any

from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define, invoke

# Python counts these as white space, and Java does not.
_NOT_BLANK_IN_JAVA = "\x85\xa0\u2007\u202f"


def _is_blank(text: str | None) -> bool:
    return not text or (text.isspace() and not any(each in text for each in _NOT_BLANK_IN_JAVA))


def _null_safe(method: str, if_both_null: bool) -> Callable[[str | None, str | None], Any]:
    def call(text: str | None, other: str | None) -> Any:
        if text is None or other is None:
            return if_both_null and text is other
        return invoke(text, method, other)

    return call


define(
    declare("org.apache.commons.lang3.StringUtils"),
    {
        "isEmpty(String?)": lambda text: not text,
        "isNotEmpty(String?)": bool,
        "isBlank(String?)": _is_blank,
        "isNotBlank(String?)": lambda text: not _is_blank(text),
        "isNumeric(String?)": lambda text: text is not None and text.isdecimal(),
        "equals(String?, String?)": _null_safe("equals", if_both_null=True),
        "equalsIgnoreCase(String?, String?)": _null_safe("equalsIgnoreCase", if_both_null=True),
        "startsWith(String?, String?)": _null_safe("startsWith", if_both_null=True),
        "endsWith(String?, String?)": _null_safe("endsWith", if_both_null=True),
        "contains(String?, String?)": _null_safe("contains", if_both_null=False),
        "defaultIfBlank(String?, String?)": lambda text, default: default if _is_blank(text) else text,
    },
)
