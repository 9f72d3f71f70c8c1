"""What shell and Python script jobs share: their text, their process, and how the context gets in and out."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from powerdag_airflow.core import limits, masking
from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors import interpolation, showing
from powerdag_airflow.core.processors.scripts.environment import inherited

SCRIPT_BYTES = 16 * limits.MIB

_ADDRESS = re.compile(r"\s*(?:https?|ftp)://\S+\s*")
# One append: a key and a value between NULs, as powerdag_append writes them, or else one line.
_RECORD = re.compile(r"\0([^\0]*)\0([^\0]*)\0|([^\n\0]+)")


def is_address(params: str) -> bool:
    return _ADDRESS.fullmatch(params) is not None


def check(params: str, interpolate: bool) -> None:
    if not params.strip():
        raise BadInput('the script is empty; put it in the job\'s "jobParams" or the node\'s "nodeParams"')
    if interpolate and is_address(params):
        raise BadInput('"interpolate" is not for a downloaded script; have it read the context itself')


def text_of(params: str) -> str:
    """The script itself, as saved on any system."""
    text = _download(params.strip()) if is_address(params) else params
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def log_script(ctx: JobContext, params: str, interpolate: bool) -> None:
    """For one that is downloaded, only its address."""
    context = ctx.workflow_context if interpolate else {}
    values = showing.values_in(params, context)
    filled = interpolation.PLACEHOLDER.sub(lambda found: values.get(interpolation.key_of(found[0]), found[0]), params)
    showing.log(ctx, "Running the script:", showing.shown(filled, params, context))


def write(path: Path, text: str) -> Path:
    path.write_text(text, "utf-8", errors="surrogateescape")
    return path


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder for one attempt, which only this user can read."""
    with tempfile.TemporaryDirectory(prefix="powerdag-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def run(
    ctx: JobContext, command: list[str], folder: Path, variables: dict[str, str], script: str, timezone: str
) -> str:
    """Run a script to its end, take over its appends, and give PowerJob's result."""
    from powerdag_airflow.core.processors.scripts import process

    appends = write(folder / "appends", "")
    environment = inherited() | variables
    if timezone:
        environment["TZ"] = timezone
    environment["POWERDAG_APPEND"] = str(appends)
    environment["POWERDAG_CONTEXT"] = str(write(folder / "context.json", json.dumps(dict(ctx.workflow_context))))
    status, out, err = process.run(ctx, command, folder, environment, masking.secrets_in(script))
    result = f"[INPUT]: {out};[ERROR]: {err}"
    ending = f"status {status}" if status >= 0 else f"signal {-status}"
    (ctx.log.warning if status else ctx.log.info)("The script ended with %s", ending)
    try:
        _take_appends(appends, ctx)
    except JobFailed as error:
        raise JobFailed(f"{error}. {result}") from None
    if status != 0:
        raise JobFailed(result)
    return result


def _take_appends(path: Path, ctx: JobContext) -> None:
    if not path.exists():
        return
    if path.stat().st_size > 4 * limits.CONTEXT_CHARS:
        raise JobFailed(f"the script appended more than the context's limit of {limits.CONTEXT_CHARS:,} characters")
    for record in _RECORD.finditer(path.read_bytes().decode(errors="replace")):
        if record[3] is None:
            ctx.append(record[1], record[2])
        elif line := record[3].removesuffix("\r").lstrip():
            for key, value in _fields_of(line).items():
                ctx.append(key, value)


def _fields_of(line: str) -> dict[str, str]:
    from powerdag_airflow.core.processors import parameters

    key, equals, value = line.partition("=")
    try:
        if line.startswith("{"):
            return {key: parameters.text_of(value) for key, value in parameters.read_object(line, "").items()}
        if key and equals:
            return {key.rstrip(): value}
    except BadInput:
        pass
    raise JobFailed(f"each line of $POWERDAG_APPEND should be key=value or a JSON object, not {line[:60]!r}")


def _download(address: str) -> str:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(address, timeout=300) as response:
            data: bytes = response.read(SCRIPT_BYTES + 1)
            missing = getattr(response, "length", 0)
    except (OSError, ValueError, HTTPException) as error:
        raise JobFailed(f"the script could not be downloaded from {address}: {error}") from None
    if len(data) > SCRIPT_BYTES:
        raise JobFailed(f"the script at {address} is over the limit of {SCRIPT_BYTES // limits.MIB} MiB")
    if missing:
        raise JobFailed(f"the download of {address} broke off, so the script was not run")
    return data.decode(errors="surrogateescape")
