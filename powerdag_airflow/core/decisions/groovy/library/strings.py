"""String, Character and StringBuilder, but for what takes a regular expression."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.library.objects import concatenate
from powerdag_airflow.core.decisions.groovy.runtime.arithmetic import BLANKS, convert, parse
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.compare import compare, compare_text
from powerdag_airflow.core.decisions.groovy.runtime.containers import Range, items, listed
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import Thrown, throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.text import java_text, join, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import (
    Array,
    BigInt,
    Byte,
    Char,
    Closure,
    Float,
    GString,
    Long,
    Object,
    Short,
    StringBuilder,
    from_units,
    to_units,
    wrap,
)

# Character.isWhitespace: no-break spaces are not among them.
SPACES = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \u1680"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a\u2028\u2029\u205f\u3000"
)
_NUMBERS = {"Integer": int, "Long": Long, "Double": float, "Float": Float, "BigDecimal": Decimal, "BigInteger": BigInt}


class Locale(Object):
    def __init__(self, chinese: bool = False) -> None:
        self.chinese = chinese


def _out_of_range() -> Any:
    throw("StringIndexOutOfBoundsException", "the index is outside the text")


def substring(text: str, start: int, end: int | None = None) -> str:
    end = len(text) if end is None else end
    return text[start:end] if 0 <= start <= end <= len(text) else str(_out_of_range())


def from_end(index: int, size: int) -> int:
    if index < -size:
        throw("ArrayIndexOutOfBoundsException", f"the index {index} is too far back for a size of {size}")
    return index + size if index < 0 else index


def borders(span: Range, size: int) -> tuple[int, int, int]:
    """The start, end and direction of a subscript such as `[1..-2]`."""
    if type(span.first) is not int or type(span.last) is not int:
        unsupported("a subscript range that is not of Integers")
    if not len(span):
        return from_end(span.first, size), from_end(span.first, size), 1
    first, last = (index + size if index < 0 else index for index in (span.first, span.last))
    if first > last:
        return last + span.exclusive, first + 1, -1
    return first, last + (not span.exclusive), 1


def _slice(text: str, span: Range) -> str:
    if not len(span):
        return ""
    start, end, direction = borders(span, len(text))
    return substring(text, start, end) if direction > 0 else _reverse(substring(text, start, end))


def _take_between(text: str, opening: str, closing: str | None = None) -> str:
    closing = opening if closing is None else closing
    rest = text.partition(opening)[2] if opening and closing else ""
    return rest[: max(rest.find(closing), 0)]


def _reverse(text: str) -> str:
    return to_units(from_units(text)[::-1])


def _repeat(text: str, count: Any) -> str:
    if (count := convert(count, int)) < 0:
        throw("IllegalArgumentException", "cannot repeat text a negative number of times")
    budget.check_text(len(text) * count)
    return text * int(count)


def _pad(text: str, width: Any, filler: str = " ", *, left: float) -> str:
    missing = max(convert(width, int) - len(text), 0)
    if missing and not filler:
        throw("ArithmeticException", "the padding is empty")
    before = int(missing * left)
    padding = _repeat(filler, missing // len(filler) + 1) if missing else ""
    return padding[:before] + text + padding[: missing - before]


def _replace(text: str, old: str, new: str) -> str:
    budget.check_text(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def pieces(text: str, pattern: str) -> list[str]:
    found = []
    for match in re.finditer(pattern, text):
        found.append(match[match.re.groups])
        budget.check_items(len(found))
    return found


def _tokenize(text: str, separators: str = " \t\n\r\f") -> list[str]:
    return pieces(text, f"[^{re.escape(separators)}]+" if separators else "(?s).+")


def _lines(text: str) -> list[str]:
    return pieces(text, r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)")


def _each_line(text: str, closure: Closure) -> Any:
    result = None
    for number, line in enumerate(_lines(text)):
        result = closure(line, number) if closure.arity == 2 else closure(line)
    return result


def _read(text: str, kind: type) -> Any:
    return parse(text.strip(BLANKS), kind)


def _reads(text: str, kind: type) -> bool:
    try:
        _read(text, kind)
    except Thrown:
        return False
    return True


def _case(change: Callable[[str], str]) -> Callable[..., str]:
    return lambda text, locale=None: to_units(change(from_units(text)))


def _unit_case(unit: str, change: Callable[[str], str]) -> Char:
    return Char(changed if len(changed := change(unit)) == 1 else "i" if unit == "İ" else unit)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(_unit_case(_unit_case(unit, str.upper), str.lower) for unit in items(text))


def _count(text: str, part: str) -> int:
    """Overlapping finds count."""
    count = at = 0
    while (at := text.find(part, at) + 1) > 0:
        budget.tick()
        count += 1
    return count if part else unsupported("counting empty text")


def _sought(part: Any) -> str:
    return chr(part) if type(part) is int and 0 <= part < 0xD800 else part if isinstance(part, str) else "\0\uffff"


def _index_of(text: str, part: Any, start: int = 0) -> int:
    return text.find(_sought(part), min(max(start, 0), len(text)))


def _last_index_of(text: str, part: Any, start: int = 2**31) -> int:
    return text.rfind(_sought(part), 0, start + len(_sought(part))) if start >= 0 else -1


def _bytes(text: str, charset: str = "UTF-8") -> Array:
    if charset.upper() not in ("UTF-8", "UTF8", "GBK"):
        unsupported(f"the character set {charset}")
    budget.check_items(len(text))
    return Array("byte", [wrap(byte, Byte) for byte in from_units(text).encode(charset, "replace")])


def _from_bytes(data: Any, charset: str = "UTF-8") -> str:
    if type(data) is not Array or data.element not in ("byte", "char") or charset.upper() not in ("UTF-8", "UTF8"):
        unsupported("making a String of this")
    return (
        "".join(data) if data.element == "char" else to_units(bytes(b % 256 for b in data).decode("utf-8", "replace"))
    )


def _joined(separator: str, parts: Any) -> str:
    if any(part is not None and type(part) not in (str, GString) for part in items(parts)):
        throw("ClassCastException", "String.join takes text only")
    return join(map(text_of, items(parts)), separator)


def _set(builder: StringBuilder, value: str) -> StringBuilder:
    builder.value = value
    return builder


def _splice(builder: StringBuilder, start: int, end: int, new: str = "") -> StringBuilder:
    return _set(builder, substring(builder.value, 0, start) + new + substring(builder.value, end))


_CHARACTER_TESTS: dict[str, Callable[[str], Any]] = {
    "isDigit": str.isdecimal,
    "isLetter": str.isalpha,
    "isLetterOrDigit": lambda unit: unit.isalpha() or unit.isdecimal(),
    "isUpperCase": str.isupper,
    "isLowerCase": str.islower,
    "isWhitespace": lambda unit: unit in SPACES,
    "toUpperCase": lambda unit: _unit_case(unit, str.upper),
    "toLowerCase": lambda unit: _unit_case(unit, str.lower),
}

declare("char", Char)
declare(
    "java.util.Locale",
    Locale,
    **dict.fromkeys(("ROOT", "US", "ENGLISH"), Locale()),  # type: ignore[arg-type]
    **dict.fromkeys(("CHINA", "CHINESE", "SIMPLIFIED_CHINESE"), Locale(chinese=True)),  # type: ignore[arg-type]
)
declare("java.nio.charset.StandardCharsets", UTF_8="UTF-8")
define(
    declare("java.lang.Character", Char),
    {
        **{f"{name}(Character)": test for name, test in _CHARACTER_TESTS.items()},
        "getNumericValue(Character)": lambda c: int(c, 36) if c.isascii() and c.isalnum() else unicodedata.digit(c, -1),
    },
)
define(
    Char,
    {
        **{f"{name}()": test for name, test in _CHARACTER_TESTS.items()},
        "charValue()": Char,
        "compareTo(Character)": compare,
        "next()": lambda unit: Char(chr((ord(unit) + 1) % 65536)),
    },
)
define(
    declare("java.lang.String", str),
    {
        "valueOf(Object)": lambda value: (
            "".join(value) if getattr(value, "element", "") == "char" else java_text(value)
        ),
        "new(String=)": lambda text="": text,
        "new(items, String=)": _from_bytes,
        "join(String, Collection)": _joined,
        "join(String, String?...)": lambda separator, *parts: _joined(separator, list(parts)),
    },
)
define(GString, {"plus(Object)": lambda left, right: GString(t) if type(t := concatenate(left, right)) is str else t})
define(
    str,
    {
        **{f"to{name}()": partial(_read, kind=kind) for name, kind in {**_NUMBERS, "Short": Short}.items()},
        **{f"is{name}()": partial(_reads, kind=kind) for name, kind in {**_NUMBERS, "Number": Decimal}.items()},
        "toBoolean()": lambda text: text.strip(BLANKS).lower() in ("true", "y", "1"),
        "toCharacter()": lambda text: Char(substring(text, 0, 1)),
        "plus(Object)": concatenate,
        "concat(String)": concatenate,
        "minus(Number)": lambda text, part: text.replace(text_of(part), "", 1),
        "minus(String)": lambda text, part: text.replace(part, "", 1),
        "multiply(Number)": _repeat,
        "repeat(int)": _repeat,
        "div mod power intdiv(Object)": lambda text, other: throw(
            "MissingMethodException",
            "arithmetic needs numbers, not text; convert it with toInteger() or toBigDecimal()",
        ),
        "leftShift(Object)": lambda text, other: StringBuilder(text + java_text(other)),
        "isCase(Object)": lambda text, other: other is not None and text == java_text(other),
        "size length()": len,
        "isEmpty()": lambda text: not text,
        "isBlank isAllWhitespace()": lambda text: not text.strip(SPACES),
        "trim()": lambda text: text.strip(BLANKS),
        "strip()": lambda text: text.strip(SPACES),
        "stripLeading()": lambda text: text.lstrip(SPACES),
        "stripTrailing()": lambda text: text.rstrip(SPACES),
        "stripMargin()": lambda text: (
            re.sub(r"(?m)^[\0-\t\v- ]*\|", "", "\n".join(_lines(text))) + "\n" * text.endswith("\n")
        ),
        "normalize()": lambda text: text.replace("\r\n", "\n").replace("\r", "\n"),
        "intern()": str,
        "toLowerCase(Locale=)": _case(str.lower),
        "toUpperCase(Locale=)": _case(str.upper),
        "capitalize()": lambda text: text and _unit_case(text[0], str.upper) + text[1:],
        "uncapitalize()": lambda text: text and _unit_case(text[0], str.lower) + text[1:],
        "equalsIgnoreCase(String?)": lambda text, other: other is not None and _folded(text) == _folded(other),
        "contentEquals(CharSequence)": lambda text, other: text == text_of(other),
        "compareTo(String)": compare_text,
        "compareToIgnoreCase(String)": lambda text, other: compare_text(_folded(text), _folded(other)),
        "contains(String)": lambda text, part: part in text,
        "containsIgnoreCase(String?)": lambda text, part: bool(part) and part.lower() in text.lower(),
        "startsWith(String, int=)": lambda text, part, at=0: at >= 0 and text.startswith(part, at),
        "endsWith(String)": str.endswith,
        "startsWithAny(String...)": lambda text, *parts: text.startswith(parts),
        "endsWithAny(String...)": lambda text, *parts: text.endswith(parts),
        "startsWithIgnoreCase(String?)": lambda text, part: bool(part) and _folded(text).startswith(_folded(part)),
        "endsWithIgnoreCase(String?)": lambda text, part: bool(part) and _folded(text).endswith(_folded(part)),
        **{f"indexOf({kind}, int=)": _index_of for kind in ("String", "int")},
        **{f"lastIndexOf({kind}, int=)": _last_index_of for kind in ("String", "int")},
        "count(String)": _count,
        "substring subSequence(int, int=)": substring,
        "charAt(int)": lambda text, at: Char(substring(text, at, at + 1)),
        "codePointAt(int)": lambda text, at: ord(from_units(substring(text, at, at + 1) + text[at + 1 : at + 2])[0]),
        "getAt(int)": lambda text, at: substring(text, at := from_end(at, len(text)), at + 1),
        "getAt(Range)": _slice,
        "take(int)": lambda text, count: text[: max(count, 0)],
        "drop(int)": lambda text, count: text[max(count, 0) :],
        "takeRight(int)": lambda text, count: text[-count:] if count > 0 else "",
        "dropRight(int)": lambda text, count: text[:-count] if count > 0 else text,
        "takeAfter(String)": lambda text, part: text.partition(part)[2] if part else "",
        "takeBefore(String)": lambda text, part: text[: max(text.find(part), 0)],
        "takeBetween(String, String=)": _take_between,
        "reverse()": _reverse,
        "replace(String, String)": _replace,
        "replace(Character, Character)": _replace,
        "padLeft(Number, String=)": partial(_pad, left=1),
        "padRight(Number, String=)": partial(_pad, left=0),
        "center(Number, String=)": partial(_pad, left=0.5),
        "tokenize(String=)": _tokenize,
        "tokenize(Character)": _tokenize,
        "split()": lambda text: Array("String", _tokenize(text)),
        "readLines()": _lines,
        "eachLine(Closure)": _each_line,
        "toList()": listed,
        "toCharArray getChars()": lambda text: Array("char", map(Char, listed(text))),
        "getBytes(String=)": _bytes,
        "next()": lambda text: text[:-1] + chr(ord(text[-1]) + 1) if text else "\0",
    },
)
for _name in ("StringBuilder", "StringBuffer"):
    define(
        declare(f"java.lang.{_name}", test=lambda value: type(value) is StringBuilder),
        {
            "new(String=)": StringBuilder,
            "new(int)": lambda size: StringBuilder() if size >= 0 else throw(None, "bad size"),
        },
    )
define(
    StringBuilder,
    {
        "append leftShift(Object)": lambda builder, value: _set(builder, builder.value + java_text(value)),
        "insert(int, Object)": lambda builder, at, value: _splice(builder, at, at, java_text(value)),
        "deleteCharAt(int)": lambda builder, at: _splice(builder, at, at + 1),
        "reverse()": lambda builder: _set(builder, _reverse(builder.value)),
        "size length()": lambda builder: len(builder.value),
        "isEmpty()": lambda builder: not builder.value,
        "contains(String)": lambda builder, part: part in builder.value,
        "indexOf(String)": lambda builder, part: builder.value.find(part),
        "charAt(int)": lambda builder, at: Char(substring(builder.value, at, at + 1)),
        "substring(int, int=)": lambda builder, *span: substring(builder.value, *span),
    },
)
