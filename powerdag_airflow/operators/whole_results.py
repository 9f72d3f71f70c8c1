"""Lets an Airflow operator pull a node's result as the node gave it.

XCom leaves out a result that is long, and hides the passwords in one, so the operator would go on with None or `***`.
"""

from collections.abc import Iterable
from typing import Any

from powerdag_airflow.operators.run_client import RunClient
from powerdag_airflow.runs.messages import ReadResult, Result


class WithWholeResults:
    """Stands for the task instance in an operator's context."""

    def __init__(self, instance: Any, run: RunClient) -> None:
        vars(self).update(_instance=instance, _run=run)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_instance"), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._instance, name, value)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str = "return_value",
        *args: Any,
        **options: Any,
    ) -> Any:
        own = self._instance

        def pull(tasks: object) -> Any:
            return own.xcom_pull(tasks, dag_id, key, *args, **options)

        of_this_run = dag_id in (None, own.dag_id) and options.get("run_id") in (None, own.run_id)
        if task_ids is None or key != "return_value" or not of_this_run or "map_indexes" in options:
            return pull(task_ids)
        if isinstance(task_ids, str):
            return whole[0] if (whole := self._whole(task_ids)) else pull(task_ids)
        return [result for task_id in task_ids for result in self._whole(task_id) or pull([task_id])]

    def _whole(self, task_id: str) -> list[Any]:
        """The result, alone in a list. Empty if XCom has it as it is."""
        reference = self._run.ask(ReadResult(task_id=task_id), Result).reference
        return [self._run.result(reference)] if reference else []
