"""The editor, in Chromium against real Airflow, inside Airflow's own page. test_editing.py has the rest."""

import json

import pytest
from playwright.sync_api import expect

from tests.plugin.browser import button, confirm, connect, node, run_status
from tests.plugin.editing import downloaded, field, piece, problems, save, state
from tests.plugin.workflows import job, workflow

pytestmark = pytest.mark.airflow


@pytest.fixture
def app(page, airflow):
    page.goto(f"{airflow.url}/plugin/workflows")
    app = page.frame_locator("iframe")
    app.get_by_role("link", name="Editor").click()
    return app


def drop(app, kind, name, x, y, script=None):
    piece(app, kind).drag_to(app.locator(".react-flow__pane"), target_position={"x": x, "y": y})
    field(app, "Name").fill(name)
    if script:
        field(app, "Script").fill(script)


def test_draw_save_run_watch_it_fail_retry_and_see_it_succeed(app, airflow, tmp_path):
    drop(app, "Job", "准备", 450, 70, f"echo ran >> {tmp_path}/prepared")
    drop(app, "Decision", "要检查吗", 450, 210, "context.check == 'yes'")
    drop(app, "Job", "检查", 300, 370, f"test -e {tmp_path}/fixed")
    drop(app, "Nested workflow", "重建", 600, 370)
    button(app.get_by_role("listitem", name="重建数据仓库"), "Use").click()
    expect(node(app, "要检查吗").get_by_title("needs two outgoing edges")).to_be_visible()
    button(app, "Save").click()
    expect(app.get_by_role("alert")).to_contain_text("Not saved")

    for ends in (("准备", "要检查吗"), ("要检查吗", "检查"), ("要检查吗", "重建")):
        connect(app, *ends)
    expect(problems(app)).to_have_text("No faults")
    field(app, "File name").fill("手绘")
    save(app)
    assert airflow.powerdag("check", airflow.dags).returncode == 0

    app.get_by_role("link", name="Go to its runs").click()
    button(app, "Run now").click()
    app.get_by_label("Init params").fill('{"check": "yes"}')
    button(app, "Run").click()
    expect(run_status(app)).to_have_text("Failed")
    expect(node(app, "检查")).to_contain_text("Failed")
    expect(node(app, "重建")).to_contain_text("Cancelled")

    (tmp_path / "fixed").touch()
    confirm(app, "Retry in place")
    expect(run_status(app)).to_have_text("Succeeded")
    expect(node(app, "检查")).to_contain_text("Succeeded")
    assert (tmp_path / "prepared").read_text() == "ran\n"


def test_in_airflows_frame_it_asks_before_closing_reloads_its_file_and_unpauses(page, app, airflow):
    cron = {"timeExpressionType": "CRON", "timeExpression": "0 0 0 1 1 ? 2099", "timezone": "UTC"}
    path = airflow.add("kept/yearly", workflow([job(2**63 - 1, "old name")], **cron))
    airflow.wait_for_dag("yearly")
    button(app, "Open").click()
    app.get_by_role("searchbox").fill("kept")
    button(app, "yearly").click()
    expect(problems(app)).to_contain_text("Airflow has paused this DAG")
    button(app, "Unpause").click()
    expect(app.get_by_role("region", name="Fire times")).to_contain_text("Next fire times")
    assert airflow.api("GET", "/api/v2/dags/yearly")["is_paused"] is False

    node(app, "old name").click()
    field(app, "Name").fill("新名字")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    expect(node(app, "新名字")).to_be_visible()
    expect(state(app)).to_have_text("Not saved")
    assert asked == ["beforeunload"]
    save(app)
    assert downloaded(page, app) == json.loads(path.read_bytes())
