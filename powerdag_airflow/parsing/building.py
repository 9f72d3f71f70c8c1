"""Makes DAGs of plans, and leaves out each that Airflow would refuse.

Airflow marks every DAG of a file as stale when it refuses one, so it must never be handed such a DAG.
"""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from airflow.sdk import DAG

from powerdag_airflow.core.catalog import Catalog, Fault, Plan
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.internals import admission
from powerdag_airflow.parsing.translator import translate

log = logging.getLogger(__name__)

_PLAIN_FIELDS = {"graph", "id", "app_id", "dag_id", "wf_name", "wf_description", "language", "timezone"}


@dataclass
class Built:
    dags: list[DAG] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


def build(plans: list[Plan], root: Path, owner: Path) -> Built:
    """`owner` is the file that Airflow has these DAGs from."""
    admission.read_database_if_reserializing()
    built = Built()
    alone_in_its_file = len(plans) == 1 and plans[0].path == owner  # Then Airflow's own refusal harms no other.
    try_policies = not alone_in_its_file and admission.has_cluster_policies()
    for plan in plans:
        try:
            dag = dag_of(plan, root)
            if has_settings(plan):
                admission.check(dag, owner)
            if try_policies:  # On a copy, since Airflow applies them again and they may change the DAG.
                admission.apply_cluster_policies(dag_of(plan, root), owner)
        except Exception as error:
            log.exception("%s cannot be made a DAG", plan.path)
            built.faults.append(Fault(plan.path, f"Airflow refuses DAG {plan.dag_id}: {error}"))
        else:
            built.dags.append(dag)
    return built


def build_for_task(catalog: Catalog, dag_id: str, root: Path) -> list[DAG]:
    """The DAG that Airflow has accepted already, or none."""
    try:
        return [dag_of(catalog.find(dag_id), root)]
    except Exception as error:
        # Airflow's test commands ask every file for every DAG, and would store a raise as that file's error.
        level = logging.WARNING if isinstance(error, NotFound) else logging.ERROR
        log.log(level, "%s", error, exc_info=not isinstance(error, BadInput))
        return []


def dag_of(plan: Plan, root: Path) -> DAG:
    return translate(plan, plan.path.relative_to(root).as_posix())


def has_settings(plan: Plan) -> bool:
    """Whether it gives Airflow anything that could be refused, other than by a cluster policy."""
    tasks = any(step.node.airflow or step.pool or (step.job and step.job.airflow) for step in plan.steps.values())
    return tasks or not plan.workflow.model_fields_set <= _PLAIN_FIELDS
