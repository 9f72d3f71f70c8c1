"""What a job is about to run, for its log: with the context's values in it, and passwords hidden."""

from contextlib import suppress

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.processors.interpolation import PLACEHOLDER, Context, key_of, value_of

LONGEST = 8000


def values_in(typed: str, context: Context) -> dict[str, str]:
    """A context to fill `typed` from. A value under a secret's name is hidden, before any quoting can disguise it."""
    return {key: masking.mask_entry(key, text, masking.secrets_in(text)) for key, text in _used(typed, context).items()}


def shown(filled: str, typed: str, context: Context) -> str:
    """`filled` was made from the parameters `typed`."""
    secrets = masking.secrets_in(typed) | masking.secrets_in(filled)
    secrets = secrets.union(*(masking.secrets_in_entry(*entry) for entry in _used(typed, context).items()))
    masked = masking.mask(filled, secrets).strip().encode(errors="replace").decode()
    return masked if len(masked) <= LONGEST else f"{masked[:LONGEST]} [{len(masked) - LONGEST:,} more characters]"


def log(ctx: JobContext, heading: str, text: str) -> None:
    """Line by line, since in a shared log only a line's prefix tells whose it is."""
    first, *rest = text.splitlines() or [""]
    for line in [heading, *(f"    {each}" for each in (first, *rest))] if rest else [f"{heading} {first}"]:
        ctx.log.info("%s", line)


def _used(typed: str, context: Context) -> dict[str, str]:
    used = {}
    for placeholder in PLACEHOLDER.findall(typed):
        with suppress(JobFailed):  # It stands where it is not filled, as in a comment.
            used[key_of(placeholder)] = value_of(placeholder, context)
    return used
