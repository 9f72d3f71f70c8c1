"""Gives Airflow a DAG for each PowerJob workflow in this folder and below. Written by `powerdag init`."""

from powerdag_airflow.loader import load_dags

globals().update(load_dags(__file__))
