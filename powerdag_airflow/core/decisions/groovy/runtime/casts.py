"""Conversions: `cast` for a typed variable or a Java cast, `as_type` for `as`, and `fit` for an argument."""

from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import BLANKS, convert, parse
from powerdag_airflow.core.decisions.groovy.runtime.classes import Class, constant_named, is_enum, type_name
from powerdag_airflow.core.decisions.groovy.runtime.compare import natural, truth
from powerdag_airflow.core.decisions.groovy.runtime.containers import SEQUENCES, Map, Set, listed
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import accounted, invoke
from powerdag_airflow.core.decisions.groovy.runtime.errors import UnknownText, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import java_text, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    NUMBERS,
    STRINGS,
    Array,
    BigInt,
    Byte,
    Char,
    Float,
    Long,
    Short,
    Unknown,
)

# What an argument of each type is widened to.
_WIDENS = {
    Byte: (Short, int, Long, BigInt, Float, float, Decimal),
    Short: (int, Long, BigInt, Float, float, Decimal),
    int: (Long, BigInt, Float, float, Decimal),
    Long: (BigInt, Float, float, Decimal),
    BigInt: (float, Decimal),
    Float: (float,),
    Decimal: (float,),
}
NO_FIT = object()


class Type(NamedTuple):
    element: Class
    array: bool = False

    def holds(self, value: Any) -> bool:
        if self.array:
            return type(value) is Array and self.element.simple in (value.element, "Object")
        return self.element.holds(value)

    @property
    def kind(self) -> type | None:
        """The Python type of its values, if there is just one."""
        members = self.element.members
        return members[0] if not self.array and isinstance(members, tuple) and len(members) == 1 else None


def _refuse(value: Any, wanted: Type) -> NoReturn:
    throw("GroovyCastException", f"cannot cast {type_name(value)} to {wanted.element.simple}{'[]' * wanted.array}")


def cast(value: Any, wanted: Type) -> Any:
    kind, target = wanted.kind, wanted.element
    if value is None:
        if target.primitive and not wanted.array:
            return False if kind is bool else _refuse(value, wanted)
        return None
    if wanted.holds(value):
        return value
    if kind is bool:
        return truth(value)
    if kind is str:
        try:
            return text_of(value)
        except UnknownText:
            return Unknown()
    if type(value) is Unknown:
        value.text()
    if kind in NUMBERS or kind is Char or target.simple == "Number":
        if type(value) in STRINGS and len(text_of(value)) == 1:
            value = Char(text_of(value))
        if type(value) not in (*NUMBERS, Char):
            _refuse(value, wanted)
        if kind is Char:
            return value if type(value) is Char else Char(chr(convert(value, int) % 65536))
        return convert(value, kind or int)
    if type(value) in SEQUENCES:
        if wanted.array:
            return accounted(Array(target.simple, [cast(item, Type(target)) for item in listed(value)]))
        if target.simple in ("Set", "HashSet", "LinkedHashSet") and type(value) is not Array:
            return Set(listed(value))
        if target.simple in ("List", "ArrayList", "Collection") and type(value) is Array:
            return accounted(listed(value))
    if is_enum(target) and type(value) in STRINGS:
        return constant_named(target, text_of(value))
    if not wanted.array and (type(value) in (*NUMBERS, *STRINGS, bool) or (type(value), target.simple) in _NEVER):
        _refuse(value, wanted)
    unsupported(f"converting {type_name(value)} to {target.simple}{'[]' * wanted.array}")


_NEVER = ((list, "Map"),)


def as_type(value: Any, wanted: Type) -> Any:
    kind, name = wanted.kind, wanted.element.simple
    if value is None and wanted.element.primitive and kind is not bool and not wanted.array:
        throw(None, f"cannot convert null to {name}")
    if value is None or wanted.holds(value):
        return cast(value, wanted)
    if type(value) in STRINGS and not wanted.array:
        if kind in NUMBERS or name == "Number":
            return parse(text_of(value).strip(BLANKS), kind or Decimal)
        if kind is Char:
            return invoke(value, "toCharacter")
        if name == "List":
            return accounted(listed(value))
    if type(value) in SEQUENCES:
        if wanted.array and wanted.element.simple != "Object":
            return cast(value, wanted)
        if name in ("List", "ArrayList", "LinkedList") and not wanted.array:
            return accounted(listed(value))
        if name in ("Set", "LinkedHashSet") and not wanted.array:
            return Set(listed(value)) if type(value) is not Array else invoke(value, "toSet")
        if name in ("SortedSet", "TreeSet") and not wanted.array:
            return Set(listed(value), Map(sort_key=natural))
        if name == "HashSet" and not wanted.array:
            return invoke(wanted.element, "new", listed(value))
    if isinstance(value, Map) and name == "TreeMap":
        return Map(value.pairs(), sort_key=natural)
    if isinstance(value, Map) and kind not in (str, bool):
        unsupported(f"converting a Map to {name}")
    return cast(value, wanted)


def fit(value: Any, wanted: Type | None) -> Any:
    """The argument as a parameter of that type receives it, or NO_FIT."""
    if wanted is None or wanted.holds(value):
        return value
    if value is None:
        return NO_FIT if wanted.element.primitive and not wanted.array else None
    if wanted.kind is str and type(value) in (*STRINGS, Unknown):
        return value if type(value) is Unknown else java_text(value)
    if wanted.kind and wanted.kind in _WIDENS.get(type(value), ()):
        return convert(value, wanted.kind)
    if wanted.kind in NUMBERS and type(value) in (*NUMBERS, Char) and wanted.kind not in (int, Long):
        unsupported(f"passing {type_name(value)} as {wanted.element.simple}")
    return NO_FIT
