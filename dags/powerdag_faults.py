"""Shows broken workflow files as an import error in Airflow, and owns no DAG. Written by `powerdag init`."""

from powerdag_airflow.loader import raise_faults

raise_faults(__file__)
