"""A whole graph inside one task, on the in-process engine."""

from pathlib import Path
from time import monotonic
from typing import Any

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.engine import Event, Execution, Listener
from powerdag_airflow.core.errors import JobFailed, NotFound
from powerdag_airflow.core.job_context import NodeLog
from powerdag_airflow.core.report import NodeReport, Report, Status
from powerdag_airflow.core.rules import Plan, outcome
from powerdag_airflow.core.rules.progress import MARKED
from powerdag_airflow.operators import metrics
from powerdag_airflow.operators.sub_workflow import FusedOperator, SubWorkflowOperator
from powerdag_airflow.operators.turn import Turn
from powerdag_airflow.runs.journal import Journal
from powerdag_airflow.runs.reports import marked_in

LIVE_SECONDS = 0.5


def plan_of(operator: SubWorkflowOperator) -> Plan:
    """For a hand-written DAG under a test command, which has no scheduler to run the child's own DAG."""
    try:
        return Catalog(Path(operator.dag.fileloc).parent).find(operator.child_dag_id)
    except NotFound as error:
        raise JobFailed(f"with no scheduler, only a child from a workflow file can run; {error}") from None


def run(operator: SubWorkflowOperator, turn: Turn, plan: Plan) -> Any:
    journal = Journal(turn.store)
    start = _saved(turn, journal) or outcome.new_report(plan, turn.context())
    for path in marked_in(turn.task.task_id, turn.previous.generation if turn.previous else 0, turn.marks):
        _mark(plan, start, path)
    changed: set[bool] = set()

    def observe(event: Event) -> None:
        changed.add(True)
        if event.kind in ("ended", "retrying") and event.node.tries:
            step = plan.steps[event.path[0]]
            for node_id in event.path[1:]:
                step = step.child.steps[node_id] if step.child else step
            metrics.node_ended(operator.dag_id, step.node.node_type, event.node)
            NodeLog(event.path).info("%s: %s: %.200s", step.name, event.node.status, event.node.result)

    listeners: list[Listener] = [observe] if turn.testing else [journal, observe]
    execution = Execution(plan, resume=start, time_limit=operator.time_limit, listeners=listeners, paused=True)
    report = journal.report = turn.record.node.child = execution.report
    if turn.previous or turn.marks.marked:
        journal.write_whole()
        turn.save()  # This attempt is on record, so what was marked before it is not applied twice.
    operator.interrupt = execution.stop
    execution.start()
    try:
        due = monotonic() + LIVE_SECONDS
        while not execution.wait(max(due - monotonic(), 0)):
            if changed:
                changed.clear()
                execution.inspect(lambda _: turn.show())
            due = monotonic() + LIVE_SECONDS + plan.size / 2000
    finally:
        execution.stop()
        execution.wait()
        operator.interrupt = None
    if report.status is not Status.SUCCEED:
        if not turn.testing:
            journal.write_whole()
        raise JobFailed(report.result)
    if not operator.isolate_context and not isinstance(operator, FusedOperator):
        turn.appended = outcome.appended_by(report)
    return report.result


def _saved(turn: Turn, journal: Journal) -> Report | None:
    """What an earlier attempt had done. A task that had succeeded was cleared by a person, and starts afresh."""
    if turn.testing or not (turn.generation or turn.ti.try_number > 1):
        return None
    saved = journal.read() or (turn.previous.node.child if turn.previous else None)
    if saved is None or (turn.previous and turn.previous.node.status is Status.SUCCEED):
        journal.forget()
        return None
    return saved


def _mark(plan: Plan, report: Report, path: list[int]) -> None:
    """The server has checked the mark. The journal holds only what ended, so it may not know that the node began."""
    step = plan.steps.get(path[0])
    if step is None:  # The file has changed since.
        return
    node = report.nodes.setdefault(path[0], NodeReport(name=step.name))
    if len(path) == 1:
        node.status, node.result = Status.SUCCEED, MARKED
    elif step.child:
        node.child = node.child or outcome.new_report(step.child, dict(report.context))
        _mark(step.child, node.child, path[1:])
