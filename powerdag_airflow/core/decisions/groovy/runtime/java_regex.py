"""Rewrites a Java regular expression for the `regex` library, writing out whatever the two read differently."""

import re

from powerdag_airflow.core.decisions.groovy.runtime.errors import throw, unsupported

# The library writes out a counted repeat when it compiles one.
MAX_SIZE = 100_000

_BREAKS = r"\n\r\x85\u2028\u2029"
_BEFORE_BREAK = r"\r\n|(?<!\r)\n|[\r\x85\u2028\u2029]"
_END = rf"(?=(?:{_BEFORE_BREAK})?\Z)"
_SETS = {"d": "0-9", "w": "a-zA-Z0-9_", "s": r" \t-\r", "h": r"\t\u180e\p{Zs}", "v": r"\n-\r\x85\u2028\u2029"}
_POSIX = {
    **{"Lower": "a-z", "Upper": "A-Z", "Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9", "ASCII": r"\x00-\x7f"},
    **{"Punct": r"!-/:-@\[-`{-~", "Space": _SETS["s"], "Blank": r" \t", "XDigit": "0-9a-fA-F", "Print": " -~"},
}
_ANCHORS = {"A": r"\A", "z": r"\Z", "Z": _END, "b": r"\b", "B": r"\B", "R": rf"(?>\r\n|[{_SETS['v']}])"}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_TOKEN = re.compile(
    r"""\\Q(?P<quoted>.*?)(?:\\E|\Z)|\\[pP](?:\{(?P<property>[^}]*)\}|[A-Z])|\\k<(?P<name>\w+)>
    |\\(?:u(?P<code>[\da-fA-F]{4})|x(?P<byte>[\da-fA-F]{2})|0(?P<octal>[0-3]?[0-7]{1,2}))|\\.|.""",
    re.VERBOSE | re.DOTALL,
)
_GROUP = re.compile(r"\?(?:[:=!>]|<[=!]|<[a-zA-Z][a-zA-Z0-9]*>|(?P<on>[a-zA-Z]*)(?:-(?P<off>[a-zA-Z]*))?(?P<end>[:)]))")
_REPEAT = re.compile(r"(?:[*+?]|\{(?P<least>[0-9]{1,9})(?:,[0-9]{0,9})?\})[?+]?")


def malformed(reason: str) -> str:
    throw("PatternSyntaxException", reason)


def translate(source: str, flags: str) -> str:
    return _Translator(source, flags).sequence(top=True)[0]


class _Translator:
    def __init__(self, source: str, flags: str) -> None:
        self.source, self.at, self.flags = source, 0, set(flags)

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def next(self) -> re.Match[str] | None:
        while found := _TOKEN.match(self.source, self.at):
            self.at = found.end()
            if "x" not in self.flags or found[0] not in " \t\n\r\f#":
                break
            if found[0] == "#":
                self.at = (self.source + "\n").index("\n", self.at)
        return found

    def sequence(self, top: bool = False) -> tuple[str, int]:
        """Up to the end of the group, with its size once repeats are written out."""
        parts, size = [], 0
        while (token := self.next()) and token[0] != ")":
            part, weight = self.group() if token[0] == "(" else (self.atom(token), 1)
            if part and token[0] != "|" and (repeat := _REPEAT.match(self.source, self.at)):
                self.at = repeat.end()
                part, weight = part + repeat[0], weight * (int(repeat["least"] or 1) + 1)
            parts.append(part)
            if (size := size + weight) > MAX_SIZE:
                unsupported("so large a regular expression")
        if bool(token) == top:
            malformed("the brackets of the regular expression do not match")
        return "".join(parts), size

    def group(self) -> tuple[str, int]:
        before, opening = set(self.flags), ""
        if found := _GROUP.match(self.source, self.at):
            self.at, opening = found.end(), found[0]
            if found["end"]:
                if not set(found["on"] + (found["off"] or "")) <= set("imsxu"):
                    unsupported(f"the flags in `({found[0]}`")
                self.flags, opening = (self.flags | set(found["on"])) - set(found["off"] or ""), "?:"
                if found["end"] == ")":
                    return "", 0
        inner, size = self.sequence()
        self.flags = before
        return f"({opening}{inner})", size

    def atom(self, token: re.Match[str]) -> str:
        text = token[0]
        if text in "*+?{":
            if text == "{" or (self.at > 1 and self.source[self.at - 2] in "*+?}) "):
                unsupported(f"`{text}` in this place of a regular expression")
            return malformed(f"`{text}` has nothing to repeat")
        if text == "|":
            return text
        if text == ".":
            return "(?s:.)" if "s" in self.flags else f"[^{_BREAKS}]"
        if text == "^":
            return rf"(?:(?:\A|(?<=[{_BREAKS}])(?!(?<=\r)\n))(?!\Z))" if "m" in self.flags else r"(?:\A)"
        if text == "$":
            return rf"(?={_BEFORE_BREAK}|\Z)" if "m" in self.flags else _END
        if text[0] == "\\" and text[1:] in _ANCHORS:
            return f"(?:{_ANCHORS[text[1]]})"
        if token["name"] or re.fullmatch(r"\\[1-9]", text):
            if self.source[self.at : self.at + 1].isdigit():
                unsupported("a back reference before a digit")
            part = rf"\g<{token['name'] or text[1]}>"
        else:
            part = self.bracket() if text == "[" else self.member(token)
        return f"(?i-f:{part})" if "i" in self.flags else part

    def bracket(self) -> str:
        parts = ["[^" if self.take("^") else "["]
        while (token := self.next()) and (token[0] != "]" or len(parts) == 1):
            if token[0] == "[":
                parts.append(self.bracket())
            elif token[0] == "&" and self.take("&"):
                parts.append("&&")
            elif (low := self.character(token)) and re.match(r"-[^\[\]]", self.source[self.at : self.at + 2]):
                self.at += 1
                high = (following := self.next()) and self.character(following)
                if not high or high < low:
                    return malformed("a range of characters is not valid")
                parts.append(f"{self.literal(low)}-{self.literal(high)}")
            else:
                parts.append(self.member(token))
        return "".join(parts) + "]" if token else malformed("`[` is never closed")

    def character(self, token: re.Match[str]) -> str | None:
        text = token[0]
        if digits := token["code"] or token["byte"] or token["octal"]:
            if 0xD800 <= (code := int(digits, 8 if token["octal"] else 16)) < 0xE000:
                unsupported("half a surrogate pair in a regular expression")
            return chr(code)
        if len(text) == 1:
            return text if text != "\\" else malformed("the regular expression ends in a backslash")
        return _CONTROLS.get(text[1]) if text[1].isascii() and text[1].isalnum() else text[1]

    def literal(self, character: str) -> str:
        if self.flags & {"i", "u"} == {"i"} and not character.isascii() and character.lower() != character.upper():
            unsupported("ignoring case for a letter outside ASCII without the flag `u`")
        return character if character.isalnum() else f"\\U{ord(character):08x}"

    def member(self, token: re.Match[str]) -> str:
        """One character or a named set, which read the same inside brackets and outside."""
        if token["quoted"] is not None:
            return "".join(map(self.literal, token["quoted"]))
        if character := self.character(token):
            return self.literal(character)
        letter = token[0][1]
        members = _SETS.get(letter.lower())
        if letter in "pP":
            name = token["property"] or token[0][2:]
            if re.fullmatch(r"(Is)?[LMNPSZ][a-z]?|Is(Han|Latin|Alphabetic|Letter)|(script|sc)=Han", name):
                members = rf"\p{{{name.removeprefix('Is')}}}"
            members = members or _POSIX.get(name)
        if not members:
            unsupported(f"`{token[0]}` in a regular expression")
        return f"[{'^' * letter.isupper()}{members}]"
