"""Splits a script into tokens.

What a character means in Groovy depends on what came before: `/` divides or opens a string, strings hold code,
and a line break ends a statement only in some places. All of that is settled here, so the grammar need not know.
"""

import re
from typing import Any, NamedTuple

from powerdag_airflow.core.decisions.groovy.runtime.values import BigInt, Long, decimal_of, float32, to_units
from powerdag_airflow.core.decisions.groovy.syntax.nodes import Refused

MAX_NESTING = 24
MAX_NUMBER_CHARS = 400

KEYWORDS = frozenset(
    "as assert break case catch class continue def default do else enum extends false final finally for if "  # noqa: SIM905
    "implements import in instanceof interface new null package private protected public return static super switch "
    "synchronized this throw throws trait true try while abstract const goto native transient volatile".split()
)
_TOKEN = re.compile(
    r"""(?P<skip>[ \t\f]+|\\\n|//[^\n]*|/\*.*?\*/|\A\#![^\n]*)
    |(?P<newline>\n)
    |(?P<number>0[xX][\da-fA-F_]+[lLiIgG]?|0[bB][01_]+[lLiIgG]?
        |(?:[0-9](?:[0-9_]*[0-9])?(?:\.[0-9](?:[0-9_]*[0-9])?)?|(?<![\w)\]}.])\.[0-9]+)(?:[eE][-+]?[0-9]+)?[lLiIgGdDfF]?)
    |(?P<quote>'''|\"\"\"|'|"|\$/)
    |(?P<name>(?:[^\W\d]|\$)[\w$]*)
    |(?P<operator>!instanceof\b|!in(?=[\s(\[{])|>>>=|>>>|===|!==|==~|<=>|\.\.<|\.\.\.|\*\*=|<<=|>>=|(?<=[\w)\]])\?\[
        |\?\.|\*\.|\.&|::|\?:|\?=|->|\.\.|=~|\*\*|\+\+|--|&&|\|\||<<|>>|[-+*/%&|^<>=!]=|[-+*/%&|^<>=!~?:;,.@(){}\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_PATH = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|([btnfrs\"'\\$\n]))")
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", "s": " ", "\n": ""}
_SLASHY_ESCAPES = {"/": {"\\/": "/", "\\\n": ""}, "$/": {"$$": "$", "$/": "/", "\\\n": ""}}
_CLOSERS = {"(": ")", "[": "]", "?[": "]", "{": "}", "${": "}"}
_ENDS_A_VALUE = {"name", "literal", "end quote", ")", "]", "}", "++", "--", "true", "false", "null", "this"}
_DOTS = {".", "?.", "*.", ".&", "::"}
_CONTINUES_A_LINE = _DOTS | {
    *("&&", "||", "?", "?:", ":", "==", "!=", "<", ">", "<=", ">=", "<=>", "=~", "==~", "*", "%", "&", "|", "^"),
    *("<<", ">>", ">>>", "..", "..<", "as", "in", "!in", "instanceof", "=", "{", "else", "catch", "finally", "->"),
}


class Token(NamedTuple):
    kind: str
    at: int
    value: Any = None


def tokenize(source: str) -> list[Token]:
    lexer = _Lexer(source)
    lexer.code()
    if lexer.open:
        raise Refused(lexer.open[-1].at, f"`{lexer.open[-1].kind}` is never closed")
    return [*lexer.tokens, Token("end", len(source))]


class _Lexer:
    def __init__(self, source: str) -> None:
        self.source = source
        self.at = 0
        self.tokens: list[Token] = []
        self.open: list[Token] = []

    @property
    def last(self) -> str:
        return self.tokens[-1].kind if self.tokens else "newline"

    def add(self, kind: str, at: int, value: Any = None) -> None:
        if kind in _CONTINUES_A_LINE and self.tokens and self.last == "newline":
            self.tokens.pop()
        self.tokens.append(Token(kind, at, value))
        if kind in _CLOSERS:
            self.open.append(self.tokens[-1])
            if len(self.open) > MAX_NESTING:
                raise Refused(at, f"brackets are nested more than {MAX_NESTING} deep")

    def code(self) -> None:
        """Read to the end of the script, or of the `${...}` that was just opened."""
        while self.at < len(self.source):
            at, found = self.at, _TOKEN.match(self.source, self.at)
            if not found:
                character = self.source[at]
                hint = "" if character.isascii() else f" (U+{ord(character):04X}); use plain ASCII punctuation"
                raise Refused(at, f"unexpected character `{character}`{hint}")
            kind, text, self.at = found.lastgroup, found[0], found.end()
            if kind == "newline":
                if self.last != "newline" and (not self.open or _CLOSERS[self.open[-1].kind] == "}"):
                    self.add("newline", at)
            elif kind == "number":
                self.add("literal", at, _number(text, at))
            elif kind == "name":
                self.add(text if text in KEYWORDS and self.last not in _DOTS else "name", at, text)
            elif kind == "quote":
                self.string(text, at)
            elif kind == "operator" and self.operator(text, at) == "${":
                return

    def operator(self, text: str, at: int) -> str | None:
        """Add an operator, and return the bracket that it closes."""
        if text in ("===", "!=="):
            raise Refused(
                at,
                f'`{text}` is JavaScript, and in Groovy compares identity; write `{text[:2]}`, or set "language": '
                '"javascript" on the node',
            )
        if self.source.startswith("/*", at):
            raise Refused(at, "the comment is never closed")
        if text[0] == "/" and self.last not in _ENDS_A_VALUE:
            self.at = at + 1
            self.string("/", at)
            return None
        self.add(text, at)
        if text not in ")]}":
            return None
        if not self.open or _CLOSERS[self.open[-1].kind] != text:
            raise Refused(at, f"unexpected `{text}`")
        return self.open.pop().kind

    def string(self, quote: str, start: int) -> None:
        source, closer = self.source, quote[::-1]
        text: list[str] = []
        template = False
        while not source.startswith(closer, self.at):
            if self.at >= len(source) or (source[self.at] == "\n" and quote in ("'", '"')):
                raise Refused(start, "the string is never closed")
            if (escaped := self.escape(quote)) is not None:
                text.append(escaped)
            elif source[self.at] == "$" and quote[0] != "'" and self.starts_code(quote):
                if not template:
                    self.add("quote", start)
                self.add("text", start, to_units("".join(text)))
                text, template = [], True
                self.interpolation()
            else:
                text.append(source[self.at])
                self.at += 1
        self.at += len(closer)
        self.add("text" if template else "literal", start, to_units("".join(text)))
        if template:
            self.add("end quote", self.at - 1)

    def escape(self, quote: str) -> str | None:
        pair = self.source[self.at : self.at + 2]
        slashy = _SLASHY_ESCAPES.get(quote)
        if slashy and pair in slashy:
            self.at += 2
            return slashy[pair]
        if pair[0] != "\\":
            return None
        found = _ESCAPE.match(self.source, self.at)
        if slashy and not (found and found[1] and self.source[self.at - 1] != "\\"):
            return None
        if not found:
            raise Refused(self.at, f"`{pair}` is not an escape; double the backslash, or write a /slashy/ string")
        self.at = found.end()
        if found[3]:
            return _ESCAPED.get(found[3], found[3])
        return chr(int(found[1], 16) if found[1] else int(found[2], 8))

    def starts_code(self, quote: str) -> bool:
        if self.source.startswith("${", self.at) or _PATH.match(self.source, self.at + 1):
            return True
        if quote[0] == '"':
            raise Refused(self.at, "a `$` in double quotes must start a value; write `\\$` for the sign itself")
        return False

    def interpolation(self) -> None:
        self.add("${", self.at)
        path = _PATH.match(self.source, self.at + 1)
        if not path:
            self.at += 2
            self.code()
            return
        for name in path[0].split("."):
            self.add("name", self.at + 1, name)
            self.add(".", self.at + 1)
        self.tokens[-1] = Token("}", path.end())
        self.open.pop()
        self.at = path.end()


def _number(text: str, at: int) -> object:
    digits = text.replace("_", "").lower()
    based = digits[:2] in ("0x", "0b")
    suffix = digits[-1] if digits[-1] in ("lig" if based else "ligdf") else ""
    digits = digits.removesuffix(suffix)
    try:
        if len(digits) > MAX_NUMBER_CHARS or (not based and len(digits.partition("e")[2].lstrip("+-")) > 3):
            raise ValueError
        if suffix in ("d", "f"):
            return float(digits) if suffix == "d" else float32(float(digits))
        if not based and not digits.isdigit() and suffix in ("", "g"):
            return decimal_of(digits)
        value = int(digits, 0 if based else 8 if digits[0] == "0" else 10)
        if suffix in ("", "i") and value < 2**31:
            return value
        if suffix in ("", "l") and value < 2**63:
            return Long(value)
        if suffix in ("", "g"):
            return BigInt(value)
        raise ValueError
    except ValueError:
        raise Refused(at, f"`{text[:40]}` is not a valid number, or is too large") from None
