"""What the two files that `powerdag init` writes call.

They are two because Airflow drops all the DAGs of a file that raises: one owns the good DAGs, the other the errors.
"""

import logging
import os
from pathlib import Path

from airflow.sdk import DAG, conf, get_parsing_context

from powerdag_airflow.core.catalog import Catalog, Fault, Plan
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.memory import bulk_allocation
from powerdag_airflow.parsing.translator import translate

log = logging.getLogger(__name__)

MAX_FAULTS = 200


class WorkflowFilesError(Exception):
    """Shown in Airflow's UI as an import error."""


@bulk_allocation()
def load_dags(loader: str) -> dict[str, DAG]:
    """The DAGs of the good workflows in the loader's folder and below; in a task, that task's DAG alone."""
    root = Path(loader).parent
    wanted = get_parsing_context().dag_id
    try:
        plans = [_catalog(root).find(wanted)] if wanted else _catalog(root).check().plans
    except BadInput as error:
        # Airflow's test commands ask every file for every DAG, and a raise would mark all of ours as broken.
        log.log(logging.WARNING if isinstance(error, NotFound) else logging.ERROR, "%s", error)
        return {}
    dags = (_dag(plan, root) for plan in plans)
    return {f"dag {dag.dag_id}": dag for dag in dags if isinstance(dag, DAG)}


def raise_faults(loader: str) -> None:
    """Raises one error that lists every fault in the loader's folder and below."""
    if get_parsing_context().dag_id:
        return
    root = Path(loader).parent
    checked = _catalog(root).check()
    refused = (_dag(plan, root) for plan in checked.plans if _has_settings(plan))
    faults = checked.faults + [fault for fault in refused if isinstance(fault, Fault)]
    if faults:
        lines = [str(fault).replace(f"{root}{os.sep}", "").replace("\0", " ")[:2000] for fault in faults[:MAX_FAULTS]]
        more = [f"and {len(faults) - MAX_FAULTS} more; `powerdag check` lists them all"] * (len(faults) > MAX_FAULTS)
        raise WorkflowFilesError("\n".join(["These workflow files have faults; all others are loaded.", *lines, *more]))


def _catalog(root: Path) -> Catalog:
    return Catalog(root, ignore_syntax=conf.get("core", "dag_ignore_file_syntax", fallback="glob"))


def _has_settings(plan: Plan) -> bool:
    """Whether it gives Airflow anything that Airflow could refuse."""
    workflow = plan.workflow
    tasks = any(step.node.airflow or step.pool or (step.job and step.job.airflow) for step in plan.steps.values())
    return bool(tasks or workflow.airflow or workflow.alarms or workflow.time_expression or workflow.time_limit)


def _dag(plan: Plan, root: Path) -> DAG | Fault:
    try:
        dag = translate(plan, plan.path.relative_to(root).as_posix())
        if _has_settings(plan):  # Found only after the import, these would take every DAG of the loader with them.
            dag.validate()
            for executor in {task.executor for task in dag.tasks if task.executor}:
                from airflow.executors.executor_loader import ExecutorLoader

                ExecutorLoader.lookup_executor_name_by_str(executor)
    except Exception as error:
        log.exception("%s cannot be made a DAG", plan.path)
        return Fault(plan.path, f"Airflow refuses DAG {plan.dag_id}: {error}")
    return dag
