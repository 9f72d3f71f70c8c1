"""FileCleanupProcessor: deletes old files by name, in a folder and below."""

import math
import os
import re
import time
from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model.fields import about
from powerdag_airflow.core.processors import parameters
from powerdag_airflow.core.processors.options import Options

_EXAMPLE = r'[{"dirPath": "/var/log/app", "filePattern": ".*\\.log", "retentionTime": 24}]'


class Rule(parameters.Parameters):
    dir_path: Annotated[str, about("Folder", "An absolute path.")]
    file_pattern: Annotated[str, about("File names", "A regular expression for the whole name.")]
    # Read as text first: pydantic would take false for 0 hours, and every file would be deleted.
    retention_time: Annotated[int, Field(ge=0), BeforeValidator(str), about("Hours to keep", "Ages are rounded up.")]


def check(params: str, options: Options) -> list[str]:
    rules = [rule for rule, _ in _read(params, options.interpolate)]
    warnings = [warning for rule in rules for warning in rule.unused()]
    if any(rule.retention_time == 1 for rule in rules):
        warnings.append('"retentionTime": 1 deletes even new files, since ages are rounded up; write 2 to keep an hour')
    return warnings


def run(ctx: JobContext, params: str, options: Options) -> str:
    started, deleted = time.monotonic(), 0
    for rule, pattern in _read(params, options.interpolate):
        for path in _files(rule.dir_path, pattern, ctx):
            try:
                # PowerJob rounds the age up: a file of 23.5 hours counts as 24 hours old.
                if math.ceil((time.time() - os.lstat(path).st_mtime) / 3600) >= rule.retention_time:
                    os.unlink(path)
                    deleted += 1
                    ctx.log.info("Deleted %s", path)
            except OSError as error:
                ctx.log.warning("Could not delete %s: %s", path, error.strerror)
    return f"cost:{(time.monotonic() - started) * 1000:.1f} ms,clean:{deleted}"


def _files(top: str, pattern: re.Pattern[str], ctx: JobContext) -> Iterator[str]:
    for folder, _, names in os.walk(top, onerror=lambda error: ctx.log.warning("Skipped a folder: %s", error)):
        for name in names:
            if ctx.cancelled:
                raise JobFailed("the clean-up was stopped")
            if pattern.fullmatch(name):
                yield os.path.join(folder, name)


def _read(params: str, interpolate: bool) -> list[tuple[Rule, re.Pattern[str]]]:
    if interpolate:
        raise BadInput('"interpolate" is not for file clean-up: a context value must not choose what is deleted')
    found = parameters.read(params, _EXAMPLE)
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise BadInput(f"the parameters should be a list of objects, such as {_EXAMPLE}")
    rules = [Rule.of(item) for item in found]
    for rule in rules:
        if not os.path.isabs(rule.dir_path) or "\0" in rule.dir_path:
            raise BadInput(f'"dirPath" should be an absolute path, not {rule.dir_path!r}')
    return [(rule, _compile(rule.file_pattern)) for rule in rules]


def _compile(pattern: str) -> re.Pattern[str]:
    # Java reads [a-z&&[^x]] otherwise than Python does, and a misreading would delete files.
    for members in re.findall(r"\\.|\[((?:[^\]\\]|\\.)*)", pattern):
        if re.search(r"\[|&&", re.sub(r"\\.", "", members)):
            raise BadInput(f'"filePattern" {pattern!r} has a set inside a set, which is not supported')
    try:
        return re.compile(pattern, re.ASCII)
    except (re.error, RecursionError, OverflowError) as error:
        hint = "; for a wildcard write .* and not *" if pattern.startswith("*") else ""
        raise BadInput(f'"filePattern" {pattern!r} is not a regular expression for Python: {error}{hint}') from None
