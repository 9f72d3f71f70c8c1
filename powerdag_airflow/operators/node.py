"""What the operators of all nodes share."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    DagRunTriggerException,
    DownstreamTasksSkipped,
)

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed, JobSkipped, PowerDagError
from powerdag_airflow.core.model import NodeType, Workflow
from powerdag_airflow.runs.outline import KIND_FIELD

if TYPE_CHECKING:
    from airflow.sdk import Context

    from powerdag_airflow.operators.task_attempt import TaskAttempt

LONGEST_RETURN_VALUE = 32_000
"""Characters. A longer result stays out of XCom, where MySQL could not read it back."""

DEFERRAL_FAILED = "__fail__"
"""The method that Airflow names when a trigger has crashed or run out of time."""
HOPELESS = (AirflowFailException, AirflowSensorTimeout)
"""Airflow does not retry after these."""


class NodeOperator(BaseOperator):
    """Lets a node run only if PowerJob would, and records how it ended. Subclasses say what running it means."""

    kind: ClassVar[NodeType] = NodeType.JOB
    node_name = ""
    workflow: Workflow | None = None
    """Set by the translator, so None in a hand-written DAG."""
    lister: NodeOperator | None = None
    item = ""
    """These two are of one item of a for-each node: the task that listed it, and its label."""
    interrupt: Callable[[], object] | None = None
    """Ends the work under way. It is called from a signal handler, so it must not wait."""

    shallow_copy_attrs = ("step", "child_plan", "workflow", "lister")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.template_fields_renderers = {**cls.template_fields_renderers, KIND_FIELD: cls.kind.name}

    def run_node(self, attempt: TaskAttempt) -> Any:
        """Return the node's result, raise its failure, or defer to `resume_node`."""
        raise NotImplementedError

    def deferral_failed(self, attempt: TaskAttempt, cause: dict[str, Any] | None) -> Any:
        return super().resume_execution(DEFERRAL_FAILED, cause, attempt.airflow)

    def refused(self, result: object) -> list[str]:
        """The tasks to which this result disables the edge."""
        return []

    def passed(self, attempt: TaskAttempt, result: Any) -> None:
        """Called once a success is on record."""

    def secrets(self) -> set[str]:
        return set()

    def first_notes(self) -> dict[str, Any]:
        """What must be on record before the work begins. It goes along with the request to start."""
        return {}

    def described(self) -> dict[str, Any]:
        """What it runs, for Airflow's Rendered tab."""
        return {}

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        self.template_fields = type(self).template_fields
        super().render_template_fields(context, jinja_env)
        self.show(self.described())

    def show(self, fields: dict[str, Any]) -> None:
        """They become templated fields only after the rendering, so that users' text stays text."""
        for name, value in fields.items():
            setattr(self, name, masking.mask_result(value, self.secrets()))
        self.template_fields = tuple(dict.fromkeys([*self.template_fields, *fields]))

    def show_again(self, fields: dict[str, Any]) -> None:
        """With values that only the attempt knows. Airflow stores them when the task ends."""
        self.show(fields)
        self.overwrite_rtif_after_execution = True

    def execute(self, context: Context) -> Any:
        return self._attempt(context, self.run_node)

    def resume_node(self, context: Context, step: str, **arguments: Any) -> Any:
        """Where every deferral comes back. `step` names the method that goes on."""
        return self._attempt(context, lambda attempt: getattr(self, step)(attempt, **arguments))

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        if next_method == DEFERRAL_FAILED:
            return self._attempt(context, lambda attempt: self.deferral_failed(attempt, next_kwargs))
        return super().resume_execution(next_method, next_kwargs, context)

    def on_kill(self) -> None:
        if self.interrupt:
            self.interrupt()

    def _attempt(self, context: Context, work: Callable[[TaskAttempt], Any]) -> Any:
        from powerdag_airflow.operators.task_attempt import TaskAttempt
        from powerdag_airflow.runs import values

        attempt = TaskAttempt(self, context)
        attempt.end_unless_admitted()
        stored = attempt.admission.result if attempt.admission.verdict == "replay" else self._work(attempt, work)
        # In a hand-written DAG, other tasks may pull a result of any length.
        too_long = self.workflow and isinstance(stored, str) and values.length(stored) > LONGEST_RETURN_VALUE
        result = None if too_long else attempt.run.shown_result(stored)
        self.passed(attempt, result)
        return result

    def _work(self, attempt: TaskAttempt, work: Callable[[TaskAttempt], Any]) -> Any:
        try:
            result = work(attempt)
            return attempt.succeed(result, self.refused(result))
        except AirflowRescheduleException:  # The attempt stays open, as through a deferral or a wait for a person.
            raise
        except (JobSkipped, AirflowSkipException) as reason:
            attempt.skip(reason)
            raise AirflowSkipException(masking.mask(str(reason), attempt.run.secrets)) from None
        except (Exception, SystemExit, AirflowTaskTimeout) as error:
            hopeless = isinstance(error, HOPELESS)
            text = attempt.fail(error, hopeless=hopeless)
            # Airflow would take the last two for a success.
            if isinstance(error, PowerDagError | SystemExit | DagRunTriggerException | DownstreamTasksSkipped):
                raise JobFailed(text) from None
            # Airflow 3.3 hides no secret in the exceptions that it logs.
            trace = traceback.format_exc()
            if (masked := masking.mask(trace, attempt.run.secrets)) != trace:
                self.log.error("%s", masked)
                raise (AirflowFailException if hopeless else JobFailed)(text) from None
            raise


class JunctionOperator(NodeOperator):
    """A disabled node, or the end of a workflow, where no trigger rule alone can tell how the task should end.

    It has nothing to run: asking its run whether it may start settles it.
    """

    custom_operator_name = "Junction"

    def run_node(self, attempt: TaskAttempt) -> None:
        return None
