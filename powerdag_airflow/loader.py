"""What the two files that `powerdag init` writes import."""

from powerdag_airflow.parsing.loading import load_dags, raise_faults

__all__ = ["load_dags", "raise_faults"]
