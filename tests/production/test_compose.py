import re

from tests.production.cluster import COMPOSE


def test_every_lasting_service_has_a_health_check_and_ports_are_on_loopback():
    assert [name for name, service in COMPOSE.items() if "healthcheck" not in service] == ["init"]
    assert [port for service in COMPOSE.values() for port in service.get("ports", [])] == ["127.0.0.1:8080:8080"]


def test_no_secret_is_fixed():
    settings = {name: value for service in COMPOSE.values() for name, value in service["environment"].items()}
    secret = {name: value for name, value in settings.items() if re.search("PASSWORD|SECRET|_KEY|_AUTH$", name)}
    assert len(secret) >= 6
    assert [name for name, value in secret.items() if not value.startswith("${")] == []
