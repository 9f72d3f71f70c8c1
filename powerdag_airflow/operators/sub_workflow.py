from __future__ import annotations

import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from airflow.sdk import BaseOperatorLink, conf

from powerdag_airflow.core import masking
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed, NotFound
from powerdag_airflow.core.model import NodeType, compact
from powerdag_airflow.core.processors import interpolation
from powerdag_airflow.operators.node import NodeOperator

if TYPE_CHECKING:
    from powerdag_airflow.core.model.assets import AssetName
    from powerdag_airflow.core.rules import Plan, Step
    from powerdag_airflow.operators.task_attempt import TaskAttempt


class ChildRunLink(BaseOperatorLink):
    name = "Child run"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        if not operator.child_run_id:
            return ""
        prefix = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
        return f"{prefix}/dags/{quote(operator.child_dag_id)}/runs/{quote(operator.child_run_id, safe='')}"


class SubWorkflowOperator(NodeOperator):
    """Runs another DAG on this run's context, and takes over what it appends. See docs/operators.md.

    It holds no worker slot while it waits, and a further try resumes the child at its failed nodes.

    :param child_dag_id: the DAG to run.
    :param isolate_context: keep the child's appends out of this run.
    :param time_limit: seconds to wait for the child.
    :param skip_when_failed: shown in reports. In a hand-written DAG, give the next task a trigger rule to match.
    """

    kind = NodeType.NESTED_WORKFLOW
    ui_color = "#e6dcfa"
    operator_extra_links = (ChildRunLink(),)

    child_plan: Plan | None = None
    """Set by the translator. With it, the child can run inside this task: when fused, or with no scheduler."""
    fused = False
    own_outlets: tuple[AssetName, ...] = ()
    """When fused, `outlets` also has those of the nodes inside."""
    child_params: dict[str, Any] | None = None
    child_run_id = ""

    def __init__(
        self,
        *,
        child_dag_id: str,
        isolate_context: bool = False,
        time_limit: float | None = None,
        skip_when_failed: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.child_dag_id, self.isolate_context, self.time_limit = child_dag_id, isolate_context, time_limit
        self.skip_when_failed = skip_when_failed

    @staticmethod
    def arguments_for(step: Step) -> dict[str, Any]:
        assert step.child
        limit = step.node.time_limit / 1000 if step.node.time_limit > 0 else None
        return {"child_dag_id": step.child.dag_id, "isolate_context": step.node.isolate_context, "time_limit": limit}

    def take_step(self, step: Step) -> None:
        """What only a workflow file can give it."""
        self.child_plan, self.fused, self.own_outlets = step.child, step.fused, step.outlets
        self.child_params, self.skip_when_failed = step.node.params, step.node.skip_when_failed

    def secrets(self) -> set[str]:
        own = masking.secrets_in(compact(self.child_params)) if self.child_params else set()
        return own | self.child_plan.secrets() if self.child_plan and self._inline() else own

    def first_notes(self) -> dict[str, Any]:
        """For the keys of the Java jobs inside. A try that follows one which died gets the same."""
        plans = self.child_plan.family() if self.child_plan and self._inline() else ()
        has_java_job = any(step.job and step.job.run_on == "workers" for plan in plans for step in plan.steps.values())
        return {"key": uuid.uuid4().hex} if has_java_job else {}

    def _inline(self) -> bool:
        from powerdag_airflow.internals import worker

        return self.fused or not worker.has_scheduler()

    def run_node(self, attempt: TaskAttempt) -> Any:
        from powerdag_airflow.operators import child_run, inline_child

        given = interpolation.child_params(self.child_params, attempt.context()) if self.child_params else {}
        if given:
            attempt.run.note_appends(given)
            self.show_again({"parameters": masking.mask_entries(given, attempt.run.secrets)})
        if not self._inline():
            return child_run.start(self, attempt, given)
        plan = self.child_plan or self._find_plan()
        limit = calling.shortest((self.time_limit or 0) * 1000, plan.workflow.time_limit)
        return inline_child.run(attempt, plan, limit, "", given, flows_back=not self.isolate_context)

    def passed(self, attempt: TaskAttempt, result: Any) -> None:
        """Airflow is about to record an event for each outlet, so those of the nodes that did not succeed must go."""
        if self.fused and self.child_plan and self.outlets:
            from powerdag_airflow.operators import assets
            from powerdag_airflow.runs import inner
            from powerdag_airflow.runs.messages import InnerRows, ReadInner

            report = inner.report_of(attempt.run.ask(ReadInner(), InnerRows).rows, self.child_plan)
            inside = assets.updated_in(self.child_plan, report) if report else ()
            self.outlets = assets.as_assets([*self.own_outlets, *inside])

    def after_child(self, attempt: TaskAttempt, event: dict[str, Any], deadline: float | None) -> Any:
        from powerdag_airflow.operators import child_run

        return child_run.after_waiting(self, attempt, deadline, event["patience"])

    def _find_plan(self) -> Plan:
        """For a hand-written DAG under a test command, which has no scheduler to run the child's own DAG."""
        from powerdag_airflow.core.catalog import Catalog

        try:
            return Catalog(Path(self.dag.fileloc).parent).find(self.child_dag_id)
        except NotFound as error:
            raise JobFailed(f"with no scheduler, only a child from a workflow file can run; {error}") from None


class FusedOperator(SubWorkflowOperator):
    """The one task of a fused workflow."""

    custom_operator_name = "Fused workflow"
    operator_extra_links = ()  # type: ignore[assignment]
    fused = True

    def run_node(self, attempt: TaskAttempt) -> Any:
        from powerdag_airflow.operators import inline_child

        assert self.child_plan
        return inline_child.run(attempt, self.child_plan, None, attempt.run_key, {}, flows_back=False)
