"""The DAG itself: its schedule, caps, trigger form and edges."""

import json
from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, AssetAll, AssetAny, Param

from powerdag_airflow.core.model import TimeExpressionType, Workflow
from powerdag_airflow.core.model.settings import TAG, workflow_settings
from powerdag_airflow.core.rules import Plan, params
from powerdag_airflow.operators.assets import as_assets
from powerdag_airflow.parsing.translator import text
from powerdag_airflow.parsing.translator.tasks import add_tasks
from powerdag_airflow.powerjob.openapi import labels
from powerdag_airflow.runs.outline import outline_of

NO_CAP = 1_000_000  # To Airflow, zero would mean that nothing starts.


def translate(plan: Plan, file: str = "") -> DAG:
    """`file` is the workflow file's path inside the dags folder, for the editor."""
    workflow = plan.workflow
    given, task_defaults = workflow_settings(workflow.airflow)
    timetable = _timetable(plan)
    init_params = Param(
        None,
        type=["null", "string", "object", "array", "number", "boolean"],
        title="Init params",
        description='A JSON object becomes the context. Anything else is stored in it under "initParams".',
    )
    settings: dict[str, Any] = {
        "dag_display_name": text.line(workflow.wf_name) or plan.dag_id,
        "description": text.line(workflow.wf_description, 2000) or None,
        "schedule": _with_assets(timetable, workflow),
        "catchup": False,
        "max_active_runs": min(workflow.max_wf_instance_num, NO_CAP) if workflow.max_wf_instance_num > 0 else NO_CAP,
        "dagrun_timeout": timedelta(milliseconds=workflow.time_limit) if workflow.time_limit > 0 else None,
        # With no schedule it runs only when asked, and paused it could not even be called as a child.
        # Nor does Airflow keep the updates of assets for a paused DAG.
        "is_paused_upon_creation": None if timetable and not workflow.start_on else False,
        "auto_register": False,
    }
    if getattr(timetable, "beat", ""):  # The run that watches the beat must leave room for one by hand.
        settings["max_active_runs"] += 1
    if workflow.late_after > 0:
        settings["deadline"] = _deadline(timedelta(milliseconds=workflow.late_after))
    if "doc_md" in given:
        given["doc_md"] += "\n"  # Airflow would open text that ends in ".md" as a file.
    given["tags"] = {TAG, *labels.tags_of(plan), *given.get("tags", ())}
    dag = DAG(plan.dag_id, **settings | given)
    first = add_tasks(dag, plan, task_defaults)
    # Only now, or Airflow would copy them twice for each task.
    for name, declared in workflow.params.items():
        dag.params[name] = Param(**params.for_form(name, declared))
    dag.params["initParams"] = init_params
    outline = outline_of(plan, file) | labels.for_outline(plan, given["tags"])
    first.doc_json = json.dumps(outline, ensure_ascii=False, separators=(",", ":"))
    return dag


def _deadline(after: timedelta) -> Any:
    from airflow.sdk import AsyncCallback, DeadlineAlert, DeadlineReference

    from powerdag_airflow.triggers import late

    return DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, after, AsyncCallback(late.note), name="lateAfter")


def _with_assets(timetable: Any, workflow: Workflow) -> Any:
    if not (workflow.start_on and workflow.enabled):
        return timetable
    condition = (AssetAll if workflow.start_on.all else AssetAny)(*as_assets(workflow.start_on.assets()))
    if not timetable:
        return condition
    from powerdag_airflow.timetables.assets import AssetOrPowerJobTimetable

    return AssetOrPowerJobTimetable(timetable=timetable, assets=condition)


def _timetable(plan: Plan) -> Any:
    if plan.workflow.time_expression_type is TimeExpressionType.API or not plan.workflow.enabled:
        return None
    from powerdag_airflow.core.schedules import beats, schedule_of
    from powerdag_airflow.timetables.back_to_back import BackToBackTimetable
    from powerdag_airflow.timetables.powerjob import PowerJobTimetable

    schedule, step = schedule_of(plan.workflow), plan.steps[plan.graph.order[0]]
    if schedule and beats.kept_by_worker(plan.workflow, step):
        return BackToBackTimetable(schedule, plan.dag_id, beats.definition(step))
    if schedule and schedule.kind == "FIXED_DELAY":
        return BackToBackTimetable(schedule, plan.dag_id)
    return schedule and PowerJobTimetable(schedule, plan.dag_id)
