"""A for-each node's three tasks: one lists the items, a mapped one runs each, and the node's own gathers them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow.sdk import conf
from airflow.sdk.exceptions import AirflowFailException

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.core.rules import Step, items
from powerdag_airflow.internals.admission import NOT_FOR_MYSQL
from powerdag_airflow.operators.job import JobOperator
from powerdag_airflow.operators.node import NodeOperator
from powerdag_airflow.operators.sub_workflow import SubWorkflowOperator
from powerdag_airflow.runs.outline import list_task

if TYPE_CHECKING:
    from airflow.sdk import Context

    from powerdag_airflow.operators.task_attempt import TaskAttempt

LABEL_CHARS = 40


class ListItemsOperator(NodeOperator):
    """Stores the items with the run. What it returns for Airflow to map over is only their labels."""

    custom_operator_name = "For each"
    step: Step

    def execute(self, context: Context) -> Any:
        super().execute(context)
        return self.labels

    def run_node(self, attempt: TaskAttempt) -> None:
        for_each, most = self.step.node.for_each, conf.getint("core", "max_map_length", fallback=1024)
        assert for_each
        texts = items.listed(for_each.items, attempt.context(), attempt.upstream())
        if len(texts) > most:
            raise JobFailed(
                f'"forEach" gives {len(texts):,} items, and Airflow maps a task over at most {most:,}; '
                'raise [core] max_map_length, or set "execution": "fused" on the workflow'
            )
        attempt.store_items(for_each.key, texts)
        shown = (masking.mask_entry(for_each.key, text, attempt.run.secrets)[:LABEL_CHARS] for text in texts)
        self.labels = ["".join(filter(str.isprintable, NOT_FOR_MYSQL.sub("", label))) for label in shown]
        self.log.info("%d items: %.2000s", len(texts), ", ".join(self.labels))


class GatherItemsOperator(NodeOperator):
    custom_operator_name = "Gather"

    def run_node(self, attempt: TaskAttempt) -> list[Any]:
        if attempt.admission.reason:
            raise AirflowFailException(attempt.admission.reason)
        stored = attempt.admission.result or []
        attempt.run.fetch(stored)
        return [attempt.run.result(each) for each in stored]


class JobItemOperator(JobOperator):
    def __init__(self, *, item: str, **kwargs: Any) -> None:
        lister = _lister(kwargs)
        super().__init__(job=lister.step, **kwargs)
        _make_item(self, lister, item)


class ChildItemOperator(SubWorkflowOperator):
    def __init__(self, *, item: str, **kwargs: Any) -> None:
        lister = _lister(kwargs)
        super().__init__(**self.arguments_for(lister.step), **kwargs)
        self.take_step(lister.step)
        self.own_outlets = ()
        _make_item(self, lister, item)


def _lister(settings: dict[str, Any]) -> ListItemsOperator:
    """Airflow stores a mapped task's arguments in its database, so the job and its passwords cannot be among them."""
    node_id = int(settings["task_id"].split("_")[1])
    lister: ListItemsOperator = settings["dag"].task_dict[list_task(node_id)]
    return lister


def _make_item(operator: NodeOperator, lister: ListItemsOperator, label: str) -> None:
    operator.workflow, operator.lister, operator.item = lister.workflow, lister, label
