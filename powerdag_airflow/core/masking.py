"""Finds passwords and tokens in job parameters and contexts, and hides them in text that people will read."""

import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from powerdag_airflow.core.values import as_json, map_text

HIDDEN = "***"

# A shorter secret, such as "sa", is hidden only where it stands as one: elsewhere it is part of other words.
_SHORTEST = 5

_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])pass|pwd|secret|token|credentials?|密码"
    r"|(?:api|access|private|secret)[_-]?key)"
)
_QUOTED = r"""(?:"((?:[^"\\]|\\.){0,8192})"|'([^']{0,8192})'|\\"([^"]{0,8192})\\")"""
_VALUE = rf"""(?:{_QUOTED}|((?:(?!,\w{{1,64}}=)[^\s"'&;\\]){{1,8192}}))"""
_IS = r"""(?:\\{0,3}["']\s{0,64}:\s{0,64}|["']?[ \t]{0,16}(?::|=>?)[ \t]{0,16})"""
_PATTERNS = (
    rf"{_NAME}{_IS}{_VALUE}",
    rf"--[\w-]{{0,32}}{_NAME} (?!-){_VALUE}",
    rf"(?:password|identified by) {_QUOTED}",
    rf"{_NAME}>([^<>]{{1,8192}})</",
    rf"""authorization{_IS}\\{{0,3}}["']?(?:[a-z]{{1,16}} )?([^\s"'\\]+)""",
    rf"""cookie{_IS}\\{{0,3}}["']?([^\n"'\\]+)""",
    r"""://[^\s/:"']{0,256}:([^\s/"']{1,512})@""",
    r"""jdbc:oracle:\w{1,8}:[^\s/@"']{1,256}/([^\s@"']{1,512})@""",
    r"""curl [^\n]{0,512}?(?<= )(?-i:-u|--user) ?\\?["']?[^\s:]{1,256}:([^\s"'\\]+)""",
    rf"(?:mysql|mariadb)[^\n|;]{{0,512}}? (?-i:-p){_VALUE}",
    rf"(?:sshpass (?-i:-p) ?|redis-cli[^\n|;]{{0,512}}? -a ){_VALUE}",
)
_HINT = re.compile(r"pass|pwd|secret|token|credential|密码|key|identified|authoriz|cookie|@|curl|mysql|mariadb|redis")
# Placeholders, code, and the paths that an HTTP job appends from.
_NOT_SECRET = re.compile(
    r"(?:\$\{.*|\$\(.*|\$CTX_\w+|\{\{.*|[`{\[]\W*|[\w.]+[(\[]\)?|(?:body|headers)(?:\..*)?"
    r"|true|false|null|None|Bearer|Basic|\*+|\s*)\Z"
)
_SECRET_KEY = re.compile(rf"(?:{_NAME}|authorization|cookie)\Z", re.IGNORECASE)
_ESCAPED_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')

_remembering = threading.Lock()
_remembered: frozenset[str] = frozenset()


def secrets_in(text: str, depth: int = 4) -> set[str]:
    """The passwords and tokens in JSON fields, URLs, headers, command lines and key=value pairs."""
    if not _HINT.search(text.lower()):
        return set()
    found = {text[start:end] for start, end in _spans(text)}
    found |= {_unescaped(secret) for secret in found} | {unquote(secret) for secret in found}
    if depth and "\\" in text:  # JSON inside JSON, such as the body of an HTTP job.
        for literal in _ESCAPED_STRING.findall(text):
            if "\\" in literal and (inner := _unescaped(literal[1:-1])) != literal[1:-1]:
                found |= secrets_in(inner, depth - 1)
    return found


def secrets_in_entry(key: str, text: str) -> set[str]:
    """Those of one entry of a context: all of its text, if its key names a secret."""
    return secrets_in(text) | {text} if _is_secret_entry(key, text) else secrets_in(text)


def mask_entry(key: str, text: str, secrets: Iterable[str] = ()) -> str:
    return HIDDEN if _is_secret_entry(key, text) else mask(text, secrets)


def mask_entries(entries: Mapping[str, str], secrets: set[str]) -> dict[str, str]:
    secrets = secrets.union(*(secrets_in_entry(key, text) for key, text in entries.items()))
    return {key: mask_entry(key, text, secrets) for key, text in entries.items()}


def _is_secret_entry(key: str, text: str) -> bool:
    return bool(_SECRET_KEY.search(key[-32:])) and text not in ("", "true", "false", HIDDEN)


def remembered() -> frozenset[str]:
    return _remembered


def remember(secrets: Iterable[str]) -> None:
    """Have `mask` hide these too, for as long as this process lives."""
    global _remembered
    with _remembering:
        _remembered = _remembered.union(secrets)


def mask_result(result: Any, secrets: set[str]) -> Any:
    """A job's result as people may read it. It is the same object if there was nothing to hide."""
    if not (secrets or _remembered):  # A large result need not be walked.
        return result
    plain = as_json(result)
    masked = map_text(plain, lambda text: mask(text, secrets))
    return result if masked == plain else masked


def mask(text: str, secrets: Iterable[str] = (), *, connections: bool = True) -> str:
    """Hide `secrets`, and those of every connection looked up so far, also in their escaped forms."""
    known = _remembered.union(secrets) if connections else frozenset(secrets)
    if not known:
        return text
    long, short = _forms(known)
    spans = []
    for form in long:
        start = text.find(form)
        while start >= 0:
            spans.append((start, start + len(form)))
            start = text.find(form, start + len(form))
    if any(form in text for form in short):
        spans += [(start, end) for start, end in _spans(text) if text[start:end] in short]
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _PATTERNS:
        for match in re.finditer(pattern, text, re.IGNORECASE):
            start, end = match.span(match.lastindex or 0)
            if text[start - 1] not in "\"'":
                end = start + len(text[start:end].rstrip(",}]"))
            if not _NOT_SECRET.match(text[start:end]):
                yield start, end


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"', strict=False))
    return text


@lru_cache(maxsize=256)
def _forms(secrets: frozenset[str]) -> tuple[set[str], set[str]]:
    long: set[str] = set()
    short: set[str] = set()
    for secret in filter(None, secrets):
        escaped = json.dumps(secret, ensure_ascii=False)[1:-1]
        encoded = secret.encode(errors="replace")
        (long if len(secret) >= _SHORTEST else short).update(
            (secret, escaped, json.dumps(secret)[1:-1], json.dumps(escaped, ensure_ascii=False)[1:-1]),
            (repr(secret)[1:-1], quote(encoded, safe=""), quote_plus(encoded)),
        )
    return long, short
