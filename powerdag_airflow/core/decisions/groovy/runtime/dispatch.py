"""Finds the method that a call means. Scripts reach nothing but what `define` has listed.

A signature reads `name other(String, int=)`: one or more names, then the parameters. A parameter is one of `KINDS` or
a class's simple name, followed by `?` if it takes null, `=` if it is optional, or `...` for the rest. The first
signature that fits wins, and those on `object` come last.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import convert
from powerdag_airflow.core.decisions.groovy.runtime.classes import BY_SIMPLE_NAME, Class, load_rare_classes, type_name
from powerdag_airflow.core.decisions.groovy.runtime.containers import SEQUENCES, Map, items
from powerdag_airflow.core.decisions.groovy.runtime.errors import Unsupported, throw
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    NUMBERS,
    STRINGS,
    Array,
    BigInt,
    Byte,
    Char,
    Closure,
    Constant,
    Float,
    GString,
    Long,
    Short,
    StringBuilder,
)

KINDS: dict[str, tuple[type, ...]] = {
    "String": STRINGS,
    "int": (int, Short, Byte),
    "long": (int, Long, Short, Byte),
    "whole": (int, Long, Short, Byte, BigInt),
    "float": (int, Long, Short, Byte, Float),
    "double": NUMBERS,
    "array": (Array,),
    "items": SEQUENCES,
}
# The only methods in which a GString differs from its text.
_GSTRING_OWN = ("equals", "hashCode", "getClass", "plus", "is", "with", "tap", "asType")
# An array of primitives has far fewer methods than one of objects.
_ON_PRIMITIVES = frozenset(
    "size getAt putAt contains toList toSet join sum max min each eachWithIndex collect find findAll any every "  # noqa: SIM905
    "inject count toString isCase stream".split()
)
_TEXT_PROPERTIES = ("chars", "value", "hash", "coder", "metaClass", "properties", "metaPropertyValues", "float")


class Method(NamedTuple):
    owners: tuple[Any, ...]
    parameters: str
    function: Callable[..., Any]


METHODS: dict[str, list[Method]] = {}


def define(owners: Any, methods: Mapping[str, Callable[..., Any]]) -> None:
    """Add methods to Python types, or static methods and the constructor `new` to a Class."""
    owners = owners if isinstance(owners, tuple) else (owners,)
    for signature, function in methods.items():
        names, _, parameters = signature[:-1].partition("(")
        for name in names.split():
            METHODS.setdefault(name, []).append(Method(owners, parameters, function))


def is_known(name: str, owner: Class | None = None) -> bool:
    def listed() -> bool:
        methods = METHODS.get(name, ())
        return any(owner in method.owners if owner else isinstance(method.owners[0], type) for method in methods)

    if not listed():
        load_rare_classes()
    return listed()


def takes(owner: Class, name: str, count: int) -> bool:
    """Whether a static method or constructor takes so many arguments."""
    for method in METHODS[name]:
        kinds = method.parameters.split(", ") if method.parameters else []
        least = sum(kind[-1] not in "=." for kind in kinds)
        if owner in method.owners and least <= count and (count <= len(kinds) or method.parameters.endswith("...")):
            return True
    return False


def getters(name: str) -> tuple[str, str]:
    suffix = name[:1].upper() + name[1:]
    return f"get{suffix}", f"is{suffix}"


def _bind(parameters: str, arguments: Sequence[Any], any_null: bool) -> list[Any] | None:
    kinds = parameters.split(", ") if parameters else []
    if kinds and kinds[-1].endswith("..."):
        if len(arguments) == len(kinds) and type(arguments[-1]) is Array and arguments[-1].element[0].isupper():
            arguments = [*arguments[:-1], *arguments[-1]]
        kinds[-1:] = [kinds[-1][:-3]] * (len(arguments) - len(kinds) + 1)
    if len(arguments) > len(kinds) or (len(arguments) < len(kinds) and kinds[len(arguments)][-1] != "="):
        return None
    bound = []
    for written, value in zip(kinds, arguments, strict=False):
        kind = written.rstrip("?=")
        if kind == "Object":
            pass
        elif value is None:
            if "?" not in written and not (any_null and kind in ("String", "int", "long", "double", "Number")):
                return None
        elif not (type(value) in KINDS[kind] if kind in KINDS else BY_SIMPLE_NAME[kind].holds(value)):
            return None
        elif type(value) is GString and kind == "String":
            value = value.text()
        elif kind == "double":
            value = convert(value, float)
        bound.append(value)
    return bound


def _shared_base(target: Any) -> list[type]:
    """The bases whose methods it inherits. Other Python subclasses stand for unrelated Java types."""
    return [base for base in (Map, Constant) if isinstance(target, base)]


def _find(target: Any, name: str, arguments: Sequence[Any], any_null: bool = False) -> Callable[[], Any] | None:
    static = type(target) is Class
    for owner in (target, Class) if static else (type(target), *_shared_base(target), object):
        for method in METHODS.get(name, ()):
            if owner in method.owners and (bound := _bind(method.parameters, arguments, any_null)) is not None:
                given = bound if owner is target else [target, *bound]
                return lambda: method.function(*given)
    return None


def _fits_primitives(name: str, arguments: Sequence[Any]) -> bool:
    return name in _ON_PRIMITIVES and not (name in ("count", "sum", "max", "min") and Closure in map(type, arguments))


def invoke(target: Any, name: str, *arguments: Any) -> Any:
    if type(target) is GString and name not in _GSTRING_OWN:
        target = target.text()
    if type(target) is Array and target.element.islower() and not _fits_primitives(name, arguments):
        raise Unsupported(f"{name}() on {type_name(target)}, which Groovy may lack too,")
    found = _find(target, name, arguments)
    if not found:
        load_rare_classes()
        found = _find(target, name, arguments)
    if found:
        return accounted(found())
    if isinstance(target, Map) and (entry := target.find(name)) and type(entry.value) is Closure:
        return entry.value(*arguments)
    if target is None:
        throw("NullPointerException", f"Cannot invoke method {name}() on null object", exact=True)
    call = f"{type_name(target)}.{name}({', '.join(map(type_name, arguments))})"
    if _find(target, name, arguments, any_null=True):
        throw(None, f"{call} cannot take null")
    raise Unsupported(f"{call}, which Groovy may lack too,")


def accounted(value: Any) -> Any:
    if type(value) is StringBuilder:
        budget.check_text(len(value.value))
        budget.account(value, len(value.value))
    elif type(value) is str:
        budget.check_text(len(value))
        budget.account(value, len(value))
    elif isinstance(value, list):
        budget.check_items(len(value))
        budget.account(value, len(value) * budget.ITEM_BYTES)
    elif type(value) is BigInt:
        budget.account(value, value.bit_length() // 8)
    return value


def get_property(target: Any, name: str) -> Any:
    if isinstance(target, Map):
        return target.get(name)
    if target is None:
        throw("NullPointerException", f"Cannot get property '{name}' on null object", exact=True)
    if type(target) is Class and name in target.constants:
        return target.constants[name]
    if type(target) is Array and name == "length":
        return len(target)
    for getter in getters(name) if name[:1].islower() else ():
        if _find(target.text() if type(target) is GString and name != "class" else target, getter, ()):
            return invoke(target, getter)
    if type(target) in SEQUENCES and name not in ("class", "properties", "metaClass"):
        if type(target) is list or type(target) is Array or name not in ("from", "to", "reverse", "inclusive"):
            return accounted([get_property(item, name) for item in items(target) if item is not None])
    elif type(target) in (str, int, Long, bool, Char) and name.islower() and name not in _TEXT_PROPERTIES:
        hint = "; if the text holds JSON, parse it with groovy.json.JsonSlurper" if type(target) is str else ""
        throw("MissingPropertyException", f"a {type_name(target)} has no property `{name}`{hint}")
    raise Unsupported(f"the property {type_name(target)}.{name}, which Groovy may lack too,")
