"""Turns the placeholders in SQL into parameters that the driver binds."""

import re

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.processors.interpolation import PATTERN, PLACEHOLDER, Context, fill, value_of

# Most drivers quote a parameter into the text, which is safe only where a value may stand. So strings, names and
# comments are read by each dialect's rules, and whatever depends on a server's settings is refused.
_STANDARD = r"(?P<string>'[^']*(?:''[^']*)*'?)|(?P<name>\"[^\"]*\"?{name})|(?P<comment>{comment}|/\*.*?(?:\*/|\Z))"
_DOLLARS = r"|(?<![\w$])\$(?P<tag>[^\W\d]\w*|)\$.*?(?:\$(?P=tag)\$|\Z)"
_DIALECTS = {
    "postgres": _STANDARD.format(name=_DOLLARS, comment=r"--[^\n\r]*"),
    "mysql": _STANDARD.format(name="|`[^`]*`?", comment=r"(?:--(?=[\0- ]|\Z)|#)[^\n]*"),
    "": _STANDARD.format(name=r"|`[^`]*`?|\[[^\]]*\]?" + _DOLLARS, comment=r"--[^\n]*"),
}
_COUNT = re.compile(r"\b(?:limit|offset|limit\s+\S+\s*,)\s*\Z", re.IGNORECASE)
_PREFIX = re.compile(r"(?<!\w)(?:[enbxq]|u&)\Z", re.IGNORECASE)


def bind(sql: str, context: Context, dialect: str, marker: str, percent: str = "%%") -> tuple[str, list[object]]:
    """SQL with the driver's `marker` for each value and its `percent` for each %. A string is bound whole."""
    pieces, values, done, unsure = [], list[object](), 0, ""
    for match in re.finditer(f"(?P<value>{PATTERN})|{_DIALECTS.get(dialect, _DIALECTS[''])}", sql, re.DOTALL):
        token, before = match[0], sql[max(0, match.start() - 300) : match.start()]
        if match["comment"]:
            unsure = "a comment inside a comment" if "/*" in token[2:] or token.startswith("/*!") else unsure
            continue
        if re.search(r"""\\['"]""", token) or (match["string"] and re.search(r"(?i)(?<!\w)n?q\Z", before)):
            unsure = "a quote that is escaped otherwise than by doubling it"
        if not (found := PLACEHOLDER.search(token)):
            continue
        if unsure:
            raise JobFailed(f"{found[0]} cannot be bound safely after {unsure}")
        if match["name"]:
            raise JobFailed(f"{found[0]} stands in a quoted name or block; a value goes bare, or in single quotes")
        if match["string"]:
            if "\\" in token or _PREFIX.search(before) or not token.endswith("'"):
                raise JobFailed(f"{found[0]} stands in a string with a backslash, a prefix or no end; write it bare")
            values.append(fill(token[1:-1].replace("''", "'"), context))
        elif re.match(r"[\w$.]", before[-1:]) or re.match(r"[\w$.]", sql[match.end() : match.end() + 1]):
            raise JobFailed(f"{token} is part of a name, but a context value can only be a value")
        else:
            value = value_of(token, context)
            # A number only after LIMIT or OFFSET: in MySQL, comparing a text column with 0 matches any word.
            values.append(int(value) if _COUNT.search(before) and re.fullmatch("[0-9]{1,18}", value) else value)
        pieces.append(sql[done : match.start()])
        done = match.end()
    pieces.append(sql[done:])
    if values:
        pieces = [piece.replace("%", percent) for piece in pieces]
    # Spaces keep a value apart from its neighbours.
    return f" {marker} ".join(pieces), values
