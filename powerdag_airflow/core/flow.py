"""Builds a workflow in code. docs/python-api.md is the guide."""

from __future__ import annotations

import inspect
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from powerdag_airflow.core import decisions, engine
from powerdag_airflow.core.engine.calling import IN_CODE, Function
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import DeclaredGraph, Edge, Job, Node, NodeType, Workflow, compact
from powerdag_airflow.core.report import Report
from powerdag_airflow.core.rules import Graph, Plan, Step, task_id
from powerdag_airflow.core.rules.params import check as check_param
from powerdag_airflow.core.rules.plan import pool_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from powerdag_airflow.core.engine.execution import Options


@dataclass(frozen=True)
class Ref:
    """A node, or one side of a decision, for others to come after."""

    flow: Flow
    id: int
    side: str = ""

    @property
    def true(self) -> Ref:
        return Ref(self.flow, self.id, "true")

    @property
    def false(self) -> Ref:
        return Ref(self.flow, self.id, "false")


After = Ref | Iterable[Ref]
Assets = str | Mapping[str, Any] | Sequence[str | Mapping[str, str]]
"""As a file has them."""
ForEach = str | Mapping[str, Any] | None
"""As a file has it, or only its "items"."""


class Flow:
    """Each node names those that it comes `after`, so a flow can hold no cycle. Times are seconds."""

    def __init__(
        self,
        name: str = "flow",
        *,
        pools: Mapping[str, int] | None = None,
        time_limit: float | None = None,
        continue_on_failure: bool = False,
        start_on: Assets = (),
        params: Mapping[str, Any] | None = None,
        timezone: str = "",
        late_after: float | None = None,
    ) -> None:
        self._workflow = Workflow.model_validate(
            {"wfName": name, "dag": DeclaredGraph(), "pools": pools, "timeLimit": _milliseconds(time_limit)}
            | {"continueOnFailure": continue_on_failure, "startOn": start_on, "lateAfter": _milliseconds(late_after)}
            | {"params": params, "timezone": timezone}
        )
        for param in self._workflow.params.items():
            check_param(*param)
        self._steps: dict[int, Step] = {}
        self._edges: list[Edge] = []
        self._jobs: dict[tuple[object, ...], Job] = {}
        self._plan: Plan | None = None

    def job(
        self,
        function: Function,
        *,
        after: After = (),
        name: str = "",
        params: object = "",
        skip_when_failed: bool = False,
        retries: int = 0,
        retry_delay: float = 10,
        backoff: float = 1,
        time_limit: float | None = None,
        pool: str = "",
        process: bool = False,
        run_when: str = "succeeded",
        for_each: ForEach = None,
        outlets: Assets = (),
    ) -> Ref:
        """A plain or async function of one argument, `ctx`."""
        if not callable(function):
            raise BadInput(f"a job is a function of one argument, not {function!r}")
        key = (id(function), retries, retry_delay, backoff, time_limit, pool, process)
        if key not in self._jobs:
            self._jobs[key] = Job(
                id=len(self._jobs) + 1,
                processor_info=IN_CODE,
                instance_retry_num=retries,
                retry_delay=_milliseconds(retry_delay),
                retry_backoff=backoff,
                instance_time_limit=_milliseconds(time_limit),
                pool=pool,
                process=process,
            )
        job, text = self._jobs[key], compact(params)
        name = name or getattr(function, "__name__", "")
        fields = {"nodeParams": text, "skipWhenFailed": skip_when_failed, "outlets": outlets}
        fields |= {"runWhen": run_when, "forEach": _for_each(for_each)}
        step = self._add(after, name, fields, job=job, params=text)
        step.function, step.pool = function, pool_of(job, self._workflow.pools)
        return Ref(self, step.node.node_id)

    def decision(
        self,
        condition: Function | str,
        *,
        after: After = (),
        name: str = "",
        language: str = "groovy",
        run_when: str = "succeeded",
    ) -> Ref:
        """A script, or a function whose truth decides. Go on from the result's `.true` and `.false`."""
        if not isinstance(condition, str):
            # A file's decisions are scripts, so a function becomes a job that a script reads.
            after = self.job(condition, after=after, name=name, run_when=run_when)
            condition, language, name = (
                f"upstream.{task_id(after.id)} ? true : false",
                "groovy",
                f"{name}?" * bool(name),
            )
        decisions.check(condition, language)
        fields = {"nodeType": NodeType.DECISION, "nodeParams": condition, "language": language, "runWhen": run_when}
        return Ref(self, self._add(after, name, fields, params=condition).node.node_id)

    def nested(
        self,
        child: Flow,
        *,
        after: After = (),
        name: str = "",
        skip_when_failed: bool = False,
        isolate_context: bool = False,
        params: Mapping[str, Any] | None = None,
        run_when: str = "succeeded",
        for_each: ForEach = None,
        time_limit: float | None = None,
        outlets: Assets = (),
    ) -> Ref:
        """Another flow, as it stands now."""
        plan = child.plan()
        fields: dict[str, Any] = {"nodeType": NodeType.NESTED_WORKFLOW, "skipWhenFailed": skip_when_failed}
        fields |= {"isolateContext": isolate_context, "timeLimit": _milliseconds(time_limit), "outlets": outlets}
        fields |= {"params": params, "runWhen": run_when, "forEach": _for_each(for_each)}
        text = compact(params) if params else ""
        return Ref(self, self._add(after, name or plan.workflow.wf_name, fields, child=plan, params=text).node.node_id)

    def _add(self, after: After, name: str, fields: dict[str, Any], **parts: Any) -> Step:
        node_id, edges = len(self._steps) + 1, []
        for ref in [after] if isinstance(after, Ref) else after:
            if not isinstance(ref, Ref) or ref.flow is not self:
                raise BadInput(f"{name or 'a node'} can come only after nodes of its own flow")
            if (self._steps[ref.id].node.node_type is NodeType.DECISION) != bool(ref.side):
                raise BadInput(f"{name or 'a node'}: use .true or .false of a decision, and of nothing else")
            edges.append(Edge.model_validate({"from": ref.id, "to": node_id, "property": ref.side}))
        node = Node.model_validate({"nodeId": node_id, "nodeName": name, **fields})
        if node.run_when == "failed" and not edges:
            raise BadInput(f'{name or "a node"} runs when "failed", so it must come after another node')
        self._steps[node_id], self._plan = Step(node, name or task_id(node_id), **parts), None
        self._edges += edges
        return self._steps[node_id]

    def plan(self) -> Plan:
        if self._plan is None:
            steps, edges = dict(self._steps), _one_edge_a_side(self._steps, self._edges)
            for edge in edges:
                if edge.target not in steps:
                    steps[edge.target] = Step(_junction(edge.target, edge.property), edge.property)
            graph = Graph((step.node for step in steps.values()), edges)
            self._plan = Plan(self._workflow.wf_name, Path(self._workflow.wf_name), self._workflow, graph, steps)
            self._plan.measure()
        return self._plan

    def run(self, init_params: object = None, **options: Unpack[Options]) -> Report:
        return engine.run(self.plan(), init_params, **options)

    async def run_async(self, init_params: object = None, **options: Unpack[Options]) -> Report:
        return await engine.run_async(self.plan(), init_params, **options)

    def to_json(self) -> dict[str, Any]:
        """A workflow file; with children, a bundle in which this flow is workflow 1."""
        plans = {plan: number for number, plan in enumerate(self.plan().family(), 1)}
        jobs: dict[int, dict[str, Any]] = {}
        workflows = [_workflow_json(plan, plans, jobs) for plan in plans]
        return {**(workflows[0] if len(workflows) == 1 else {"workflows": workflows}), "jobs": list(jobs.values())}

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(json.dumps(self.to_json(), ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def _milliseconds(seconds: float | None) -> int:
    return max(round(seconds * 1000), 1) if seconds and seconds > 0 else 0


def _for_each(given: ForEach) -> dict[str, Any] | None:
    if given is None:
        return None
    fields = {"items": given} if isinstance(given, str) else dict(given)
    decisions.check(fields.get("items", ""), "jmespath")
    return fields


def _junction(node_id: int, name: str) -> Node:
    return Node(node_id=node_id, node_name=name, enable=False)


def _one_edge_a_side(steps: dict[int, Step], edges: list[Edge]) -> list[Edge]:
    """A decision has exactly two edges, so a side with no successor, or several, gets a disabled node between."""
    sides: dict[tuple[int, str], list[Edge]] = {
        (node_id, side): []
        for node_id, step in steps.items()
        if step.node.node_type is NodeType.DECISION
        for side in ("true", "false")
    }
    plain: list[Edge] = []
    for edge in edges:
        sides.get((edge.source, edge.property), plain).append(edge)
    junction = len(steps)
    for (source, side), leaving in sides.items():
        if len(leaving) != 1:
            junction += 1
            plain.append(Edge.model_validate({"from": source, "to": junction, "property": side}))
            leaving = [Edge.model_validate({"from": junction, "to": edge.target}) for edge in leaving]
        plain += leaving
    return plain


def _workflow_json(plan: Plan, plans: dict[Plan, int], jobs: dict[int, dict[str, Any]]) -> dict[str, Any]:
    nodes = []
    for step in plan.steps.values():
        node = step.node.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        if step.job and step.function:
            fields = step.job.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            fields |= {"id": len(jobs) + 1, "processorInfo": _address(step.function)}
            node["jobId"] = jobs.setdefault(id(step.job), fields)["id"]
        elif step.child:
            node["jobId"] = plans[step.child]
        nodes.append(node)
    edges = [edge.model_dump(by_alias=True, exclude_defaults=True) for edge in plan.graph.edges]
    fields = plan.workflow.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"graph"})
    return {"id": plans[plan], **fields, "peWorkflowDAG": {"nodes": nodes, "edges": edges}}


def _address(function: Function) -> str:
    """The "module:function" by which a file finds it again."""
    module, name = getattr(function, "__module__", None) or "", getattr(function, "__name__", "")
    if getattr(sys.modules.get(module), name, None) is not function:
        raise BadInput(f"{function!r} cannot be saved: a file can name only a function at the top level of a module")
    return f"{Path(inspect.getfile(function)).stem if module == '__main__' else module}:{name}"
