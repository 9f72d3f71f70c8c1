"""Run PowerJob workflows on Apache Airflow, or in process."""
