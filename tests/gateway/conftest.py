import pytest

from tests.gateway.rig import build_app
from tests.mysql import MySQL
from tests.postgres import Postgres


@pytest.fixture(scope="session")
def class_path(tmp_path_factory):
    return build_app(tmp_path_factory.mktemp("app"), "5.1.1")


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="package")
def mysql():
    with MySQL(max_allowed_packet="2M") as server:
        yield server


@pytest.fixture
def server(request):
    """A database server with no gateway's state in it. Parametrize it indirectly, with "postgres" or "mysql"."""
    server = request.getfixturevalue(request.param)
    for table in ("log", "bodies", "jobs", "format"):
        server.query(f"DROP TABLE IF EXISTS powerdag_gateway_{table}")
    return server
