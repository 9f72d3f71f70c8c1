import re
from pathlib import Path

import pytest

from tests.builders import job, workflow

pytestmark = pytest.mark.airflow


def test_the_dag_in_the_manual_runs(airflow):
    manual = (Path(__file__).parents[2] / "docs/operators.md").read_text()
    airflow.add("shipping", workflow([job(1, append={"parcel": "P-1"})]), parse=False)
    airflow.add("by_hand.py", re.search(r"```python\n(.*?)```", manual, re.S)[1])
    airflow.refresh()
    airflow.wait_for_dag("shipping")
    airflow.wait_for_dag("checkout")
    airflow.pause("checkout", False)
    run = "checkout", airflow.run("checkout", {"amount": 250})
    report = airflow.wait(*run)
    assert report["context"] == {"amount": "250", "total": "300.0", "parcel": "P-1"}
    assert airflow.task_states(*run) == {"price": "success", "large": "success", "ship": "success", "hold": "skipped"}
