"""A caller's `instanceParams` or `initParams` as a run's init params, and back.

Most text goes as it is. What a run would refuse or alter goes under the key "initParams", which holds any text.
"""

import json
from contextlib import suppress

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.rules import initial_context
from powerdag_airflow.powerjob.openapi.labels import Kind

_OPENING = '{"initParams":"'


def to_init_params(text: str, kind: Kind) -> str:
    with suppress(BadInput):  # It only starts like an object. PowerJob takes that for plain text.
        context = initial_context(text)
        if kind == "workflow" or context.keys() != {"initParams"} or context["initParams"] == text:
            return text
    return compact({"initParams": text})


def from_init_params(text: str | None) -> str | None:
    if text and text.startswith(_OPENING):
        with suppress(ValueError, RecursionError):
            inner = json.loads(text)["initParams"]
            if text == compact({"initParams": inner}) and "{" in inner:
                return str(inner)
    return text
