from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from airflow.sdk import SkipMixin

from powerdag_airflow.core import decisions
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.operators.node import NodeOperator

if TYPE_CHECKING:
    from powerdag_airflow.operators.task_attempt import TaskAttempt


class DecisionBranchOperator(NodeOperator, SkipMixin):
    """Runs a script on the context, and disables the edges of the side that it does not choose.

    Unlike Airflow's branch operators, it skips a task only when every edge into it is disabled. See docs/operators.md.

    :param script: gives a Boolean, or a number that is true above zero. It is not a template.
    :param if_true: the task_id, or several, that the true side leads to.
    :param if_false: the same for the false side.
    :param language: groovy, javascript or jmespath.
    :param timezone: the IANA zone of the script's dates; by default the worker's.
    """

    kind = NodeType.DECISION
    inherits_from_skipmixin = True
    ui_color = "#fff3c4"

    def __init__(
        self,
        *,
        script: str,
        if_true: str | Collection[str] = (),
        if_false: str | Collection[str] = (),
        language: str = "groovy",
        timezone: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.script, self.language, self.timezone = script, language, timezone
        self.if_true, self.if_false = ({side} if isinstance(side, str) else set(side) for side in (if_true, if_false))

    def described(self) -> dict[str, Any]:
        return {"decision": self.script}

    def refused(self, result: object) -> list[str]:
        return sorted(self.if_false - self.if_true if result == "true" else self.if_true - self.if_false)

    def run_node(self, attempt: TaskAttempt) -> str:
        if strangers := (self.if_true | self.if_false) - self.downstream_task_ids:
            raise ValueError(f"{', '.join(sorted(strangers))} is not directly downstream of {self.task_id}")
        answer = decisions.decide(self.script, self.language, attempt.context(), attempt.upstream(), self.timezone)
        return "true" if answer else "false"

    def passed(self, attempt: TaskAttempt, result: Any) -> None:
        from powerdag_airflow.runs.messages import Cancelled, ReadCancelled

        self.log.info("The answer is %s", result)
        task_ids = [] if attempt.is_trial else attempt.run.ask(ReadCancelled(), Cancelled).task_ids
        if cancelled := [self.dag.task_dict[task_id] for task_id in task_ids if task_id in self.dag.task_dict]:
            if self.do_xcom_push:
                attempt.instance.xcom_push("return_value", result)  # Skipping ends the task before it can return.
            self.skip(attempt.instance, cancelled)
