"""Makes a task by copying one of the same settings. Airflow's constructor would be half of a parse."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import Any, Generic, TypeVar

from airflow.sdk import BaseOperator
from airflow.sdk.definitions.param import ParamsDict

Task = TypeVar("Task", bound=BaseOperator)

_ARGUMENTS = "_BaseOperator__init_kwargs"
_OWN = {"task_id": "task_id", "task_display_name": "_task_display_name", "doc_md": "doc_md"}
"""The arguments in which copies may differ, each with the attribute that holds it."""


class Copies(Generic[Task]):
    """Of the tasks of one DAG, outside any task group."""

    def __init__(self) -> None:
        self._models: dict[Hashable, tuple[type[Task], dict[str, Any], list[str]]] = {}

    def make(self, construct: Callable[..., Task], settings: dict[str, Any]) -> Task:
        """The caller sets whatever else `construct` would have made different."""
        alike = tuple(each for each in settings.items() if each[0] not in _OWN and each[0] != "dag")
        try:
            model = self._models.get(alike)
        except TypeError:  # A list or a dict, which tasks must not share.
            return construct(**settings)
        if model is None:
            task = construct(**settings)
            mutable = [name for name, value in vars(task).items() if isinstance(value, list | dict | set | ParamsDict)]
            self._models[alike] = type(task), _copy_of(vars(task), mutable), mutable
            return task
        kind, state, mutable = model
        task, state = object.__new__(kind), _copy_of(state, mutable)
        state[_ARGUMENTS] = {name: value for name, value in state[_ARGUMENTS].items() if name not in _OWN} | settings
        vars(task).update(state, **{attribute: settings.get(name) for name, attribute in _OWN.items()})
        settings["dag"].task_group.add(task)
        settings["dag"].add_task(task)
        return task


def _copy_of(state: dict[str, Any], mutable: list[str]) -> dict[str, Any]:
    return state | {name: copy(state[name]) for name in mutable}
