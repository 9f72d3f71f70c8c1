"""Users with different rights, in Chromium against real Airflow with FAB."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.gateway.rig import TOKEN, Gateway
from tests.plugin.browser import address, button, fact, node, page_for, part, refresh, run_status
from tests.plugin.conftest import add_owner
from tests.plugin.showcase import MARKUP

pytestmark = pytest.mark.airflow


def test_only_who_may_see_a_child_finds_its_approval_and_only_who_may_answer_does(browser, airflow):
    run_id = airflow.run("release")
    add_owner(airflow, "outsider", "release")
    add_owner(airflow, "approver", "release", "sign_off")
    run, outsider = address(airflow, "release", run_id), airflow.login("outsider")
    with page_for(browser, airflow, airflow.login("approver")) as page:
        page.goto(run)
        page.get_by_role("link", name="发布审批").click()
        expect(node(page, "发布审批")).to_contain_text("Waiting · For a person")
        expect(page.get_by_role("group", name="Approval")).to_contain_text(f"可以发布吗？{MARKUP}")

        with page_for(browser, airflow, outsider) as other:
            other.goto(run)
            node(other, "sign off").click()
            expect(fact(other, "Child DAG")).to_be_visible()
            assert (button(other, "Open child").count(), "发布审批" in other.content()) == (0, False)
            other.goto(page.url)
            expect(other.get_by_role("alert")).to_contain_text("no child run that you may view")
        with page_for(browser, airflow, airflow.login("viewer")) as other:
            other.goto(page.url)
            expect(other.get_by_role("group", name="Approval")).to_contain_text("You may not answer this")

        page.get_by_label("note").fill("今晚")
        button(page, "Approve").click()
        expect(run_status(page)).to_have_text("Succeeded")
        spans = part(page, "Tries and waits").locator(".span")
        expect(spans).to_contain_text(["In the queue", "Try 1 · Succeeded", "For a person"])
    answer = airflow.report("release", run_id)["nodes"]["1"]["child"]["nodes"]["1"]["result"]
    assert answer["params_input"] == {"note": "今晚", "servers": 3}
    assert "approver" in answer["responded_by_user"]["name"]


def test_the_workers_page_shows_a_gateways_workers_and_never_its_token(page, airflow, tmp_path):
    replies = []
    page.on("response", lambda reply: "/api/workers" in reply.url and replies.append(reply))
    with Gateway(tmp_path) as gateway:
        connection = {"conn_type": "http", "host": "127.0.0.1", "port": gateway.port, "password": TOKEN}
        airflow.api("POST", "/api/v2/connections", json={"connection_id": "powerdag_gateway", **connection})
        metrics = {"cpuProcessors": 4, "cpuLoad": 1.5, "jvmUsedMemory": 0.25, "jvmMaxMemory": 2}
        beat = {"appName": "订单", "workerAddress": f"127.0.0.1:{gateway.port}", "systemMetrics": metrics}
        httpx.post(gateway.http.base_url.join("/server/workerHeartbeat"), json=beat, trust_env=False).raise_for_status()
        page.goto(f"{airflow.url}/powerdag/")
        page.get_by_role("link", name="Java workers").click()
        expect(page.locator("tbody td")).to_contain_text(["订单", beat["workerAddress"], "1.5 / 4", "0.25 / 2 GB"])
    refresh(page)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    replies = [reply.text() for reply in replies]  # Not in the handler, where a read can outlast the test.
    assert len(replies) >= 2
    assert TOKEN not in "".join(replies)
    assert airflow.login("viewer").get("/powerdag/api/dags").json()["maySeeWorkers"] is False
