"""Which other tasks a task has to know of, and whether the next ones will ask after it. Each call to Airflow counts."""

import zlib
from typing import Any

from airflow.sdk import TriggerRule

from powerdag_airflow.operators.gate import decides, is_node
from powerdag_airflow.runs.ledger import Scope
from powerdag_airflow.runs.snapshot import holder

GATHER_EVERY = 32
"""About one task in this many reads all that has ended, so that the join of a wide fan has few records left to read."""


def on_time(task: Any, generation: int, try_number: int) -> bool:
    """Whether PowerJob would have started this very attempt as soon as the node's predecessors had finished."""
    return bool(task.workflow_plan) and not generation and try_number <= 1 and task.pool == "default_pool"


def scope_of(task: Any) -> Scope | None:
    """For a task that is on time: those that may have ended before it was ready. None stands for all."""
    tasks, parents = task.dag.task_dict, task.upstream_task_ids
    beside = tasks[min(parents)].downstream_task_ids if parents else tasks
    siblings = [name for name in beside if parents <= tasks[name].upstream_task_ids]
    if len(siblings) > 2 * GATHER_EVERY and zlib.crc32(task.task_id.encode()) % GATHER_EVERY == 0:
        return None
    later = _below(tasks, siblings)
    # A decision takes no time in PowerJob, so one that fails holds back the jobs beside it.
    deciding = {name for name in later if decides(tasks[name])}
    wanted = (tasks.keys() - later) | (deciding and deciding - _below(tasks, [task.task_id]))
    return Scope(tasks, wanted, parents, task.trigger_rule == TriggerRule.ALL_SUCCESS)


def awaited(task: Any) -> bool:
    """Parents of a join leave the snapshot alone: they would mostly overwrite each other."""
    return any(len(each.upstream_task_ids) == 1 for each in task.downstream_list)


def keeper(task: Any) -> str | None:
    """A node that a clear of this task leaves alone: one above it, or else a root beside it."""
    for some in (task.get_flat_relatives(upstream=True), task.dag.roots):
        if found := [each.task_id for each in some if is_node(each) and each.task_id != task.task_id]:
            return holder(found)
    return None


def _below(tasks: dict[str, Any], tops: list[str]) -> set[str]:
    found = set(tops)
    for name in tops:
        new = tasks[name].downstream_task_ids - found
        found |= new
        tops += new
    return found
