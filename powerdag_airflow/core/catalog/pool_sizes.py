"""Finds workflows that give one Airflow pool different sizes, so that each of their runs would resize it."""

from collections import defaultdict
from contextlib import suppress

from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.folder import Folder
from powerdag_airflow.core.catalog.index import Entry, Index
from powerdag_airflow.core.catalog.planner import Planner
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.rules import Step


def oversized(workflows: list[Entry], folder: Folder, index: Index) -> dict[Entry, str]:
    """Why each cannot be loaded. Those with a pool's smallest size can, since that size passes nobody's limit."""
    if len(workflows) < 2 or not _may_differ(workflows, folder, index):
        return {}
    planner = Planner(folder, index)  # Of its own, since a planner keeps what it has planned.
    users: dict[str, list[tuple[int, Entry, Step]]] = defaultdict(list)
    for entry in workflows:
        plan = None if entry.deleted else planner.plan(entry)[0]
        if plan and plan.workflow.execution != "fused":  # A fused run's pools are its own.
            for step in plan.steps.values():
                if step.pool:
                    users[step.pool[0]].append((step.pool[1], entry, step))
    faults: dict[Entry, str] = {}
    for sizes in users.values():
        smallest, other, _ = min(sizes, key=lambda user: user[0])
        for size, entry, step in sizes:
            if size > smallest:
                both = f"{size} in {_place(entry)} and {smallest} in {_place(other)}"
                faults.setdefault(entry, f"{_setting(step)} is {both}, which share an Airflow pool; use one size")
    return faults


def _may_differ(workflows: list[Entry], folder: Folder, index: Index) -> bool:
    """A look at the files as they stand, so that checking one of them seldom means planning them all."""
    sizes: dict[object, set[str]] = defaultdict(set)
    for entry in workflows:
        own = entry.raw.get("pools")
        with suppress(BadInput):  # Broken defaults have a fault of their own.
            shared = folder.defaults(entry.source.path.parent).pools or {}
            for name, size in (shared | own if isinstance(own, dict) else shared).items():
                sizes[name].add(str(size))
    sources = {*folder.sources(), *(entry.source for entry in workflows)}
    for job in (job for source in sources for job in index.entries(source, "job")):
        if size := job.raw.get("maxInstanceNum") or job.raw.get("max_instance_num"):
            sizes[id_of(job.raw)].add(str(size))
    return any(len(found) > 1 for found in sizes.values())


def _setting(step: Step) -> str:
    assert step.job
    return f'the size of pool "{step.job.pool}"' if step.job.pool else f'the "maxInstanceNum" of job {step.job.id}'


def _place(entry: Entry) -> str:
    return f"workflow {entry.label} of {entry.source.path}" if entry.label else str(entry.source.path)
