"""The Jinja templates that a parameter's default may be, and the Airflow Variables that they read."""

import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from powerdag_airflow.core import connections, masking
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.fire_time import FireTime

NAMES = ("fire_time", "params", "var")
_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
_NO_DEFAULT = object()


def check(template: str) -> None:
    """Raises BadInput."""
    try:
        unknown = meta.find_undeclared_variables(_JINJA.parse(template)) - set(NAMES)
    except TemplateSyntaxError as error:
        raise BadInput(f"its default is not a valid template: {error.message}") from None
    except RecursionError:
        raise BadInput("its default nests too deeply") from None
    if unknown:
        raise BadInput(f'its default uses "{min(unknown)}", and a template has only {", ".join(NAMES)}')


def render(template: str, fire_time: FireTime, params: object) -> str:
    """Raises BadInput."""
    var = SimpleNamespace(value=_Variables(str), json=_Variables(json.loads))
    try:
        return _JINJA.from_string(template).render(fire_time=fire_time.moment(), params=params, var=var)
    except Exception as error:
        raise BadInput(f"its default cannot be worked out: {masking.mask(str(error))}") from None


class _Variables:
    """`var.value.name`, and `var.value.get("name", otherwise)`, as in Airflow's own templates."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    def __getitem__(self, name: str) -> Any:
        return self.get(name)

    def get(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        text = _variable(name)
        if text is None and default is _NO_DEFAULT:
            raise BadInput(f'there is no Airflow Variable "{name}"; add it, or set AIRFLOW_VAR_{name.upper()}')
        if text is None:
            return default
        masking.remember(masking.secrets_in_entry(name, text))
        return self._read(text)


def _variable(name: str) -> str | None:
    from airflow.sdk import Variable

    text: str | None = Variable.get(name, None)
    return connections.from_database("get_variable", name) if text is None else text
