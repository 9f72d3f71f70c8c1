from datetime import datetime
from itertools import islice

import pytest

from powerdag_airflow.schedules import Schedule
from tests.shared import cases


@pytest.mark.parametrize("case", cases("cron"))
def test_reference_case(case):
    times = Schedule("CRON", case["cron"], case["zone"]).times_after(datetime.fromisoformat(case["after"]))
    assert [time.isoformat() for time in islice(times, 5)] == case["next"]
