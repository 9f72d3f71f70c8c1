"""What one file has to do with the others of its folder, found without validating it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from powerdag_airflow.core.catalog.declared import graph_of
from powerdag_airflow.core.catalog.faults import id_of
from powerdag_airflow.core.catalog.folder import DEFAULTS_FILE, Folder
from powerdag_airflow.core.catalog.index import Entry
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import NodeType, forms
from powerdag_airflow.core.model.fields import as_code, as_id

BROKEN = "a file that cannot be read"


@dataclass(frozen=True, slots=True)
class Summary:
    ours: bool = False
    may_load_in_part: bool = False
    """Whether one of its workflows could load while something else in it has faults."""
    holds: frozenset[str] = frozenset()
    """Names such as "job 7", "deleted job 7" and "workflow 3"."""
    needs: frozenset[str] = frozenset()
    """The jobs and workflows that its nodes run, and that it does not hold itself."""
    claims: frozenset[str] = frozenset()
    """What no other file may have, such as a dag_id."""
    pool_sizes: frozenset[tuple[str, int]] = frozenset()


def summarise(path: Path, folder: Folder) -> Summary:
    try:
        source = forms.read(path, folder.overlay.get(path), named=False)
    except forms.NotOurs:
        return Summary(ours=path.name == DEFAULTS_FILE)
    except BadInput:
        return Summary(ours=True, holds=frozenset({BROKEN}))
    workflows = [Entry(source, forms.as_workflow(raw)) for raw in source.workflows]
    jobs = [Entry(source, raw) for raw in source.jobs]
    holds = {_name("workflow", entry) for entry in workflows} | {_name("job", entry) for entry in jobs}
    live = [entry for entry in workflows if not entry.deleted]
    run = {name for entry in live for name in run_by(entry)}
    return Summary(
        ours=True,
        may_load_in_part=len(live) > 1 or (bool(live) and any(_name("job", job) not in run for job in jobs)),
        holds=frozenset(holds),
        needs=frozenset(run - holds),
        claims=frozenset(claim for entry in live for claim in entry.claims),
        pool_sizes=frozenset((pool, size) for pool, value in _pools(live, jobs, folder) if (size := as_id(value))),
    )


def _name(kind: str, entry: Entry) -> str:
    return f"{'deleted ' if entry.deleted else ''}{kind} {id_of(entry.raw)}"


def run_by(workflow: Entry) -> Iterator[str]:
    """The names of the jobs and workflows that its nodes run."""
    try:
        nodes = graph_of(workflow.raw).get("nodes")
    except BadInput:
        return
    for node in nodes if isinstance(nodes, list) else ():
        if isinstance(node, dict) and (wanted := as_id(node.get("jobId", node.get("job_id")))) is not None:
            kind = node.get("nodeType") or node.get("node_type")
            nested = kind and as_code(NodeType, kind) is NodeType.NESTED_WORKFLOW
            yield f"workflow {wanted}" if nested else f"job {wanted}"


def _pools(workflows: list[Entry], jobs: list[Entry], folder: Folder) -> Iterator[tuple[str, object]]:
    for workflow in workflows:
        own = workflow.raw.get("pools")
        with suppress(BadInput):  # Broken defaults have a fault of their own.
            shared = folder.defaults(workflow.source.path.parent).pools or {}
            yield from (shared | own if isinstance(own, dict) else shared).items()
    for job in jobs:
        if size := job.raw.get("maxInstanceNum") or job.raw.get("max_instance_num"):
            yield f"{_name('job', job)} {job.raw.get('jobName') or ''}", size
