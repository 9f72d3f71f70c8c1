"""What every value can do, and null, Booleans, closures, enums, classes and exceptions."""

import time
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions.groovy.runtime.classes import (
    Class,
    class_of,
    constant_named,
    declare,
    is_enum,
)
from powerdag_airflow.core.decisions.groovy.runtime.compare import equal, sign, truth
from powerdag_airflow.core.decisions.groovy.runtime.containers import (
    COLLECTIONS,
    LISTS,
    Cursor,
    Entry,
    Map,
    Range,
    Set,
    hash_code,
    key_of,
)
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define, get_property
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, UnknownText, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import java_text, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    NUMBERS,
    STRINGS,
    Array,
    Char,
    Closure,
    Constant,
    GString,
    Long,
    Object,
    StringBuilder,
    Unknown,
)

# Each exception class, under its parent.
_EXCEPTIONS = {
    "Object": "java.lang.Throwable",
    "Throwable": "java.lang.Exception java.lang.Error",
    "Error": "java.lang.AssertionError",
    "Exception": "java.lang.RuntimeException java.text.ParseException java.io.IOException",
    "RuntimeException": "java.lang.IllegalArgumentException java.lang.IllegalStateException "
    "java.lang.ArithmeticException java.lang.NullPointerException java.lang.ClassCastException "
    "java.lang.IndexOutOfBoundsException java.lang.UnsupportedOperationException java.util.NoSuchElementException "
    "java.util.ConcurrentModificationException java.time.DateTimeException groovy.lang.GroovyRuntimeException "
    "groovy.json.JsonException",
    "IllegalArgumentException": "java.lang.NumberFormatException java.util.regex.PatternSyntaxException",
    "IndexOutOfBoundsException": "java.lang.StringIndexOutOfBoundsException java.lang.ArrayIndexOutOfBoundsException",
    "ClassCastException": "org.codehaus.groovy.runtime.typehandling.GroovyCastException",
    "GroovyRuntimeException": "groovy.lang.MissingMethodException groovy.lang.MissingPropertyException",
    "DateTimeException": "java.time.format.DateTimeParseException",
}


class PrintStream(Object):
    """What a script prints is dropped."""


def _new_exception(kind: str, message: Any = None, cause: Thrown | None = None) -> Thrown:
    if isinstance(message, Thrown):
        message, cause = Unknown(), message
    known = not isinstance(message, Unknown)
    made = Thrown(kind, (message and text_of(message)) if known else "", exact=known)
    made.cause = cause
    return made


def _comparable(value: Any) -> bool:
    return type(value) in (*NUMBERS, *STRINGS, bool, Char) or (isinstance(value, Object) and value.order() is not None)


def _text(value: Any) -> Any:
    try:
        return text_of(value)
    except UnknownText:
        return Unknown()


def concatenate(left: Any, right: Any) -> Any:
    parts = _text(left), _text(right)
    return Unknown() if Unknown in map(type, parts) else parts[0] + parts[1]


def same(left: Any, right: Any) -> bool:
    """Java's `equals`."""
    return key_of(left) == key_of(right)


def _is(left: Any, right: Any) -> bool:
    if type(left) is type(right) and type(left) in (*NUMBERS, str, Char) and left == right:
        unsupported("is() on equal numbers or text")
    return left is right


def _with(value: Any, closure: Closure) -> Any:
    return (closure.with_delegate(value) if closure.with_delegate else closure)(value)


def _constants(owner: Class) -> Array:
    return Array(owner.simple, owner.constants.values()) if is_enum(owner) else unsupported(f"{owner.simple}.values")


def _step(constant: Constant, by: int) -> Constant:
    return constant.family[(constant.ordinal + by) % len(constant.family)]


def _null_plus(_: None, other: Any) -> Any:
    if type(other) not in STRINGS:
        throw("NullPointerException", "cannot add to null")
    return concatenate(None, other)


declare("java.lang.Object", test=lambda value: True)
declare("java.lang.Comparable", test=_comparable)
declare("java.lang.CharSequence", *STRINGS, StringBuilder)
declare("java.lang.Class", Class)
declare("groovy.lang.Closure", Closure)
declare("groovy.lang.GString", test=lambda value: type(value) is GString)
declare("groovy.lang.Range", test=lambda value: type(value) is Range)
declare("java.lang.Iterable", *COLLECTIONS)
declare("java.util.Collection", *COLLECTIONS)
declare("java.util.List", *LISTS)
declare("java.util.Set", test=lambda value: type(value) is Set)
declare("java.util.Map", test=lambda value: isinstance(value, Map))
declare("java.util.Map.Entry", test=lambda value: type(value) is Entry)
declare("java.util.Iterator", test=lambda value: type(value) is Cursor)
declare("void")
declare("boolean", bool)

for _parent, _names in _EXCEPTIONS.items():
    for _name in _names.split():
        _class = declare(_name, parent=_parent)
        if _name.startswith("java.lang."):
            define(_class, {"new(Object=)": partial(_new_exception, _class.simple)})
        if _class.simple in ("Exception", "RuntimeException", "IllegalArgumentException", "IllegalStateException"):
            define(_class, {"new(Object, Throwable)": partial(_new_exception, _class.simple)})

define(
    object,
    {
        "toString()": _text,
        "equals(Object)": same,
        "isCase(Object)": lambda case, value: same(case, value),
        "hashCode()": lambda value: hash_code(value) if value is not None else throw("NullPointerException", "null"),
        "is(Object)": _is,
        "getClass()": class_of,
        "asBoolean()": truth,
        "with(Closure)": _with,
        "tap(Closure)": lambda value, closure: (_with(value, closure), value)[1],
    },
)
define(type(None), {"plus(Object)": _null_plus})
define(Unknown, {"plus(Object)": concatenate})
define(
    bool,
    {
        "and(Boolean?)": lambda left, right: left and bool(right),
        "or(Boolean?)": lambda left, right: left or bool(right),
        "xor(Boolean?)": lambda left, right: left != bool(right),
        "booleanValue toBoolean()": bool,
        "compareTo(Boolean)": sign,
    },
)
define(
    declare("java.lang.Boolean", bool, TRUE=True, FALSE=False),
    {
        "parseBoolean valueOf new(String?)": lambda text: text is not None and text.lower() == "true",
        "valueOf new(Boolean)": bool,
        "toString(Boolean)": text_of,
        "compare(Boolean, Boolean)": sign,
    },
)
define(
    Closure,
    {
        "call(Object...)": lambda closure, *arguments: closure(*arguments),
        "isCase(Object)": lambda closure, value: truth(closure(value)),
        "curry(Object...)": lambda closure, *first: Closure(partial(closure, *first), closure.arity - len(first)),
        "rightShift andThen(Closure)": lambda f, g: Closure(lambda *arguments: g(f(*arguments)), f.arity),
        "leftShift compose(Closure)": lambda f, g: Closure(lambda *arguments: f(g(*arguments)), g.arity),
    },
)
define(
    Constant,
    {
        "name()": lambda constant: constant.name,
        "ordinal()": lambda constant: constant.ordinal,
        "compareTo(Object)": lambda a, b: a.ordinal - b.ordinal if b in a.family else throw(None, "another type"),
        "next()": lambda constant: _step(constant, 1),
        "previous()": lambda constant: _step(constant, -1),
    },
)
define(
    Class,
    {
        "isCase isInstance(Object)": Class.holds,
        "getName()": lambda owner: owner.name,
        "getSimpleName()": lambda owner: owner.simple,
        "toString()": Class.text,
        "values()": _constants,
        "valueOf(String?)": lambda owner, name: _constants(owner) and constant_named(owner, name),
    },
)
define(
    Thrown,
    {
        "getMessage getLocalizedMessage()": lambda thrown: thrown.message if thrown.exact else Unknown(),
        "getCause()": lambda thrown: thrown.cause,
        "printStackTrace()": lambda thrown: None,
    },
)
define(
    declare("java.util.Objects"),
    {
        "equals(Object, Object)": same,
        "isNull(Object)": lambda value: value is None,
        "nonNull(Object)": lambda value: value is not None,
        "toString(Object, String?=)": lambda value, default="null": default if value is None else java_text(value),
        "requireNonNull(Object, String=)": lambda value, message="null": (
            throw("NullPointerException", message) if value is None else value
        ),
        "requireNonNullElse(Object, Object)": lambda value, default: next(
            (x for x in (value, default) if x is not None), None
        ),
    },
)
define(PrintStream, {"println(Object=)": lambda *_: None, "print(Object)": lambda *_: None})
define(
    declare("java.lang.System", out=PrintStream(), err=PrintStream()),
    {"currentTimeMillis()": lambda: Long(time.time_ns() // 1_000_000)},
)
define(NUMBERS, {"isCase(Object)": lambda case, value: type(value) in NUMBERS and equal(case, value)})
define(object, {"getAt(String)": get_property})
