"""The environment of a script: the harmless part of the worker's own, and the context."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from powerdag_airflow.core import masking

# Only what is known to be safe, since a secret can have any name: AIRFLOW_CONN_*, AWS_*, DATABASE_URL.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|HOSTNAME|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_\w+|(?!AIRFLOW)\w+_HOME"
    r"|LD_LIBRARY_PATH|CLASSPATH|PYTHONPATH|PYTHONHOME|PYTHONUSERBASE|VIRTUAL_ENV"
    r"|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|(?i:(?:https?|all|no)_proxy)"
)
_NAME = re.compile(r"[A-Za-z0-9_]+")

# The system limits each variable, and all of them together with the arguments of every command that the script runs.
_VALUE_BYTES = 32 * 1024
_TOTAL_BYTES = 128 * 1024


def inherited() -> dict[str, str]:
    """Also what POWERDAG_SCRIPT_ENV lists, by name or wildcard."""
    wanted = os.environ.get("POWERDAG_SCRIPT_ENV", "").replace(",", " ").split()
    return {
        name: value
        for name, value in os.environ.items()
        if (_INHERITED.fullmatch(name) and not masking.secrets_in(value)) or any(fnmatchcase(name, w) for w in wanted)
    }


def from_context(context: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """A CTX_<key> variable for each key that can be one: those that fit in the environment, and the rest."""
    fitting, rest, room = {}, {}, _TOTAL_BYTES
    for key, value in sorted(context.items(), key=lambda item: len(item[1])):
        if _NAME.fullmatch(key) and can_pass(value):
            size = len(key) + len(value.encode()) + 16
            if size <= min(room, _VALUE_BYTES):
                fitting[f"CTX_{key}"] = value
                room -= size
            else:
                rest[f"CTX_{key}"] = value
    return fitting, rest


def can_pass(value: str) -> bool:
    return re.search("[\0\ud800-\udfff]", value) is None
