"""Rewrites JDBC's escapes, such as {call p()} and {d '2030-01-02'}, which a Java driver would have translated."""

import re

from powerdag_airflow.core.processors.interpolation import PATTERN

_KEYWORDS = {"call": "call ", "d": "date ", "t": "time ", "ts": "timestamp ", "escape": "escape ", "fn": "", "oj": ""}
_BRACES = rf"\{{\s*(?P<keyword>{'|'.join(_KEYWORDS)})\b|[{{}}]"
_WITH_BACKSLASHES = r"'(?:[^'\\]|\\.|'')*'?"
# Strings, quoted names and comments, in which a brace means nothing.
_QUOTED = {
    "postgres": rf"""(?<!\w)e{_WITH_BACKSLASHES}|'[^']*'?|"[^"]*"?|--[^\n]*"""
    r"|(?<![\w$])\$(?P<tag>[^\W\d]\w*|)\$.*?(?:\$(?P=tag)\$|\Z)",
    "mysql": rf"""{_WITH_BACKSLASHES}|"(?:[^"\\]|\\.)*"?|`[^`]*`?|(?:--\s|#)[^\n]*""",
}


def translate(sql: str, dialect: str) -> str:
    """Other databases are left alone: their ODBC and JDBC drivers know the escapes."""
    if dialect not in _QUOTED or "{" not in sql:
        return sql
    open_braces: list[bool] = []  # For each one, whether it opened an escape.

    def replace(match: re.Match[str]) -> str:
        if keyword := match["keyword"]:
            open_braces.append(True)
            return " " + _KEYWORDS[keyword.lower()]
        if match[0] == "{":
            open_braces.append(False)
        elif match[0] == "}" and open_braces and open_braces.pop():
            return " "
        return match[0]

    return re.sub(rf"(?is){PATTERN}|{_QUOTED[dialect]}|/\*.*?(?:\*/|\Z)|{_BRACES}", replace, sql)
