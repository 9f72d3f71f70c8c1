"""How Java's values are held.

null, Boolean, Integer, Double, BigDecimal and ArrayList are None, bool, int, float, Decimal and list. A String is a
str of UTF-16 units, so that lengths and indexes are Java's. Tests of type are exact: `type(x) is int`.
"""

import math
import re
import struct
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from decimal import Decimal
from typing import Any

from powerdag_airflow.core.decisions.groovy.runtime.errors import UnknownText, unsupported

# What stands for the JVM's default time zone in this run.
TIMEZONE: ContextVar[str | None] = ContextVar("timezone", default=None)


class Long(int): ...


class BigInt(int): ...


class Short(int): ...


class Byte(int): ...


class Float(float): ...


class Char(str): ...


class FixedList(list[Any]):
    """A list that cannot be changed, or whose changes would reach another."""


class Array(list[Any]):
    def __init__(self, element: str, values: Any = ()) -> None:
        super().__init__(values)
        self.element = element


class Object:
    """Any other value. What a subclass leaves out cannot be done with it."""

    def text(self) -> str:
        raise UnknownText(f"using a {type(self).__name__} as text")

    def key(self) -> Hashable:
        """Equal for values that Java's `equals` finds equal."""
        return self

    def order(self) -> Any:
        """What `compareTo` goes by, or None."""
        return None

    def truth(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        unsupported(f"looping over a {type(self).__name__}")


class Unknown(Object):
    """Text that holds words of the JVM's own, such as an exception's message."""

    def text(self, *_: object) -> Any:
        raise UnknownText("an answer that depends on the JVM's wording of a message")

    key = order = truth = text


class GString(Object):
    """Its parts are text, or functions that give text: a list shows what it holds when the string is read."""

    def __init__(self, *parts: str | Callable[[], str]) -> None:
        self.parts = parts

    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part() for part in self.parts)

    def key(self) -> Hashable:
        return GString, self.text()

    def truth(self) -> bool:
        return bool(self.text())


class StringBuilder(Object):
    def __init__(self, value: str = "") -> None:
        self.value = value

    def text(self) -> str:
        return self.value

    def truth(self) -> bool:
        return bool(self.value)


class Closure(Object):
    """`arity` is the number of parameters. `with_delegate` gives a copy that also looks names up on a value."""

    def __init__(self, call: Callable[..., Any], arity: int, with_delegate: Any = None) -> None:
        self.call, self.arity, self.with_delegate = call, arity, with_delegate

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)


class Constant(Object):
    """One value of an enum."""

    def __init__(self, family: list["Constant"], owner: str, name: str) -> None:
        self.family, self.owner, self.name, self.ordinal = family, owner, name, len(family)
        family.append(self)

    def text(self) -> str:
        return self.name

    def order(self) -> Any:
        return self.ordinal


WHOLE = (int, Long, BigInt, Short, Byte)
FLOATING = (float, Float)
NUMBERS = (*WHOLE, *FLOATING, Decimal)
STRINGS = (str, GString)
BITS: dict[type, int] = {int: 32, Long: 64, Short: 16, Byte: 8}


def wrap(value: int, kind: type = int) -> Any:
    """The whole number as that type holds it, overflow included."""
    if kind is BigInt:
        return BigInt(value)
    half = 1 << BITS[kind] - 1
    return kind((value + half) % (2 * half) - half)


def narrowest(value: int) -> int:
    return int(value) if -(2**31) <= value < 2**31 else Long(value) if -(2**63) <= value < 2**63 else BigInt(value)


def float32(value: float) -> Float:
    try:
        return Float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return Float(math.copysign(math.inf, value))


def decimal_of(value: Any) -> Decimal:
    """A BigDecimal has no negative zero."""
    number = Decimal(value)
    return number if number else number.copy_abs()


def to_units(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[^\0-\uffff]", lambda found: _surrogates(ord(found[0]) - 0x10000), text)


def _surrogates(offset: int) -> str:
    return chr(0xD800 + (offset >> 10)) + chr(0xDC00 + (offset & 0x3FF))


def from_units(text: str, errors: str = "surrogatepass") -> str:
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", errors)
