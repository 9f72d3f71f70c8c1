"""A workflow that is ready to run: checked, with its jobs and children found."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from powerdag_airflow.core import limits, masking
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.model import Job, Node, ProcessorType, Workflow
from powerdag_airflow.core.model.assets import AssetName
from powerdag_airflow.core.report import Report
from powerdag_airflow.core.rules import edits, items
from powerdag_airflow.core.rules.graph import Graph

TOO_DEEP = f"workflows are nested deeper than the limit of {limits.WORKFLOW_NESTING} levels"
_OPERATOR = ProcessorType.OPERATOR
_SCRIPTS = (ProcessorType.SHELL, ProcessorType.PYTHON)


@dataclass(slots=True, eq=False)
class Step:
    """A node with what it runs. A decision has neither a job nor a child."""

    node: Node
    name: str
    params: str = ""
    """A job's parameters, a decision's script, or a nested node's "params" as JSON."""
    job: Job | None = None
    child: Plan | None = None
    folders: tuple[Path, ...] = ()
    """Where the job's module is looked for."""
    pool: tuple[str, int] | None = None
    """The name and size of the pool that holds the job back: a named one, or its maxInstanceNum."""
    function: Callable[[JobContext], Any] | None = None
    """The job itself, in a graph built in code."""
    outlets: tuple[AssetName, ...] = ()
    """The assets that its success updates: the node's, its job's and its operator's."""
    id: int = field(init=False)
    is_job: bool = field(init=False)
    """Whether it is an enabled job with no "forEach". The engine reads these two often, and a model is slow."""

    def __post_init__(self) -> None:
        self.id = self.node.node_id
        self.is_job = self.job is not None and self.node.enable and not self.node.for_each
        self.outlets = tuple(dict.fromkeys((*self.node.outlets, *self.outlets))) if self.node.enable else ()

    def secrets(self) -> set[str]:
        """The passwords in its parameters, and in its job's script where that is in `processorInfo`."""
        found = masking.secrets_in(self.params) if self.params else set()
        if self.job and self.job.processor_type in _SCRIPTS:
            return found | masking.secrets_in(self.job.processor_info)
        return found

    def work(self) -> str:
        """What the node does. A new password leaves it the same, as do its name, retries and time limits."""
        if not self.node.enable:
            return ""
        what = self.child.dag_id if self.child else self.job.processor_info if self.job else "decision"
        text, node = f"{what}\n{self.params}", self.node
        text += f"\n{node.for_each.key} in {node.for_each.items}" if node.for_each else ""
        text += f"\n{node.run_when}" if node.run_when != "succeeded" else ""
        return masking.mask(text, self.secrets(), connections=False)

    @property
    def fused(self) -> bool:
        """Whether its child runs inside the node's own task."""
        return self.child is not None and (self.node.execution or self.child.workflow.execution) == "fused"


@dataclass(eq=False)
class Plan:
    dag_id: str
    path: Path
    workflow: Workflow
    graph: Graph
    steps: dict[int, Step]
    depth: int = 0
    """How many levels of workflows are nested below it."""
    size: int = 0
    """How many nodes one run has, counting those of its children."""

    def measure(self) -> None:
        """Sets `depth` and `size` from the steps. Raises BadInput past their limits."""
        children = [step.child for step in self.steps.values() if step.child]
        self.depth = max((child.depth + 1 for child in children), default=0)
        self.size = len(self.steps) + sum(child.size for child in children)
        if self.depth > limits.WORKFLOW_NESTING:
            raise BadInput(TOO_DEEP)
        if self.size > limits.NESTED_NODES:
            raise BadInput(f"with its children it has {self.size:,} nodes, over the limit of {limits.NESTED_NODES:,}")

    @cached_property
    def first_operator(self) -> tuple[Plan, Step] | None:
        """A job, here or in a child, that is an Airflow operator."""
        jobs = ((plan, step) for plan in self.family() for step in plan.steps.values() if step.node.enable)
        return next((each for each in jobs if each[1].job and each[1].job.processor_type is _OPERATOR), None)

    @cached_property
    def definitions(self) -> dict[int, str]:
        """What tells, for each node, whether a later edit has touched it."""
        work: dict[object, str] = {}
        definitions = {}
        for node_id, step in self.steps.items():
            node = step.node
            alike = id(step.job), step.params, step.child, node.enable, node.for_each, node.run_when
            if alike not in work:
                work[alike] = edits.digest(step.work())
            definitions[node_id] = edits.definition(work[alike], self.graph, node_id)
        return definitions

    def inside(self, node_id: int, child: Report) -> Plan | None:
        step = self.steps[node_id]
        if step.node.for_each:
            return self.of_items(step, len(child.items)) if child.for_each else None
        return None if child.for_each else step.child

    def of_items(self, step: Step, count: int) -> Plan:
        """What a for-each node runs. One item's failure holds no other back."""
        graph, steps = Graph.of_items(step.node, count), {}
        for index, node in graph.nodes.items():
            steps[index] = replace(step, node=node, name=items.name_of(step.name, index))
            steps[index].id = index
        workflow = self.workflow.model_copy(update={"continue_on_failure": True, "params": {}})
        plan = Plan(self.dag_id, self.path, workflow, graph, steps)
        plan.definitions = dict.fromkeys(steps, "")  # A job that is mended leaves the items that had succeeded.
        return plan

    def secrets(self) -> set[str]:
        return {secret for plan in self.family() for step in plan.steps.values() for secret in step.secrets()}

    def family(self) -> Iterator[Plan]:
        """This plan and every one that it can call, each once."""
        found, seen = [self], {self}
        for plan in found:
            yield plan
            for step in plan.steps.values():
                if step.child and step.node.enable and step.child not in seen:
                    seen.add(step.child)
                    found.append(step.child)


def pool_of(job: Job, pools: Mapping[str, int]) -> tuple[str, int] | None:
    """Raises BadInput for a pool that `pools` does not declare."""
    if job.max_instance_num > 0:
        if job.pool:
            raise BadInput(f'job {job.id} has both a "pool" and a "maxInstanceNum"; keep one')
        # Copies of one job in several files share a cap, and unrelated jobs that have one id do not.
        identity = zlib.crc32(f"{job.app_id} {job.job_name} {job.processor_info}".encode())
        return f"powerdag_job_{job.id}_{identity:08x}", job.max_instance_num
    if not job.pool:
        return None
    if job.pool not in pools:
        raise BadInput(f'pool "{job.pool}" has no size; add "pools": {{"{job.pool}": 2}} to the workflow')
    return job.pool, pools[job.pool]
