"""Pattern and Matcher, and the methods of text that take a regular expression."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from powerdag_airflow.core.decisions import budget
from powerdag_airflow.core.decisions.groovy.library.iteration import EVERYWHERE, gather
from powerdag_airflow.core.decisions.groovy.runtime.classes import declare
from powerdag_airflow.core.decisions.groovy.runtime.containers import listed
from powerdag_airflow.core.decisions.groovy.runtime.dispatch import define
from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported
from powerdag_airflow.core.decisions.groovy.runtime.java_regex import translate
from powerdag_airflow.core.decisions.groovy.runtime.text import join, text_of
from powerdag_airflow.core.decisions.groovy.runtime.values import Array, Closure, Object, from_units, to_units

_FLAGS = {"CASE_INSENSITIVE": (2, "i"), "COMMENTS": (4, "x"), "MULTILINE": (8, "m"), "DOTALL": (32, "s")}
_FLAGS["UNICODE_CASE"] = 64, "u"
_PLAIN = re.compile(r"(?:[^\\\[\](){}.*+?^$|]|\\[^\w])*")


@lru_cache(maxsize=64)
def _engine(source: str, flags: int) -> Callable[[str, str, int], Any]:
    """A function of the way to match, the text and the start."""
    if not flags and _PLAIN.fullmatch(source):
        # Plain text cannot backtrack, so splitting on a comma needs no time limit and no further library.
        plain = re.compile(source)
        return lambda way, text, start: getattr(plain, way)(text, start)
    import regex

    if flags & ~sum(bit for bit, _ in _FLAGS.values()):
        unsupported("this flag of Pattern")
    letters = "".join(letter for bit, letter in _FLAGS.values() if flags & bit)
    try:
        compiled = regex.compile(translate(source, letters), regex.VERSION1, cache_pattern=False)
    except regex.error as error:
        unsupported(f"this regular expression ({error})")
    return lambda way, text, start: getattr(compiled, way)(text, start, timeout=budget.seconds_left())


class Pattern(Object):
    def __init__(self, source: str, flags: int = 0) -> None:
        budget.tick()
        self.source, self.run = source, _engine(from_units(source), flags)

    def text(self) -> str:
        return self.source


class Matcher(Object):
    """Works on whole characters, as Java's does, and reports UTF-16 units."""

    def __init__(self, pattern: Pattern, subject: Any) -> None:
        self.pattern, self.subject = pattern, from_units(text_of(subject))
        self.found: Any = None
        self.start = 0

    def attempt(self, way: str, start: int = 0) -> bool:
        budget.tick()
        self.found = self.pattern.run(way, self.subject, start) if start <= len(self.subject) else None
        if self.found:
            self.start = self.found.end() + (not self.found[0])
        return bool(self.found)

    def find(self) -> bool:
        return self.attempt("search", self.start)

    def reset(self) -> "Matcher":
        self.found, self.start = None, 0
        return self

    def truth(self) -> bool:
        return self.reset().find()

    def finds(self) -> Iterator[Any]:
        self.reset()
        while self.find():
            yield self.found

    def __iter__(self) -> Iterator[Any]:
        return map(_groups, self.finds())

    def span(self, group: int | str = 0) -> tuple[int, int]:
        if not self.found:
            throw("IllegalStateException", "No match found")
        if group not in (self.found.re.groupindex if isinstance(group, str) else range(self.found.re.groups + 1)):
            throw(
                "IllegalArgumentException" if isinstance(group, str) else "IndexOutOfBoundsException", "no such group"
            )
        return self.found.span(group)  # type: ignore[no-any-return]

    def group(self, group: int | str = 0) -> str | None:
        start, end = self.span(group)
        return to_units(self.subject[start:end]) if start >= 0 else None

    def offset(self, group: int | str = 0, *, side: int) -> int:
        at = self.span(group)[side]
        return len(to_units(self.subject[:at])) if at > 0 else at

    def expand(self, replacement: str) -> str:
        def piece(found: re.Match[str]) -> str:
            if found[1] is not None or found[2]:
                return found[1] or self.group(found[2]) or ""
            if not (digits := found[3]):
                throw("IllegalArgumentException", "`$` or a backslash is misplaced in the replacement")
            length = 1
            while length < len(digits) and int(digits[: length + 1]) <= self.found.re.groups:
                length += 1
            return (self.group(int(digits[:length])) or "") + digits[length:]

        return join(map(piece, re.finditer(r"(?s)\\?((?<=\\).|[^\\$]+)|\$\{(\w+)\}|\$([0-9]{1,9})|.", replacement)))

    def replace(self, replacement: str | Closure, once: bool = False) -> str:
        def pieces() -> Iterator[str]:
            at = 0
            for found in self.finds():
                yield to_units(self.subject[at : found.start()])
                yield self.expand(replacement) if isinstance(replacement, str) else text_of(replacement(_groups(found)))
                at = found.end()
                if once:
                    break
            yield to_units(self.subject[at:])

        return join(pieces())


def _groups(found: Any) -> Any:
    """The match, or a list of it and its groups if there are any."""
    groups = [part and to_units(part) for part in (found[0], *found.groups())]
    return groups if found.re.groups else groups[0]


def _match_at(matcher: Matcher, index: int) -> Any:
    found = listed(matcher)
    if not -len(found) <= index < len(found):
        throw("IndexOutOfBoundsException", f"there are {len(found)} matches")
    matcher.reset()
    for _ in range(index % len(found) + 1):
        matcher.find()
    return found[index]


def _split(matcher: Matcher, limit: int = 0) -> Array:
    parts: list[str] = []
    at, subject = 0, matcher.subject
    for found in matcher.finds():
        if len(parts) + 1 == limit:
            break
        if found.end():
            parts.append(subject[at : found.start()])
            budget.check_items(len(parts))
            at = found.end()
    parts.append(subject[at:])
    while at and not limit and parts and not parts[-1]:
        parts.pop()
    return Array("String", map(to_units, parts))


def _on_text(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda text, pattern, *rest: function(
        Matcher(pattern if type(pattern) is Pattern else Pattern(pattern), text), *rest
    )


def _matches(matcher: Matcher) -> bool:
    return matcher.attempt("fullmatch")


_ON_TEXT: dict[str, Callable[..., Any]] = {
    "matches(#)": _matches,
    "replaceAll(#, String)": Matcher.replace,
    "replaceAll(#, Closure)": Matcher.replace,
    "replaceFirst(#, String)": partial(Matcher.replace, once=True),
    "replaceFirst(#, Closure)": partial(Matcher.replace, once=True),
    "find(#)": lambda matcher: matcher.group() if matcher.find() else None,
    "find(#, Closure)": lambda matcher, closure: text_of(closure(_groups(matcher.found))) if matcher.find() else None,
    "findAll(#)": lambda matcher: gather(matcher.group() for _ in matcher.finds()),
    "findAll(#, Closure)": lambda matcher, closure: gather(map(closure, matcher)),
    "eachMatch(#, Closure)": lambda matcher, closure: (gather(map(closure, matcher)), to_units(matcher.subject))[1],
}
define(str, {name.replace("#", kind): _on_text(f) for kind in ("String", "Pattern") for name, f in _ON_TEXT.items()})
define(
    str,
    {
        "split(String, int=)": _on_text(_split),
        "minus(Pattern)": _on_text(lambda matcher: matcher.replace("", once=True)),
        "bitwiseNegate()": Pattern,
    },
)
define(
    declare("java.util.regex.Pattern", Pattern, **{name: bit for name, (bit, _) in _FLAGS.items()}),  # type: ignore[arg-type]
    {
        "compile(String, int=)": Pattern,
        "matches(String, String)": lambda source, text: _matches(Matcher(Pattern(source), text)),
        "quote(String)": lambda text: "\\Q" + text.replace("\\E", "\\E\\\\E\\Q") + "\\E",
    },
)
define(
    Pattern,
    {
        "matcher(String)": Matcher,
        "pattern()": Pattern.text,
        "split(String, int=)": lambda pattern, text, limit=0: _split(Matcher(pattern, text), limit),
        "isCase(Object)": lambda pattern, value: value is not None and _matches(Matcher(pattern, value)),
    },
)
define(declare("java.util.regex.Matcher", Matcher), {"quoteReplacement(String)": partial(re.sub, r"[\\$]", r"\\\g<0>")})
define(
    Matcher,
    {
        "find()": Matcher.find,
        "matches()": _matches,
        "lookingAt()": lambda matcher: matcher.attempt("match"),
        "reset()": Matcher.reset,
        "group(int=)": Matcher.group,
        "group(String)": Matcher.group,
        "groupCount()": lambda matcher: matcher.found.re.groups if matcher.found else unsupported("this groupCount()"),
        "start(int=)": partial(Matcher.offset, side=0),
        "end(int=)": partial(Matcher.offset, side=1),
        "size getCount()": lambda matcher: sum(1 for _ in matcher.finds()),
        "getAt(int)": _match_at,
        "replaceAll(String)": Matcher.replace,
        "replaceFirst(String)": partial(Matcher.replace, once=True),
        **EVERYWHERE,
    },
)
