import atexit
import os
import shutil
import tempfile

import pytest
from hypothesis import settings

# Before anything imports Airflow, which would otherwise write to the home folder.
os.environ["AIRFLOW_HOME"] = tempfile.mkdtemp(prefix="powerdag-tests-")
os.environ["AIRFLOW__CORE__LOAD_EXAMPLES"] = "False"
os.environ["POWERDAG_KEY_FILE"] = os.path.join(os.environ["AIRFLOW_HOME"], "report-key")
os.environ["DO_NOT_TRACK"] = "1"
atexit.register(shutil.rmtree, os.environ["AIRFLOW_HOME"], ignore_errors=True)

pytest.register_assert_rewrite("tests.conformance", "tests.runs.judge")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("airflow"):  # They share one Airflow, and only one may run at a time.
            item.add_marker(pytest.mark.xdist_group("airflow"))
