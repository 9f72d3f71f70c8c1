"""Turns a declared workflow into a Plan: finds what each node runs, and checks that it can run."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from pydantic import ValidationError

from powerdag_airflow.core import decisions, limits
from powerdag_airflow.core.catalog import advice, fused_settings, node_options
from powerdag_airflow.core.catalog.declared import Findings, declared_workflow
from powerdag_airflow.core.catalog.faults import Fault, id_of
from powerdag_airflow.core.catalog.folder import Folder
from powerdag_airflow.core.catalog.index import Entry, Index
from powerdag_airflow.core.catalog.jobs import CheckedJob, check_job, job_label
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Job, Node, NodeType, ProcessorType, TimeExpressionType, Workflow, compact
from powerdag_airflow.core.model.settings import tags_that_mysql_confuses, task_settings, workflow_settings
from powerdag_airflow.core.processors import code_files, interpolation, operators
from powerdag_airflow.core.rules import Graph, Plan, Step, params, task_id
from powerdag_airflow.core.rules.plan import TOO_DEEP, pool_of
from powerdag_airflow.core.validation import explain

Read = TypeVar("Read")


class _TooDeep(Exception):
    """Raised at twice the limit. It unwinds to a workflow that is surely past it, since those below may not be."""


class Planner:
    def __init__(self, folder: Folder, index: Index, stubbed: Collection[str] = ()) -> None:
        self._folder, self._index, self._stubbed = folder, index, stubbed
        self._planned: dict[Entry, tuple[Plan | None, Findings]] = {}
        self._jobs: dict[Entry, CheckedJob] = {}
        self._callers: list[Entry] = []
        self._causes: dict[Entry, Fault] = {}
        """The fault, somewhere below, for which a caller cannot be loaded."""
        self.clashes: dict[Entry, str] = {}
        """Why a workflow cannot stand beside another. Filled in before planning."""

    def job(self, entry: Entry) -> CheckedJob:
        if entry not in self._jobs:
            self._jobs[entry] = check_job(entry, self._folder)
        return self._jobs[entry]

    def plan(self, entry: Entry) -> tuple[Plan | None, Findings]:
        """The plan is None if there are faults."""
        if entry not in self._planned:
            findings, plan = Findings(entry), None
            self._callers.append(entry)
            try:
                plan = self._plan(entry, findings)
            except BadInput as error:
                findings.fault(str(error))
            except _TooDeep:
                if len(self._callers) > limits.WORKFLOW_NESTING:
                    raise
                findings.fault(TOO_DEEP)
            finally:
                self._callers.pop()
            self._planned[entry] = None if findings.faults else plan, findings
        return self._planned[entry]

    def _plan(self, entry: Entry, findings: Findings) -> Plan:
        if entry.source.duplicate_key:
            raise BadInput(entry.source.duplicate_key)
        if entry in self.clashes:
            findings.fault(self.clashes[entry])
        if entry.source.bundle and id_of(entry.raw) is None and not entry.raw.get("dagId"):
            findings.fault('a workflow in a bundle or list needs an "id", which becomes part of its dag_id')
        elif not re.fullmatch(r"(?!.*\.\.)[\w.-]{1,250}", entry.dag_id):
            findings.fault('"dagId" may hold up to 250 letters, digits, dashes, single dots and underscores')
        workflow = declared_workflow(entry.raw, self._folder.defaults(entry.source.path.parent), findings)
        _check_workflow(workflow, findings)
        graph = Graph(workflow.graph.nodes, workflow.graph.edges)
        for fault in graph.faults:
            findings.fault(fault.message, None if fault.node is None else graph.nodes[fault.node], fault.edge)
        for edge in graph.edges:
            if edge.property and edge.source in graph.nodes and not findings.faults:
                for warning in advice.about_edge(edge, graph.nodes[edge.source]):
                    findings.warn(warning, edge=(edge.source, edge.target))
        node_options.check(graph, findings)
        if not graph.nodes and not findings.faults:
            findings.fault("the graph has no nodes")

        plan = Plan(entry.dag_id, entry.source.path, workflow, graph, {})
        for node_id, node in graph.nodes.items():
            try:
                plan.steps[node_id] = self._step(node, entry, workflow, findings)
            except BadInput as error:
                findings.fault(str(error), node)
        plan.measure()
        if workflow.time_expression and len(plan.steps) == 1:
            _leave_beat_to_worker(plan, findings)
        _check_fused(plan, findings)
        fused_settings.check(plan, findings)
        _check_approvals(plan, findings)
        return plan

    def _step(self, node: Node, entry: Entry, workflow: Workflow, findings: Findings) -> Step:
        if node.airflow:
            _check_settings(task_settings, node.airflow, findings, node)
        if node.node_type is NodeType.DECISION:
            for warning in decisions.check(node.node_params, node.language or workflow.language) if node.enable else ():
                findings.warn(warning, node)
            return Step(node, node.node_name or task_id(node.node_id), node.node_params)
        if node.job_id is None and not node.enable:
            return Step(node, node.node_name or task_id(node.node_id))
        if node.node_type is NodeType.NESTED_WORKFLOW:
            if node.job_id is None:
                raise BadInput('a nested node needs "jobId": the "id" of the workflow that it runs')
            for warning in advice.about_nested_node(node):
                findings.warn(warning, node)
            child = self._child(self._index.find("workflow", node.job_id, entry), node)
            name = node.node_name or (child and child.workflow.wf_name) or task_id(node.node_id)
            return Step(node, name, compact(node.params) if node.params else "", child=child)
        if node.job_id is None:
            raise BadInput(
                'a job node needs a "jobId". Add "jobId": 1 to it, and beside "nodes" a job such as '
                '"jobs": [{"id": 1, "processorInfo": "my_module:my_function"}]'
            )
        return self._job_step(node, self._index.find("job", node.job_id, entry), entry, workflow, findings)

    def _job_step(self, node: Node, found: Entry, entry: Entry, workflow: Workflow, findings: Findings) -> Step:
        checked = self.job(found).in_zone(workflow.timezone)
        job, faults = checked.job, checked.faults
        name = node.node_name or (job and job.job_name) or task_id(node.node_id)
        text = node.node_params if node.node_params.strip() or not job else job.job_params
        if job and name in self._stubbed:
            return Step(node, name, text, job)
        warnings: list[str] = []
        pool = None
        if job and node.standalone:
            job = job.model_copy(update={"standalone": True})
        if job and node.enable:
            written_in = (entry if node.node_params.strip() else found).source.path
            text, file_warnings = code_files.inline(job, text, written_in, self._folder.root)
            faults, warnings = checked.runnable(text)
            warnings = warnings + file_warnings + advice.about_standalone_job(job) + advice.about_job_node(node, job)
            pool = _pool(job, node, workflow) if job.pool or job.max_instance_num > 0 else None
        if faults or warnings:
            label = job_label(found) + ("" if found.source is entry.source else f" in {found.source.path}")
            declared = [*workflow.params, *([node.for_each.key] if node.for_each else [])]
            for fault in faults:
                findings.fault(f"{label}: {fault}", node)
            for warning in warnings:
                surely_meant = interpolation.unfilled_key(warning) in declared
                (findings.fault if surely_meant else findings.warn)(f"{label}: {warning}", node)
        outlets = operators.outlets_of(job, text) if job and node.enable and not faults else ()
        return Step(node, name, text, job, folders=checked.folders, pool=pool, outlets=outlets)

    def _child(self, found: Entry, node: Node) -> Plan | None:
        if not node.enable:
            return None
        if found in self._callers:
            cycle = [*self._callers[self._callers.index(found) :], found]
            raise BadInput(f"the workflows call each other in a cycle: {' -> '.join(each.dag_id for each in cycle)}")
        if len(self._callers) > 2 * limits.WORKFLOW_NESTING:
            raise _TooDeep
        child, findings = self.plan(found)
        if child is None:
            cause = self._causes[self._callers[-1]] = self._causes.get(found, findings.faults[0])
            raise BadInput(f"the workflow that it runs cannot be loaded: {cause}")
        return child


def _check_workflow(workflow: Workflow, findings: Findings) -> None:
    settings = _check_settings(workflow_settings, workflow.airflow, findings, None)
    if settings and (confused := tags_that_mysql_confuses(settings[0].get("tags", ()))):
        findings.warn(confused)
    if workflow.enabled and workflow.powerjob.get("firesOnServer"):
        findings.fault(
            '"enable" was switched on by hand, so PowerJob would fire this schedule too; set it to false and run '
            '`powerdag cutover`, or remove "firesOnServer" if the schedule is off there'
        )
    for warning in advice.about_workflow(workflow):
        findings.warn(warning)
    try:
        if workflow.time_expression_type is not TimeExpressionType.API:
            from powerdag_airflow.core import schedules

            schedule = schedules.schedule_of(workflow)
            for warning in schedule.warnings if schedule else ():
                findings.warn(warning)
    except BadInput as error:
        # A schedule that is off cannot fire at the wrong time, and the workflow may still be called.
        (findings.fault if workflow.enabled else findings.warn)(str(error))
    _check_params(workflow, findings)
    for alarm in workflow.alarms:
        from powerdag_airflow.core import alarms

        try:
            alarms.read(alarm)
        except BadInput as error:
            findings.fault(str(error))


def _check_params(workflow: Workflow, findings: Findings) -> None:
    starts_itself = workflow.enabled and (workflow.start_on or workflow.time_expression_type not in advice.UNSCHEDULED)
    for name, declared in workflow.params.items():
        try:
            params.check(name, declared)
        except BadInput as error:
            findings.fault(str(error))
        if starts_itself and params.read(declared).required:
            findings.fault(
                f'parameter "{name}" needs a "default", since nobody gives one to a run that starts by itself'
            )


def _check_settings(
    read: Callable[[dict[str, Any]], Read], settings: dict[str, Any], findings: Findings, node: Node | None
) -> Read | None:
    try:
        return read(settings)
    except ValidationError as error:
        for line in explain(error, "airflow"):
            findings.fault(line, node)
        return None


def _pool(job: Job, node: Node, workflow: Workflow) -> tuple[str, int] | None:
    if "pool" in job.airflow or "pool" in (node.airflow or ()):
        raise BadInput('a task has one pool, so "airflow.pool" cannot stand with "maxInstanceNum" or "pool"; keep one')
    return pool_of(job, workflow.pools)


def _leave_beat_to_worker(plan: Plan, findings: Findings) -> None:
    from powerdag_airflow.core.schedules import beats

    (step,) = plan.steps.values()
    for warning in beats.warnings(plan.workflow, step):
        findings.warn(warning)
    if step.job and beats.kept_by_worker(plan.workflow, step):
        # Its task lasts for a day, so it must hold no slot. A retry would take the beat up, and nobody be told.
        plan.workflow, step.pool = plan.workflow.model_copy(update={"execution": "tasks"}), None
        step.job = step.job.model_copy(update={"instance_retry_num": 0})


def _check_approvals(plan: Plan, findings: Findings) -> None:
    for step in () if findings.faults else plan.steps.values():
        if step.node.skip_when_failed and step.is_job and step.job and operators.is_approval(step.job, step.folders):
            successors = (plan.steps[each] for each in plan.graph.children[step.id])
            scripts = [each.params if each.node.enable and not each.job else "" for each in successors]
            if not operators.all_read_the_answer(scripts):
                findings.fault(
                    'with "skipWhenFailed", the workflow would go on without an approval; '
                    "remove it, or follow this node only with decisions that read its chosen_options",
                    step.node,
                )


def _check_fused(plan: Plan, findings: Findings) -> None:
    """Some jobs need a task of their own."""
    for step in plan.steps.values():
        if not (plan.workflow.execution == "fused" or (step.child and step.fused)) or not step.node.enable:
            continue
        inner = [each for child in step.child.family() for each in child.steps.values()] if step.child else [step]
        for reason in dict.fromkeys(filter(None, map(_needs_a_task, inner))):
            findings.fault(f'{reason}, so it cannot run fused; set "execution": "tasks"', step.node)


def _needs_a_task(step: Step) -> str | None:
    if not step.job or not step.node.enable:
        return None
    if step.job.processor_type is ProcessorType.OPERATOR:
        return f"job {step.job.id} is an Airflow operator, which needs a task of its own"
    if step.job.max_instance_num > 0:
        return f'job {step.job.id} has a "maxInstanceNum", which Airflow can hold across DAGs only for a whole task'
    return None
