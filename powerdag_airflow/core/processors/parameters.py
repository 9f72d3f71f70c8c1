"""Reads the JSON parameters of PowerJob's processors as leniently as fastjson, its parser, does."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError
from pydantic.alias_generators import to_camel

from powerdag_airflow.core import lenient_json
from powerdag_airflow.core.errors import BadInput

Kind = TypeVar("Kind", bound="Parameters")


def read(text: str, example: str, number: Callable[[str], object] = Decimal) -> Any:
    """Raises BadInput, with the example, for text that is not even lenient JSON."""
    try:
        return lenient_json.loads(text, number)
    except ValueError as error:
        cause = f"are not JSON ({error})" if text.strip() else "are empty"
        raise BadInput(f"the parameters {cause}; they should look like {example}") from None


def read_object(text: str, example: str, number: Callable[[str], object] = Decimal) -> dict[str, Any]:
    found = read(text, example, number)
    if not isinstance(found, dict):
        raise BadInput(f"the parameters should be a JSON object, such as {example}")
    return found


def text_of(value: object, *, keep_nulls: bool = True) -> str:
    """Text as it is, and anything else that `read` gives as compact JSON."""
    try:
        return value if isinstance(value, str) else lenient_json.dumps(value, keep_nulls=keep_nulls)
    except RecursionError:
        raise BadInput("the parameters are nested too deeply") from None


AsText = PlainValidator(text_of)


class Parameters(BaseModel):
    """The fields of one processor. Names match in any letter case, and a null or "" counts as absent."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, defer_build=True, extra="allow")

    @classmethod
    def of(cls: type[Kind], fields: dict[str, Any]) -> Kind:
        names = {_plain(name): to_camel(name) for name in cls.model_fields}
        try:
            return cls.model_validate({names.get(_plain(k), k): v for k, v in fields.items() if v not in (None, "")})
        except ValidationError as error:
            faults = (f'parameter "{".".join(map(str, e["loc"]))}": {e["msg"].lower()}' for e in error.errors())
            raise BadInput("; ".join(faults)) from None

    def unused(self) -> list[str]:
        """A warning for each field that the processor does not know."""
        return [f'the parameter "{name}" is unknown, and has no effect' for name in self.model_extra or ()]


def find(fields: dict[str, Any], name: str) -> str | None:
    """The key under which a parameter is given, in whatever spelling."""
    return next((key for key, value in fields.items() if _plain(key) == _plain(name) and value not in (None, "")), None)


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()
