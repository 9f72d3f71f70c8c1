"""Every Airflow process loads this as a cluster policy, which makes it the one place that they all pass."""

from typing import Any

from airflow.policies import hookimpl

from powerdag_airflow.internals import new_runs, trial_runs, unpausing

new_runs.listen()
unpausing.listen()
if trial_runs.UNDER_A_TEST_COMMAND:
    trial_runs.listen()
    task_instance_mutation_hook = trial_runs.task_instance_mutation_hook


@hookimpl
def dag_policy(dag: Any) -> None:
    """Airflow refuses `end_from_trigger` wherever there is a listener. Where DAGs are parsed, ours are idle."""
    if any(getattr(task, "end_from_trigger", False) for task in dag.tasks):
        from powerdag_airflow import listeners
        from powerdag_airflow.internals.run_events import stop_listening

        stop_listening(listeners)
