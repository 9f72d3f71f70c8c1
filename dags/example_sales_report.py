"""An ordinary Airflow DAG, which starts whenever the nightly load has published a day."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Asset

with DAG("example_sales_report", schedule=[Asset("example_sales")], is_paused_upon_creation=False):
    BashOperator(task_id="report", bash_command="echo The sales are ready")
