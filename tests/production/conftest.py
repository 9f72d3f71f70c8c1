import shutil

import pytest

from tests.mysql import MySQL
from tests.postgres import Postgres
from tests.production.cluster import ROOT, cluster


@pytest.fixture(scope="package", params=[Postgres, pytest.param(MySQL, marks=pytest.mark.slow)])
def airflow(tmp_path_factory, request):
    with cluster(tmp_path_factory.mktemp("cluster"), request.param) as found:
        shutil.copy(ROOT / "tests/sample_jobs.py", found.dags)
        yield found
