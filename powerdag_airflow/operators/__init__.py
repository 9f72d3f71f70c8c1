"""An operator for each kind of node. The translator makes them, and a hand-written DAG may too."""

from powerdag_airflow.operators.decision import DecisionBranchOperator
from powerdag_airflow.operators.job import JobOperator
from powerdag_airflow.operators.sub_workflow import SubWorkflowOperator

__all__ = ["DecisionBranchOperator", "JobOperator", "SubWorkflowOperator"]
