"""The Java classes that a script can name."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from powerdag_airflow.core.decisions.groovy.runtime.containers import Map
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, Unsupported, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Constant, Object

Test = Callable[[Any], bool]
_RARE = [
    f"powerdag_airflow.core.decisions.groovy.library.{name}"
    for name in ("streams", "formats", "dates", "encodings", "fastjson", "string_utils")
]


class Class(Object):
    """`members` are the Python types of its instances, or a test for them."""

    def __init__(self, name: str, members: tuple[type, ...] | Test = (), parent: str | None = None) -> None:
        self.name, self.simple, self.members, self.parent = name, name.rpartition(".")[2], members, parent
        self.constants: dict[str, Any] = {}

    @property
    def primitive(self) -> bool:
        return self.name.islower()

    def holds(self, value: Any) -> bool:
        if isinstance(value, Thrown) and self.parent:
            return self._catches(value)
        return value is not None and (self.members(value) if callable(self.members) else type(value) in self.members)

    def _catches(self, thrown: Thrown) -> bool:
        if thrown.kind is None and self.parent != "Object" and self.extends("RuntimeException"):
            if self.simple != "RuntimeException":
                raise Unsupported(f"telling whether `{thrown.message}` is a {self.simple}")
            return True
        return BY_SIMPLE_NAME[thrown.kind or "RuntimeException"].extends(self.simple)

    def extends(self, simple: str) -> bool:
        return self.simple == simple or (self.parent is not None and BY_SIMPLE_NAME[self.parent].extends(simple))

    def text(self) -> str:
        return f"class {self.name}"


CLASSES: dict[str, Class] = {}
BY_SIMPLE_NAME: dict[str, Class] = {}


def declare(name: str, *members: type, test: Test | None = None, parent: str | None = None, **constants: Any) -> Class:
    declared = CLASSES[name] = Class(name, test or members, parent)
    declared.constants = constants
    BY_SIMPLE_NAME[declared.simple] = declared
    return declared


def enum(name: str, constants: list[str], kind: type[Constant] = Constant) -> Class:
    family: list[Constant] = []
    made = Class(name, lambda value: isinstance(value, Constant) and value.family is family)
    made.constants = {constant: kind(family, made.simple, constant) for constant in constants}
    return made


def declare_enum(name: str, constants: str, kind: type[Constant] = Constant) -> Class:
    declared = CLASSES[name] = enum(name, constants.split(), kind)
    BY_SIMPLE_NAME[declared.simple] = declared
    return declared


def constant_named(owner: Class, name: str | None) -> Any:
    if name is None:
        throw("NullPointerException", "Name is null", exact=True)
    return owner.constants.get(name) or throw("IllegalArgumentException", f"No enum constant {owner.name}.{name}", True)


def is_enum(owner: Class) -> bool:
    return any(isinstance(value, Constant) and value.owner == owner.simple for value in owner.constants.values())


@cache
def load_rare_classes() -> None:
    """Most scripts need no dates, streams or formats, and start sooner without them."""
    for module in _RARE:
        import_module(module)


def find_class(*names: str) -> Class | None:
    # Also wait if another thread has begun to load them: a class is declared before its methods are.
    if not any(name in CLASSES for name in names) or _RARE[0] in sys.modules:
        load_rare_classes()
    return next((CLASSES[name] for name in names if name in CLASSES), None)


def class_of(value: Any) -> Class:
    if isinstance(value, Thrown) and value.kind:
        return BY_SIMPLE_NAME[value.kind]
    if type(value) is not list:
        for candidate in list(CLASSES.values()):
            if candidate.members == (type(value),) and not candidate.primitive:
                return candidate
    if type(value) is list:
        return BY_SIMPLE_NAME["ArrayList"]
    unsupported(f"asking for the class of a {type(value).__name__}")


def type_name(value: Any) -> str:
    """For messages."""
    if isinstance(value, Class):
        return value.simple
    if isinstance(value, Array | Map):
        return f"{value.element}[]" if isinstance(value, Array) else "Map"
    try:
        return "null" if value is None else class_of(value).simple
    except Unsupported:
        return type(value).__name__
