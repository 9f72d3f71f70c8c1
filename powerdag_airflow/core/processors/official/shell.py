"""ShellProcessor: the parameters are a script for /bin/sh, or its address."""

import os
import re
import shlex
import shutil

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors import interpolation, scripts
from powerdag_airflow.core.processors.options import Options
from powerdag_airflow.core.processors.scripts import environment, shell_values

_APPEND = r"""powerdag_append() { printf '\000%s\000%s\000' "$1" "$2" >>"$POWERDAG_APPEND"; }"""
_WANTS_BASH = re.compile(r"\s*#![^\n]{0,64}\bbash\b")
_QUOTED_OR_COMMENT = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#[^\n]*""", re.DOTALL)
_BASH_ONLY = re.compile(
    r"(?<![^\s;&|(])(?:\[\[\s|\(\(|\w+\+?=\(|<\(|-\w*o pipefail)|<<<|&>|\{\d+\.\.\d+\}"
    r"|(?:^|(?<=[;&|]))[ \t]*(?:source|function|declare|let|shopt) ",
    re.MULTILINE,
)
_PARSES_AGAIN = re.compile(r"\b(eval|ssh|awk|psql|mysql|(?:ba)?sh -c|python3? -c)\b")
# Bash runs the commands in a value such as a[$(date)] wherever it expects a number or a variable's name.
_COMPUTES = re.compile(r"\[\[|\(\(|[\w$]\[|\$\{[!\w]+:|\b(?:let|declare|typeset|local)\b| -v ")
_SUBSCRIPT = re.compile(r"\w\[")


def check(params: str, options: Options) -> list[str]:
    scripts.check(params, options.interpolate)
    if scripts.is_address(params):
        return []
    script = scripts.text_of(params)
    return _bash_warnings(script) + (_value_warnings(script) if options.interpolate else [])


def _bash_warnings(script: str) -> list[str]:
    if _WANTS_BASH.match(script) or not (found := _BASH_ONLY.search(_QUOTED_OR_COMMENT.sub("_", script))):
        return []
    return [
        f"`{found[0].strip()}` needs Bash, but the script runs in /bin/sh, which is Dash in Airflow's image; "
        "make its first line #!/bin/bash"
    ]


def _value_warnings(script: str) -> list[str]:
    used = shell_values.rewrite(script, _is_bash(_shell_for(script))).variables
    return [
        f"{value[0]} is on a line with `{program[1]}`, which may read it as code; pass it as an argument or variable"
        for line in script.splitlines()
        if (program := _PARSES_AGAIN.search(line))
        and (value := interpolation.PLACEHOLDER.search(line, program.end()))
        and value[0] in used
    ]


def run(ctx: JobContext, params: str, options: Options) -> str:
    scripts.check(params, options.interpolate)
    original = script = scripts.text_of(params)
    shell = _shell_for(script)
    exported, variables = environment.from_context(ctx.workflow_context)
    if options.interpolate:
        rewritten = shell_values.rewrite(script, _is_bash(shell))
        computes = _is_bash(shell) and _COMPUTES.search(script) is not None
        for placeholder, name in rewritten.variables.items():
            variables[name] = _value(placeholder, ctx, placeholder in rewritten.numbers, computes)
        script = rewritten.text
    scripts.log_script(ctx, params, options.interpolate)
    with scripts.workspace() as folder:
        lines = [_APPEND, *(f"{name}={shlex.quote(value)}" for name, value in variables.items())]
        prelude = scripts.write(folder / "prelude.sh", "\n".join(lines))
        # On the script's first line, so that errors keep their line numbers.
        path = scripts.write(folder / "script.sh", f". {shlex.quote(str(prelude))}; {script}")
        return scripts.run(ctx, [shell, str(path)], folder, exported, original, options.timezone)


def _shell_for(script: str) -> str:
    """PowerJob always takes /bin/sh, but that is Bash on many of its workers and Dash in Airflow's image."""
    return (_WANTS_BASH.match(script) and shutil.which("bash")) or "/bin/sh"


def _is_bash(shell: str) -> bool:
    return os.path.basename(os.path.realpath(shell)) not in ("dash", "busybox")


def _value(placeholder: str, ctx: JobContext, number: bool, computes: bool) -> str:
    try:
        value = interpolation.value_of(placeholder, ctx.workflow_context)
    except JobFailed as error:
        raise JobFailed(f"{error}. For a variable of the shell, write $name or ${{name:-}}") from None
    if not environment.can_pass(value):
        raise JobFailed(f"{placeholder} holds a character that a shell cannot take, such as NUL")
    if number:
        if not (digits := re.fullmatch(r"\s*([+-]?)([0-9]+)\s*", value)):
            raise JobFailed(f"{placeholder} stands in arithmetic, but is not a whole number")
        return digits[1] + (digits[2].lstrip("0") or "0")  # The shell would read 010 as octal.
    if computes and (subscript := _SUBSCRIPT.search(value)) and re.search(r"[$`]", value[subscript.end() :]):
        raise JobFailed(f"{placeholder} holds text that Bash could run as a command in this script's arithmetic")
    return value
