"""TriggerDagRunOperator leaves its work to Airflow's task runner, which would end the task behind the node's back."""

import time
from typing import Any

from airflow.providers.standard.triggers.external_task import DagStateTrigger
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, DagRunTriggerException, TaskDeferred

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.internals import hosting


def trigger_and_wait(request: DagRunTriggerException, instance: Any) -> None:
    dag_id, run_id = request.trigger_dag_id, request.dag_run_id
    if not hosting.trigger_run(request):
        ending = AirflowSkipException if request.skip_when_already_exists else AirflowFailException
        raise ending(f"the run {run_id} of {dag_id} exists already")
    instance.xcom_push(key="trigger_run_id", value=run_id)
    if not request.wait_for_completion:
        return
    ends: list[Any] = request.allowed_states + request.failed_states
    if request.deferrable:
        trigger = DagStateTrigger(dag_id=dag_id, states=ends, run_ids=[run_id], poll_interval=request.poke_interval)
        raise TaskDeferred(trigger=trigger, method_name="execute_complete")
    while (state := instance.get_dagrun_state(dag_id, run_id)) not in ends:
        time.sleep(request.poke_interval)
    if state in request.failed_states:
        raise JobFailed(f"the run {run_id} of {dag_id} ended as {getattr(state, 'value', state)}")
