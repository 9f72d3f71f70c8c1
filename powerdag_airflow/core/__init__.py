"""All that needs no Airflow: the model, the rules, jobs and decisions, and the engine that runs in process."""
