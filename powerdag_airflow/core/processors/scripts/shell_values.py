"""Turns the placeholders of a shell script into references to variables.

The shell never parses what a variable holds, so a value cannot become a command even where this module misreads
the script. The reading only decides which quotes keep the value in one piece.
"""

import re
from dataclasses import dataclass, field

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.processors.interpolation import PATTERN, PLACEHOLDER

_HEREDOC = r"""(?<!<)<<(?P<tabs>-?)[ \t]*(?P<word>(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)"""
_EXPANSIONS = r"\\.|\$\$|\$\(\(|\$\(|\$\{|`"
_COMMAND = rf"""{_EXPANSIONS}|\$'|['"()\n]|(?<![^\s;&|(])#[^\n]*|{_HEREDOC}"""
# Keyed by what opened each kind of place: the tokens that matter in it, and the one that closes it.
_PLACES = {
    "": (_COMMAND, None),
    "(": (_COMMAND, ")"),
    "$(": (_COMMAND, ")"),
    "`": (_COMMAND, "`"),
    "${": (rf"""{_EXPANSIONS}|["}}]""", "}"),
    "$((": (rf"{_EXPANSIONS}|\(|\)", ")"),
    '"': (rf'{_EXPANSIONS}|"', '"'),
    "'": ("'", "'"),
    "$'": (r"\\.|'", "'"),
    "<<": (_EXPANSIONS, None),
}
_QUOTES = {'"': "{}", "<<": "{}", "$((": "{}", "'": "'\"{}\"'", "$'": "'\"{}\"$'"}


@dataclass
class Rewritten:
    text: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    """The variable for each placeholder."""
    numbers: set[str] = field(default_factory=set)
    """The placeholders that stand in arithmetic."""


def rewrite(script: str, bash: bool) -> Rewritten:
    result = Rewritten()
    result.text = _rewrite(script, "", bash, result)
    return result


def _rewrite(text: str, outermost: str, bash: bool, result: Rewritten) -> str:
    pieces: list[str] = []
    heredocs: list[re.Match[str]] = []
    places, done = [outermost], 0
    while True:
        tokens, closing = _PLACES[place := places[-1]]
        if not (match := re.compile(f"(?P<value>{PATTERN})|{tokens}", re.DOTALL).search(text, done)):
            return "".join(pieces) + text[done:]
        pieces.append(text[done : match.start()])
        token, done = match[0], match.end()
        if match["value"]:
            name = result.variables.setdefault(token, f"_powerdag_{len(result.variables)}")
            if place == "$((":
                result.numbers.add(token)
            token = _QUOTES.get(place, '"{}"').format(f"${{{name}}}")
        elif token == closing:
            places.pop()
        elif token == "$((" or (token == "(" and place == "$(("):
            places += ["$(("] * token.count("(")
        elif token == "$'" and not bash:
            places.append("'")
        elif token in _PLACES:
            places.append(token)
        elif token.startswith("<<") and not match["word"].isdigit():
            heredocs.append(match)
        elif token == "\n":
            while heredocs:
                body, done = _heredoc(heredocs.pop(0), done, bash, result)
                token += body
        pieces.append(token)


def _heredoc(opening: re.Match[str], start: int, bash: bool, result: Rewritten) -> tuple[str, int]:
    text, word = opening.string, re.sub(r"""['"\\]""", "", opening["word"])
    indent = r"\t*" if opening["tabs"] else ""
    last = re.compile(rf"^{indent}{re.escape(word)}$\n?", re.MULTILINE).search(text, start)
    stop, end = last.span() if last else (len(text), len(text))
    body = text[start:stop]
    if word == opening["word"]:
        return _rewrite(body, "<<", bash, result) + text[stop:end], end
    if found := PLACEHOLDER.search(body):
        raise BadInput(f"{found[0]} stands in a quoted here-document, which takes no values; write <<{word}")
    return text[start:end], end
