"""A workflow as an Airflow DAG."""

from powerdag_airflow.parsing.translator.dags import translate

__all__ = ["translate"]
