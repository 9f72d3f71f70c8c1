import pytest

from tests.gateway.rig import build_app


@pytest.fixture(scope="session")
def class_path(tmp_path_factory):
    return build_app(tmp_path_factory.mktemp("app"), "5.1.1")
