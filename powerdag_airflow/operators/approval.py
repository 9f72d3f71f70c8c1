"""What a rejection does. ApprovalOperator would skip its downstream tasks, but inside a node it has none."""

from typing import Any

from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from powerdag_airflow.core.processors import operators
from powerdag_airflow.operators.decision import DecisionBranchOperator
from powerdag_airflow.operators.node import NodeOperator


def end_if_rejected(host: NodeOperator, answer: dict[str, Any]) -> None:
    """Returns only if the node's successors may run."""
    if answer["chosen_options"] == ["Approve"]:
        return
    host.outlets = []  # Or whatever starts on them would run as if approved.
    successors = [] if host.lister else host.downstream_list  # A cancelled item would not hold its node back.
    scripts = [each.script if isinstance(each, DecisionBranchOperator) else "" for each in successors]
    if operators.all_read_the_answer(scripts):
        return
    user = answer.get("responded_by_user")
    reason = f"rejected by {user['name']}" if user else "rejected by default, since nobody answered"
    # A cancelled node holds back neither a join that has another live edge, nor the parent of its workflow.
    if successors and all(len(each.upstream_task_ids) == 1 for each in successors):
        raise AirflowSkipException(reason)
    raise AirflowFailException(reason)
