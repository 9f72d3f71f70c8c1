"""A folder of workflow files: finds jobs and children across them, and checks each workflow into a Plan."""

from powerdag_airflow.core.catalog.catalog import Catalog, Checked
from powerdag_airflow.core.catalog.faults import Fault
from powerdag_airflow.core.catalog.named_files import check_files, load
from powerdag_airflow.core.rules import Plan, Step

__all__ = ["Catalog", "Checked", "Fault", "Plan", "Step", "check_files", "load"]
