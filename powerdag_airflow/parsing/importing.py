"""The importer's work: one workflow file as its DAGs, errors, warnings and code."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from airflow.sdk import DAG

from powerdag_airflow.core import masking
from powerdag_airflow.core.catalog import Catalog, Fault, Plan
from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.folder import DEFAULTS_FILE, Folder
from powerdag_airflow.core.catalog.index import Entry, dag_id_claim
from powerdag_airflow.core.catalog.summary import summarise
from powerdag_airflow.core.memory import bulk_allocation
from powerdag_airflow.core.model import forms, reading
from powerdag_airflow.internals import admission
from powerdag_airflow.parsing import building, folders

MAX_CODE_CHARS = 4_000_000
"""What fits in MySQL's column, whatever the characters."""


@dataclass
class Imported:
    dags: list[DAG] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=dict)
    """By dag_id, with passwords hidden."""


@bulk_allocation()
def import_file(path: Path, root: Path) -> Imported:
    catalog = folders.catalog_to_check(path, root)
    source = catalog.source(path)
    if isinstance(source, forms.NotOurs) and path.name != DEFAULTS_FILE:
        return Imported()
    checked = catalog.check([path])
    built = building.build(checked.plans, root, path)
    code = _code(source, checked.plans) if isinstance(source, forms.Source) else {}
    return Imported(built.dags, checked.faults + built.faults, checked.warnings, code)


@bulk_allocation()
def import_for_task(path: Path, root: Path, bundle: str, dag_id: str) -> list[DAG]:
    """One DAG alone, if this file has it."""
    if dag_id_claim(dag_id) not in summarise(path, Folder(root, {}, None)).claims:
        return []  # Airflow's test commands ask every file for the DAG.
    return building.build_for_task(folders.catalog_to_run(path, root, bundle), dag_id, root)


def rehearse() -> None:
    """Does a parse's work on a small workflow in memory, which fills Airflow's caches and ours."""
    nodes = [{"nodeId": 1, "jobId": 1}, {"nodeId": 2, "jobId": 1}, {"nodeId": 3, "jobId": 1, "enable": False}]
    workflow = {"nodes": nodes, "edges": [{"from": 1, "to": 2}], "jobs": [{"id": 1, "processorInfo": "json:dumps"}]}
    path, data = Path(__file__).with_name("rehearsal.json"), json.dumps(workflow).encode()
    for plan in Catalog(path.parent, {path: data}, only=[path]).check([path]).plans:
        admission.serialise(building.dag_of(plan, path.parent))
    hidden(data)


def hidden(data: bytes) -> str:
    """A whole file, with passwords hidden."""
    return _shown(reading.decode(data, "replace"), set())


def _code(source: forms.Source, plans: list[Plan]) -> dict[str, str]:
    """Of a file with several workflows each DAG shows its own part, since people may be allowed only that DAG."""
    if len(source.workflows) == 1:
        return {plan.dag_id: _shown(reading.decode(source.data), plan.secrets()) for plan in plans}
    workflows = {Entry(source, raw).dag_id: raw for raw in source.workflows if not Entry(source, raw).deleted}
    carried = {id(job) for raw in source.workflows for job in forms.own_jobs(raw)}
    shared = {id_of(job): job for job in source.jobs if id(job) not in carried}
    code = {}
    for plan in plans:
        used = dict.fromkeys(step.job.id for step in plan.steps.values() if step.job and step.job.id in shared)
        part = {"workflows": [workflows[plan.dag_id]], "jobs": [shared[job_id] for job_id in used]}
        code[plan.dag_id] = _shown(json.dumps(part, ensure_ascii=False, indent=2), plan.secrets())
    return code


def _shown(text: str, secrets: set[str]) -> str:
    return masking.mask(text, masking.secrets_in(text) | secrets, connections=False)[:MAX_CODE_CHARS]
