"""What the operators of all nodes share."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, AirflowTaskTimeout, TaskDeferred

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed, PowerDagError
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.report import Status

if TYPE_CHECKING:
    from airflow.sdk import Context

    from powerdag_airflow.core.rules import Plan
    from powerdag_airflow.operators.turn import Turn


class NodeOperator(BaseOperator):
    """Lets a node run only if PowerJob would, and records how it ended. Subclasses say what running it means."""

    kind: ClassVar[NodeType] = NodeType.JOB
    skip_when_failed = False
    node_name = ""
    workflow_plan: Plan | None = None
    """Set by the translator. In a hand-written DAG it is None, and the author's trigger rules govern."""

    shallow_copy_attrs = ("workflow_plan", "step", "child_plan")

    def run_node(self, turn: Turn) -> Any:
        """Return the node's result, raise its failure, or defer to `resume_node`."""
        raise NotImplementedError

    def passed(self, turn: Turn, result: Any) -> Any:
        """Called once a success is on record. Returns what the task returns."""
        return result

    def secrets(self) -> set[str]:
        return set()

    def execute(self, context: Context) -> Any:
        from powerdag_airflow.operators.turn import Turn

        turn = Turn(self, context)
        if replayed := turn.replay():
            if replayed.node.status is Status.SUCCEED:
                return self.passed(turn, replayed.node.result)
            raise AirflowFailException(f"It failed before, which the workflow tolerates: {replayed.node.result}")
        turn.begin()
        return self._settle(turn, lambda: self.run_node(turn))

    def resume_node(self, context: Context, step: str, **arguments: Any) -> Any:
        """Where every deferral comes back. `step` names the method that goes on."""
        from powerdag_airflow.operators.turn import Turn

        turn = Turn(self, context, resuming=True)
        return self._settle(turn, lambda: getattr(self, step)(turn, **arguments))

    def _settle(self, turn: Turn, work: Callable[[], Any]) -> Any:
        try:
            result = turn.succeed(work())
        except (TaskDeferred, AirflowSkipException):
            raise
        except (Exception, SystemExit, AirflowTaskTimeout) as error:
            hopeless = isinstance(error, AirflowFailException)
            text = turn.fail(error, hopeless=hopeless)
            if isinstance(error, PowerDagError | SystemExit):
                raise JobFailed(text) from None
            # Airflow 3.3 hides no secret in the exceptions that it logs.
            trace = traceback.format_exc()
            if (masked := masking.mask(trace, turn.secrets)) != trace:
                self.log.error("%s", masked)
                raise (AirflowFailException if hopeless else JobFailed)(text) from None
            raise
        return self.passed(turn, result)


class JunctionOperator(NodeOperator):
    """A disabled node, or the end of a workflow, where no trigger rule alone can tell how the task should end."""

    custom_operator_name = "Junction"

    def run_node(self, turn: Turn) -> None:
        return None
