"""The REST API against real Airflow: what it does, and for whom."""

import json
import re

import httpx
import pytest

from powerdag_airflow.core import limits
from powerdag_airflow.plugin.app import create_app
from tests.airflow_stack import Airflow
from tests.plugin.browser import token_of
from tests.plugin.showcase import PASSWORD
from tests.plugin.workflows import job, nested, workflow

pytestmark = pytest.mark.airflow

API = "/powerdag/api"
NEW = json.dumps(workflow([job(1, "one")]))


def routes(run_id):
    """The method and address of every route that the app has."""
    values = {"dag_id": "settlement", "run_id": run_id, "path": "8", "name": "any.js"}
    paths = create_app().openapi()["paths"]
    found = [(method.upper(), f"/powerdag{path.format(**values)}") for path in paths for method in paths[path]]
    assert len(found) >= 19
    return [(method, url + ("?path=showcase.json" if "/editor/" in url else "")) for method, url in found]


def changing(run_id):
    return [(method, url) for method, url in routes(run_id) if method != "GET"]


def client(airflow, **options):
    return httpx.Client(base_url=airflow.url, trust_env=False, timeout=60, **options)


@pytest.fixture(scope="module")
def viewer(airflow):
    return airflow.login("viewer")


@pytest.fixture(scope="module")
def owner(airflow):
    return airflow.login("owner")


@pytest.mark.parametrize(("token", "refusal"), [(None, 401), ("not.a.token", 403)])
def test_every_route_refuses_a_visitor_who_is_not_logged_in(airflow, failed_run, token, refusal):
    with client(airflow, headers={"Authorization": f"Bearer {token}"} if token else {}) as stranger:
        for method, url in routes(failed_run):
            assert stranger.request(method, url, content=b"{").status_code == refusal, url


def test_a_viewer_changes_nothing_and_sees_no_password(airflow, failed_run, viewer):
    before = airflow.report("settlement", failed_run)
    for method, url in routes(failed_run):
        reply = viewer.request(method, url.replace("nodes/8", "nodes/1"), content=NEW if method != "GET" else None)
        refused = method != "GET" or "/editor/" in url or url.endswith("/workers")
        expected = 403 if refused else 404 if "/assets/" in url else 200
        assert reply.status_code == expected, url
        assert PASSWORD not in reply.text, url
    assert airflow.report("settlement", failed_run) == before
    dag = viewer.get(f"{API}/dags/settlement").json()
    assert dag["outline"]["nodes"][0]["params"] == "--db orders --password=***"
    assert not (dag["mayStart"] or dag["mayOperate"] or dag["mayEdit"])


def test_a_login_cookie_alone_changes_nothing(airflow, failed_run):
    """Nor does a token that a proxy has added to a browser's request."""
    with client(airflow, cookies={"_token": token_of(airflow.http)}) as browser:
        assert browser.get(f"{API}/dags").status_code == 200
        for method, url in changing(failed_run):
            for reply in (browser.request(method, url), airflow.http.request(method, url, headers={"Origin": "null"})):
                assert (reply.status_code, "X-Powerdag" in reply.text) == (403, True), url


def test_rights_to_one_dag_do_not_reach_its_child(airflow, failed_run, owner):
    run = f"{API}/dags/settlement/runs/{failed_run}"
    child = airflow.report("settlement", failed_run)["nodes"]["3"]["child"]
    assert (child["dagId"], child["status"]) == ("warehouse", "SUCCEED")

    assert [dag["dagId"] for dag in owner.get(f"{API}/dags").json()["dags"]] == ["settlement"]
    node = owner.get(run).json()["nodes"]["3"]
    assert (node["status"], node.get("child")) == ("SUCCEED", None)
    assert "child" not in owner.get(f"{run}/nodes/3").json()
    assert [owner.get(f"{run}/{part}").status_code for part in ("view?path=3", "nodes/3.1")] == [404, 404]
    for part in ("", "/runs", "/history", f"/runs/{child['runId']}", "/runs/none"):
        assert owner.get(f"{API}/dags/warehouse{part}").status_code == 403
    assert owner.post(f"{API}/dags/warehouse/runs").status_code == 403
    for action in ("stop", "retry", "nodes/8/mark-success"):
        assert owner.post(f"{run}/{action}").json() == {"detail": "you may not change the runs of DAG warehouse"}
    assert owner.get(f"{API}/editor/file?path=showcase.json").status_code == 403


def test_rights_to_one_dag_are_enough_for_a_run_with_no_child(airflow, owner):
    run_id = owner.post(f"{API}/dags/settlement/runs", json={"initParams": {"mode": "quick"}}).json()["runId"]
    assert owner.post(f"{API}/dags/settlement/runs/{run_id}/stop").status_code == 204
    assert airflow.wait("settlement", run_id)["status"] == "STOPPED"
    logged = airflow.api("GET", "/api/v2/eventLogs", params={"run_id": run_id, "owner": "owner"})["event_logs"]
    assert [entry["event"] for entry in logged] == ["powerdag_start", "powerdag_stop"]


def test_marks_a_node_two_levels_down_and_retries_past_it(airflow):
    inner = workflow([job(7, "broken"), job(8, "after")], "7>8", {7: "exit 1", 8: "echo past"}, id=13)
    middle = workflow([nested(5, "inner", 13, execution="fused")], id=12)
    airflow.add("deep", {"workflows": [workflow([nested(4, "middle", 12)], id=11), middle, inner]})
    airflow.wait_for_dag("deep_11")
    run_id = airflow.api("POST", f"{API}/dags/deep_11/runs")["runId"]
    assert airflow.wait("deep_11", run_id)["status"] == "FAILED"

    view = airflow.api("GET", f"{API}/dags/deep_11/runs/{run_id}/view?path=4.5")
    assert (view["trail"], view["report"]["failedNode"]) == (["middle", "inner"], "7")
    assert (view["logs"]["dagId"], view["logs"]["taskId"], view["logs"]["above"]) == ("deep_12", "node_5", [])

    airflow.operate("deep_11", run_id, "nodes/4.5.7/mark-success")
    airflow.operate("deep_11", run_id, "retry")
    assert airflow.wait("deep_11", run_id)["status"] == "SUCCEED"
    assert "past" in airflow.api("GET", f"{API}/dags/deep_11/runs/{run_id}/nodes/4.5.8")["result"]


@pytest.mark.parametrize(
    ("method", "url", "body", "status", "cause"),
    [
        ("GET", "dags/none", None, 404, "no DAG none"),
        ("GET", "dags/settlement/runs/none", None, 404, "no run none"),
        ("GET", "dags/settlement/runs/{run}/nodes/99", None, 404, "no node 99"),
        ("GET", "dags/settlement/runs/{run}/nodes/a.b", None, 422, "pattern"),
        ("GET", "dags/settlement/history?status=GOOD", None, 422, "SUCCEED"),
        ("POST", "dags/settlement/runs", '{"init_param": 1}', 400, "not a known field"),
        ("POST", "dags/settlement/runs", "{", 400, "JSON"),
        ("POST", "dags/settlement/runs/{run}/stop", None, 400, "has ended"),
        ("POST", "dags/settlement/runs/{run}/nodes/1/mark-success", None, 400, "fail"),
        ("GET", "workers?connection=postgres_default", None, 400, "must start with"),
        ("GET", "workers?connection=powerdag_gateway_none", None, 502, "no Airflow connection"),
        ("GET", "editor/file?path=../airflow.json", None, 400, "inside the dags folder"),
        ("GET", "editor/file?path=none.json", None, 404, "no none.json"),
        ("PUT", "editor/file?path=loader.py", NEW, 400, "like daily.json"),
        ("PUT", "editor/file?path=showcase.json", NEW, 409, "exists already"),
        ("PUT", "editor/file?path=showcase.json&version=old", NEW, 409, "someone has changed"),
        ("PUT", "editor/file?path=settlement.json", NEW, 400, "defined twice"),
        ("PUT", "editor/file?path=other.json", '{"name": "another tool"}', 400, "not a graph"),
    ],
)
def test_bad_input_gets_its_cause_and_changes_no_file(airflow, failed_run, method, url, body, status, cause):
    before = {path: path.read_bytes() for path in airflow.dags.glob("*.*")}
    reply = airflow.http.request(method, f"{API}/{url.format(run=failed_run)}", content=body)
    assert (reply.status_code, cause in reply.text) == (status, True), reply.text
    assert {path: path.read_bytes() for path in airflow.dags.glob("*.*")} == before


def test_refuses_a_body_over_the_limit(airflow):
    reply = airflow.http.post(f"{API}/editor/check?path=a.json", content=b" " * (limits.FILE_BYTES + 1))
    assert reply.status_code == 413


def test_history_filters_by_status_and_date(airflow, failed_run):
    def found(**filters):
        return [run["runId"] for run in airflow.api("GET", f"{API}/dags/settlement/runs", params=filters)["runs"]]

    assert failed_run in found(status="FAILED", since="2020-01-01", until="2200-01-01T00:00:00+08:00")
    assert found(status="SUCCEED") == found(until="2020-01-01") == found(since="2200-01-01") == []


def test_serves_the_app_under_a_policy_that_allows_nothing_from_outside(airflow):
    page = airflow.http.get("/powerdag/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self';")
    assets = re.findall(r'"\./(assets/[^"]+)"', page.text)
    assert [airflow.http.get(f"/powerdag/{asset}").status_code for asset in assets] == [200, 200]


def test_with_default_settings_saving_is_off_and_a_viewer_changes_nothing(airflow, failed_run):
    """On a second API server, which has Airflow's default auth manager."""
    plain = Airflow(airflow.home, {name: value for name, value in airflow.env.items() if "__DATABASE__" in name})
    (airflow.home / "passwords.json").write_text(json.dumps(plain.passwords))
    plain.start("api-server")
    try:
        plain.wait_for_api()
        assert plain.api("GET", f"{API}/editor/folder")["maySave"] is False
        reply = plain.http.put(f"{API}/editor/file?path=new.json", content=NEW)
        assert (reply.status_code, "allow_saving" in reply.text) == (403, True)
        viewer = plain.login("viewer")
        assert viewer.get(f"{API}/dags/settlement/runs/{failed_run}").json()["status"] == "FAILED"
        assert {viewer.request(method, url, content=NEW).status_code for method, url in changing(failed_run)} == {403}
    finally:
        plain.kill("api-server")
    assert not (airflow.dags / "new.json").exists()
