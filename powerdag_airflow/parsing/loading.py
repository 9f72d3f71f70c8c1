"""What the two files that `powerdag init` writes call.

They are two because Airflow drops all the DAGs of a file that raises: one owns the good DAGs, the other the errors.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from airflow.sdk import DAG, conf, get_parsing_context
from airflow.sdk.exceptions import AirflowTaskTimeout

from powerdag_airflow.core.catalog import Catalog, Plan
from powerdag_airflow.core.catalog.folder import LOADER_FILE
from powerdag_airflow.core.memory import bulk_allocation
from powerdag_airflow.internals import admission, bundles
from powerdag_airflow.parsing import building, folders, messages

_WAY_OUT = (
    f'On Airflow 3.4 or later, set [dag_processor] dag_importer_configs = ["{bundles.IMPORTER}"], which parses each '
    "file alone. Otherwise raise [core] dagbag_import_timeout and [dag_processor] dag_file_processor_timeout, or "
    "split the folder and run `powerdag init` in each part."
)
_SAMPLES = 5
_SAFE_SHARE = 0.8
"""Of Airflow's time limit. The estimate leaves out handing the DAGs over, and a busy machine."""


class WorkflowFilesError(Exception):
    """Shown in Airflow's UI as an import error."""


@bulk_allocation()
def load_dags(loader: str) -> dict[str, DAG]:
    """The DAGs of the good workflows in the loader's folder and below; in a task, that task's DAG alone."""
    root, wanted = Path(loader).parent, get_parsing_context().dag_id
    if bundles.importer_serves(root):
        return {}
    with _explaining_a_timeout(root):
        if wanted:
            dags = building.build_for_task(_catalog(root), wanted, root)
        else:
            dags = building.build(_catalog(root).check().plans, root, Path(loader)).dags
    return {f"dag {dag.dag_id}": dag for dag in dags}


@bulk_allocation()
def raise_faults(loader: str) -> None:
    """Raises one error that lists every fault in the loader's folder and below."""
    root, began = Path(loader).parent, time.monotonic()
    if get_parsing_context().dag_id or bundles.importer_serves(root):
        return
    with _explaining_a_timeout(root):
        checked = _catalog(root).check()
        problems = _too_slow(checked.plans, root, time.monotonic() - began)
        faults = checked.faults
        if not problems:
            any_could_be_refused = admission.has_cluster_policies()
            doubtful = [plan for plan in checked.plans if any_could_be_refused or building.has_settings(plan)]
            # First, since `powerdag check` cannot list these if the text is cut.
            faults = building.build(doubtful, root, root / LOADER_FILE).faults + faults
    if faults:
        heading = "These workflow files have faults" + ("." if problems else "; all others are loaded.")
        problems += [heading, messages.describe(faults, root)[0]]
    if problems:
        raise WorkflowFilesError("\n".join(problems))


def _catalog(root: Path) -> Catalog:
    return Catalog(root, ignore_syntax=folders.ignore_syntax())


@contextmanager
def _explaining_a_timeout(root: Path) -> Iterator[None]:
    try:
        yield
    except AirflowTaskTimeout:
        raise WorkflowFilesError(f"{root} has too many workflows for the loader to read in time. {_WAY_OUT}") from None


def _too_slow(plans: list[Plan], root: Path, seconds_to_read: float) -> list[str]:
    """Airflow kills a slow parse and shows no error. So the loader's time is estimated here, from a few DAGs."""
    paces = []
    for plan in plans[:: max(len(plans) // _SAMPLES, 1)] if len(plans) > 10 * _SAMPLES else ():
        began = time.monotonic()
        for dag in building.build([plan], root, root / LOADER_FILE).dags:
            admission.serialise(dag)
            paces.append((time.monotonic() - began) / len(dag.task_dict))
    if not paces:
        return []
    tasks = sum(1 if plan.workflow.execution == "fused" else len(plan.steps) for plan in plans)
    needed = seconds_to_read + sorted(paces)[len(paces) // 2] * tasks
    allowed = conf.getint("dag_processor", "dag_file_processor_timeout")
    if needed < _SAFE_SHARE * allowed:
        return []
    return [
        f"The loader needs about {needed:.0f} s for these {len(plans):,} workflows. After {allowed} s Airflow kills "
        f"it, and stops scheduling all of them. {_WAY_OUT}"
    ]
