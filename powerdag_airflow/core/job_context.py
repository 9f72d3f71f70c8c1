"""The one argument that every job receives."""

import logging
import threading
from collections.abc import Callable, Collection, Mapping, MutableMapping
from time import time
from typing import TYPE_CHECKING, Any, NamedTuple

from powerdag_airflow.core import limits
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.fire_time import FireTime
from powerdag_airflow.core.values import to_text

if TYPE_CHECKING:
    from pendulum import DateTime

_cancelling = threading.Lock()


class JobKey(NamedTuple):
    """Names an attempt of a job on Java workers, so that the gateway can stand in for a record that was lost."""

    text: str
    inherited: bool
    """From a task that died, and may have started the job."""


class NodeLog(logging.LoggerAdapter):  # type: ignore[type-arg]  # Python 3.10's is not generic.
    """Where nodes share a log, each line starts with its node's path. The run view picks a node's lines by that."""

    def __init__(self, path: tuple[int, ...], ctx: "JobContext | None" = None) -> None:
        super().__init__(logging.getLogger("powerdag.job"), {})
        self._ctx = ctx
        self._prefix = f"[node {'.'.join(map(str, path))}] " if path else ""

    def isEnabledFor(self, level: int) -> bool:
        return not (self._ctx and self._ctx.abandoned) and super().isEnabledFor(level)

    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, MutableMapping[str, Any]]:
        return f"{self._prefix}{msg}", kwargs


class JobContext:
    """What one attempt of a job may read, and how it adds to its run."""

    __slots__ = (
        "_on_cancel",
        "_on_progress",
        "_path",
        "_upstream",
        "abandoned",
        "appended",
        "cancelled",
        "declared",
        "fired",
        "init_params",
        "job_key",
        "job_params",
        "run_key",
        "workflow_context",
    )

    def __init__(
        self,
        job_params: str,
        workflow_context: Mapping[str, str],
        upstream: Mapping[str, Any] | Callable[[], Mapping[str, Any]],
        on_progress: Callable[[float, str], None] | None = None,
        run_key: str = "",
        path: tuple[int, ...] = (),
        fire_time: FireTime | None = None,
    ) -> None:
        self._path, self.fired = path, fire_time or FireTime(time())
        self.run_key = run_key
        """The same for every node of one run, and different for each run."""
        self.job_params = job_params
        self.job_key: JobKey | None = None
        self.init_params: str | None = None
        """As they were given. Only a standalone job has them; any other reads the context."""
        self.declared: Collection[str] = ()
        """The names of the workflow's parameters, whose defaults a standalone job must not take for init params."""
        self.workflow_context = workflow_context
        self._upstream = upstream
        self.appended: dict[str, str] = {}
        self.cancelled = False
        self.abandoned = False
        """The run has gone on without this attempt. A job that never returns must not fill the log for ever."""
        self._on_progress = on_progress
        self._on_cancel: tuple[Callable[[], object], ...] = ()

    @property
    def log(self) -> NodeLog:
        """Goes to the task's log in Airflow, and to standard error in process."""
        return NodeLog(self._path, self)

    @property
    def fire_time(self) -> "DateTime":
        """The moment that the run is for, in the workflow's zone. A retry keeps it, and a child inherits it."""
        return self.fired.moment()

    @property
    def upstream(self) -> Mapping[str, Any]:
        """The results of the direct predecessors that ran, by task_id and by name."""
        if callable(self._upstream):  # Most jobs never ask, so the engine makes it only now.
            self._upstream = self._upstream()
        return self._upstream

    def append(self, key: str, value: object) -> None:
        """Add to the run's context when this job ends: text as it is, anything else as compact JSON."""
        if self.cancelled:  # Its attempt is over, and the run has gone on without it.
            return
        text = to_text(value, f'context key "{key}"')
        if len(text) > limits.CONTEXT_VALUE_CHARS:
            raise JobFailed(
                f'context key "{key}" holds {len(text):,} characters, over the limit of '
                f"{limits.CONTEXT_VALUE_CHARS:,}; store the data elsewhere and append its address"
            )
        self.appended[to_text(key, "a context key")] = text

    def progress(self, fraction: float, message: str = "") -> None:
        """Say how far the job has come, from 0 to 1."""
        if self._on_progress:
            self._on_progress(min(1.0, max(0.0, fraction)), message[:500])

    def on_cancel(self, callback: Callable[[], object]) -> None:
        """Have `callback` called, from another thread, if this attempt is stopped or runs out of time."""
        with _cancelling:
            if not self.cancelled:
                self._on_cancel += (callback,)
                return
        callback()

    def cancel(self) -> None:
        """Called by the engines, not by jobs."""
        with _cancelling:
            self.cancelled = True
            callbacks, self._on_cancel = self._on_cancel, ()
        for callback in callbacks:
            try:
                callback()
            except Exception:
                self.log.exception("A job could not be stopped")
