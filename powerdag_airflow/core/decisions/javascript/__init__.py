"""JavaScript on QuickJS.

A script is parsed here and runs in a short-lived process. The engine's own time limit cannot stop a long built-in call,
such as `indexOf` on a huge text, and counts the time of every thread; a process's limit has neither fault.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import quickjs

from powerdag_airflow.core.decisions.javascript import runner
from powerdag_airflow.core.decisions.script import (
    MAX_BYTES,
    MAX_SECONDS,
    TOO_BIG,
    TOO_DEEP,
    TOO_SLOW,
    not_an_answer,
    refusal,
    statuses_of,
)
from powerdag_airflow.core.errors import JobFailed

# The limit is on processor time. This one only ends a process that never gets any.
_WALL_SECONDS = 60
_LIMITS = {"InternalError: out of memory": TOO_BIG, "RangeError: Maximum call stack size exceeded": TOO_DEEP}


class JavascriptScript:
    warnings = ()

    def __init__(self, source: str) -> None:
        self.source = source
        engine = runner.new_engine(MAX_BYTES)
        if unreadable := re.search("[\0\ud800-\udfff]", source):
            raise refusal(source, unreadable.start(), "this character must be written as an escape")
        if not (error := runner.syntax_error(engine, source)):
            return
        if wrapped := "return not in a function" in error:
            error = runner.syntax_error(engine, runner.as_function(source))
        if error:
            reason = error.splitlines()[0]
            raise refusal(source, _offset(source, error, added_lines=1 + wrapped), _LIMITS.get(reason, reason))

    def decide(self, context: Mapping[str, str], upstream: Mapping[str, object], timezone: str | None) -> bool:
        # Reading `upstream` fetches every predecessor's result.
        results = upstream if "upstream" in self.source else {}
        named = {"upstream": results, "status": statuses_of(upstream)}
        inputs = {
            "context": dict(context),
            "named": {key: [dict(each), _shared_names(each)] for key, each in named.items()},
        }
        outcome = _run(self.source, inputs, timezone)
        if "error" in outcome:
            raise JobFailed(_LIMITS.get(outcome["error"], f"the decision's script failed: {outcome['error']}"))
        if "answer" not in outcome:
            raise not_an_answer(outcome["kind"])
        return bool(outcome["answer"])


def _offset(source: str, error: str, added_lines: int) -> int:
    """Where the engine's message points."""
    found = re.search(r"<input>:(\d+):(\d+)", error)
    line, column = (int(found[1]) - 1 - added_lines, int(found[2]) - 1) if found else (0, 0)
    lines = source.split("\n")
    if not 0 <= line < len(lines):
        return len(source)
    return sum(len(text) + 1 for text in lines[:line]) + len(lines[line].encode()[:column].decode(errors="ignore"))


def _shared_names(upstream: Mapping[str, object]) -> dict[str, str]:
    """The failure for reading each name that several predecessors share."""
    failures = {}
    for name in getattr(upstream, "ambiguous", ()):
        try:
            upstream.get(name)
        except JobFailed as error:
            failures[name] = str(error)
    return failures


def _run(source: str, inputs: dict[str, Any], timezone: str | None) -> dict[str, Any]:
    library = Path(quickjs.__file__).parents[1]
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", runner.__file__, str(library), str(MAX_SECONDS), str(MAX_BYTES)],
            input=f"{json.dumps(inputs, default=str, allow_nan=False)}\n{source}".encode(),
            capture_output=True,
            env={**os.environ, "TZ": timezone} if timezone else None,
            timeout=_WALL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise JobFailed(TOO_SLOW) from None
    except (OSError, ValueError) as error:
        raise JobFailed(f"the JavaScript engine did not start: {error}") from None
    if done.returncode == -signal.SIGPROF:
        raise JobFailed(TOO_SLOW)
    if done.returncode:
        detail = done.stderr.decode(errors="replace").strip()[-500:]
        raise JobFailed(f"the JavaScript engine stopped with code {done.returncode}: {detail}")
    outcome: dict[str, Any] = json.loads(done.stdout)
    return outcome


compile_script = JavascriptScript
