"""Workflow files as Airflow DAGs."""
