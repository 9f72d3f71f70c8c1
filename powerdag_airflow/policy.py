"""Every Airflow process loads this as a cluster policy, which makes it the one place that they all pass."""

from powerdag_airflow.internals import new_runs, trial_runs

new_runs.listen()
if trial_runs.UNDER_A_TEST_COMMAND:
    trial_runs.listen()
    task_instance_mutation_hook = trial_runs.task_instance_mutation_hook
