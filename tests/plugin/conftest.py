"""One Airflow for this folder's tests: under a URL prefix, with saving on, and with per-DAG permissions."""

import pytest

from tests.airflow_stack import Airflow
from tests.plugin import showcase
from tests.plugin.browser import chromium, page_for

SETTINGS = {
    "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
    "AIRFLOW__POWERDAG__ALLOW_SAVING": "True",
    "AIRFLOW__FAB__AUTH_RATE_LIMITED": "False",
}
PARTS = ("DAG Runs", "Task Instances", "XComs", "DAG Code")


def add_owner(airflow, name, *dag_ids):
    """A user who may do anything to the runs of these DAGs alone."""
    dags = [f"DAG:{each}" for each in dag_ids]
    rights = [("can_create", "DAG Runs"), *(("can_read", each) for each in (*PARTS, "Task Logs", "HITL Detail", *dags))]
    rights += [("can_edit", each) for each in (*PARTS[:2], "HITL Detail", *dags)]
    actions = [{"action": {"name": action}, "resource": {"name": resource}} for action, resource in rights]
    airflow.api("POST", "/auth/fab/v1/roles", json={"name": name.title(), "actions": actions})
    add_user(airflow, name, name.title())


def add_user(airflow, name, role):
    airflow.passwords[name] = airflow.passwords["viewer"]
    user = {"username": name, "email": f"{name}@example.com", "first_name": name, "last_name": name}
    airflow.api(
        "POST", "/auth/fab/v1/users", json=user | {"password": airflow.passwords[name], "roles": [{"name": role}]}
    )


@pytest.fixture(scope="package")
def airflow(tmp_path_factory):
    """Besides admin and viewer it has the user "owner", who may do anything to the DAG "settlement" alone."""
    airflow = Airflow(tmp_path_factory.mktemp("airflow"), SETTINGS, prefix="/tools/airflow")
    airflow.add("hand_written.py", showcase.HAND_WRITTEN, parse=False)  # Airflow is slow to notice a new Python file.
    with airflow:
        airflow.add("showcase", showcase.BUNDLE, parse=False)
        for name, document in showcase.scenes(airflow.home).items():
            airflow.add(name, document, parse=False)
        airflow.add("wide", showcase.wide())
        admin = ["-u", "admin", "-p", airflow.passwords["admin"], "-e", "admin@example.com", "-f", "a", "-l", "a"]
        airflow.cli("users", "create", "--role", "Admin", *admin)
        airflow.wait_for_dag("settlement")
        add_user(airflow, "viewer", "Viewer")
        add_owner(airflow, "owner", "settlement")
        yield airflow


@pytest.fixture(scope="package")
def failed_run(airflow):
    """A run of "settlement" that failed at its node 8. No test changes it."""
    run_id = airflow.run("settlement", {"mode": "full", "day": "2030-01-31"})
    assert airflow.wait("settlement", run_id)["failedNode"] == 8
    return run_id


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, airflow):
    with page_for(browser, airflow, airflow.http) as page:
        yield page
