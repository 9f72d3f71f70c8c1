"""An Airflow operator as a job: its class, its arguments, and what can be told of them before it runs."""

import difflib
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from pydantic import ValidationError

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Job, Node, ProcessorType
from powerdag_airflow.core.model.assets import AssetName
from powerdag_airflow.core.processors import functions, operator_source, operator_values, parameters
from powerdag_airflow.core.processors.folders import Folders
from powerdag_airflow.core.processors.operator_source import OperatorSource
from powerdag_airflow.core.validation import explain

APPROVAL = "ApprovalOperator"

_DECISION = 'a decision ("nodeType": 2)'
# The first that is among a class's ancestors applies.
_CANNOT_WORK = {
    "HITLBranchOperator": f"it skips tasks by their ids; use HITLOperator, and {_DECISION} that reads chosen_options",
    "LatestOnlyOperator": f"it skips other tasks; use {_DECISION} on the run's date",
    "ShortCircuitOperator": f"it skips other tasks; use {_DECISION}, or a job that raises AirflowSkipException",
    "SkipMixin": f"it skips other tasks, which only the workflow's rules may do; use a job and {_DECISION} after it",
    "ExternalTaskMarker": 'Airflow looks for it among a DAG\'s own tasks; use a nested node ("nodeType": 3), or assets',
    "AnalyticsOperator": "its data sources are Python objects; use a Python job that calls its engine",
}
# BaseOperator's arguments that the operator itself reads. Airflow reads the others from the node's task.
_READ_BY_THE_OPERATOR = {"params", "default_args", "do_xcom_push", "render_template_as_native_obj", "outlets"}


def check(job: Job, params: str, folders: Folders) -> list[str]:
    """Warnings; raises BadInput if it cannot run."""
    reference, arguments = _reference(job), _arguments(params)
    if job.interpolate:
        raise BadInput('"interpolate" is not for Airflow operators; write {{ workflow_context.key }} in its arguments')
    try:
        functions.check(reference, folders)
    except BadInput as error:
        # Airflow makes some of its modules as it is imported, so only the task can be sure.
        if reference.startswith("airflow."):
            return [f"{error}; is its provider installed?"]
        raise
    if job.timezone:
        from powerdag_airflow.core.schedules import zone_named

        zone_named(job.timezone)
    source = operator_source.read(reference, folders)
    check_class(source.classes)
    warnings = _check_names(source, arguments)
    _converted(arguments, source, operator_values.Makers(partial(functions.check, folders=folders), str))
    return warnings


def check_class(classes: list[str]) -> None:
    """Raises BadInput if a class of these names, its own first, cannot work as a job."""
    for name, reason in _CANNOT_WORK.items():
        if name in classes and APPROVAL not in classes:
            raise BadInput(f"{classes[0]} cannot be a job: {reason}")


def load(job: Job, params: str, folders: Folders, asset: Callable[[AssetName], object]) -> tuple[Any, dict[str, Any]]:
    """The class and its arguments."""
    reference, arguments = _reference(job), _arguments(params)
    arguments.pop("outlets", None)  # They are on the node's task.
    arguments.pop("start_from_trigger", None)  # A node starts on a worker, which asks its run.
    make = operator_values.Makers(partial(functions.load, folders=folders), asset)
    return functions.load(reference, folders), _converted(arguments, operator_source.read(reference, folders), make)


def outlets_of(job: Job, params: str) -> tuple[AssetName, ...]:
    """The assets that a job updates, with those among an operator's arguments. Raises BadInput."""
    if job.processor_type is not ProcessorType.OPERATOR:
        return job.outlets
    try:
        return job.outlets + Node.model_validate({"nodeId": 0, "outlets": _arguments(params).get("outlets")}).outlets
    except ValidationError as error:
        raise BadInput("; ".join(explain(error, ""))) from None


def is_approval(job: Job, folders: Folders) -> bool:
    is_operator = job.processor_type is ProcessorType.OPERATOR
    return is_operator and APPROVAL in operator_source.read(_reference(job), folders).classes


def all_read_the_answer(scripts: Collection[str]) -> bool:
    """Whether an approval's successors may all run after a rejection. One that is no decision has a blank script."""
    return bool(scripts) and all("chosen_options" in script for script in scripts)


def _reference(job: Job) -> str:
    reference = re.sub(r"\.(?=\w+\Z)", ":", name) if ":" not in (name := job.processor_info.strip()) else name
    if not functions.is_reference(reference):
        raise BadInput(
            '"processorInfo" should be the full path of an operator class, '
            "such as airflow.providers.standard.operators.bash.BashOperator"
        )
    return reference


def _arguments(params: str) -> dict[str, Any]:
    arguments = parameters.read_object(params.strip() or "{}", '{"bash_command": "date"}', number=float)
    if taken := sorted(arguments.keys() & {"task_id", "dag", "task_group"}):
        raise BadInput(f'the operator\'s "{taken[0]}" comes from the workflow; remove it from the parameters')
    return arguments


def _converted(arguments: dict[str, Any], source: OperatorSource, make: operator_values.Makers) -> dict[str, Any]:
    types = {"execution_timeout": {"timedelta"}} | source.types  # Some operators give it to their deferral.
    return {name: operator_values.convert(name, each, types.get(name, set()), make) for name, each in arguments.items()}


def _check_names(source: OperatorSource, arguments: dict[str, Any]) -> list[str]:
    if not source.classes:
        return []
    operator, known, warnings = source.classes[0], source.types.keys() | source.of_the_task, []
    if source.complete and operator_source.ROOT not in source.classes:
        raise BadInput(f"{operator} is not an Airflow operator")
    if source.complete and not source.executes:
        raise BadInput(f"{operator} cannot be a job: it is only a base class; use one of its subclasses")
    for name in sorted(arguments.keys() - known):
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        problem = f'{operator} has no argument "{name}"' + (f'; did you mean "{close[0]}"?' if close else "")
        if source.complete:
            raise BadInput(problem)
        warnings += [problem] if close else []
    missing = [name for name in source.required or () if name not in arguments and name != "task_id"]
    if missing and source.complete and "default_args" not in arguments:
        raise BadInput(f'{operator} needs the argument "{missing[0]}"')
    return warnings + [
        f'Airflow reads "{name}" from the node\'s task, not from the operator; '
        'use the job\'s own retries and time limit, or its "airflow" settings'
        for name in sorted(arguments.keys() & source.of_the_task - _READ_BY_THE_OPERATOR)
    ]
