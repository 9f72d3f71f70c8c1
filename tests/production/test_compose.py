import re
from contextlib import ExitStack

from tests.gateway.rig import Gateway
from tests.postgres import Postgres
from tests.production.cluster import COMPOSE, filled


def test_every_lasting_service_has_a_health_check_and_ports_are_on_loopback():
    assert [name for name, service in COMPOSE.items() if "healthcheck" not in service] == ["init"]
    ports = [filled(port, {}) for service in COMPOSE.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:8080:8080", "127.0.0.1:7700:7700", "127.0.0.1:7701:7700"]


def test_no_secret_is_fixed():
    settings = {name: value for service in COMPOSE.values() for name, value in service["environment"].items()}
    secret = {name: value for name, value in settings.items() if re.search("PASSWORD|SECRET|_KEY|_AUTH$", name)}
    assert len(secret) >= 6
    assert [name for name, value in secret.items() if not value.startswith("${")] == []


def test_the_gateways_start_with_these_settings_and_one_stands_by(tmp_path, monkeypatch):
    service = COMPOSE["gateway-standby"]
    assert service["entrypoint"] == COMPOSE["gateway"]["entrypoint"]
    with Postgres() as database, ExitStack() as stack:
        values = {"POSTGRES_PASSWORD": "", "ADMIN_PASSWORD": "", "WORKER_NETWORKS": "127.0.0.1"}
        settings = {name: filled(text, values) for name, text in service["environment"].items()}
        place = database.uri.partition("//")[2]
        state = settings["POWERDAG_GATEWAY_STATE"].replace("airflow:@postgres:5432/airflow", place)
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        options = [filled(word, values).replace("0.0.0.0", "127.0.0.1") for word in service["entrypoint"][2:]]
        gateways = [stack.enter_context(Gateway(tmp_path, *options, state=state)) for _ in range(2)]
        assert [gateway.answers() for gateway in gateways] == [True, False]
