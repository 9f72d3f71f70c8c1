"""PowerJob's queries, in which each key is a field's name with a comparison after it, such as `jobNameLike`."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from powerdag_airflow.powerjob.openapi.airflow_api import Json

_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "Eq": operator.eq,
    "Lt": operator.lt,
    "Gt": operator.gt,
    "In": lambda value, choices: value in choices,
    # As on MySQL, where most servers keep their jobs, case does not count.
    "Like": lambda value, pattern: fnmatchcase(value.casefold(), f"*{pattern.casefold().translate(_AS_GLOB)}*"),
}
_KEY = re.compile(rf"(\w+)({'|'.join(_COMPARISONS)})")


def passes(record: Json, query: Json) -> bool:
    """A filter on a field that the record lacks is passed, so part of a record can be tried before all is fetched."""
    for key, wanted in query.items():
        if (match := _KEY.fullmatch(key)) and match[1] in record:
            value = record[match[1]]
            if value is None or not _COMPARISONS[match[2]](value, wanted):
                return False
    return True
