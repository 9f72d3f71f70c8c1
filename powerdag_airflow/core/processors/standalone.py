"""What the processor of a job sees when the job is started on its own, and not as part of a workflow."""

import json
from contextlib import suppress

from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import compact


def instance_params(ctx: JobContext) -> str | None:
    """The run's init params. None if there were none, as in a scheduled run."""
    context = {key: ctx.workflow_context[key] for key in ctx.workflow_context if key not in ctx.declared}
    if context.keys() == {"initParams"} or not (context or ctx.init_params):
        return context.get("initParams") or None
    # As a child, or under `airflow tasks test`, it has only a context to tell them by.
    return ctx.init_params or compact({key: _unpacked(text) for key, text in context.items()})


def _unpacked(text: str) -> object:
    """A context holds only text. Java's JSON readers take "5" for a number, but no text for an object or a list."""
    with suppress(ValueError, RecursionError):
        if text.startswith(("{", "[")):
            return json.loads(text)
    return text
