import shutil

import pytest

from tests.production.cluster import ROOT, cluster


@pytest.fixture(scope="package")
def airflow(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster")) as found:
        shutil.copy(ROOT / "tests/sample_jobs.py", found.dags)
        yield found
