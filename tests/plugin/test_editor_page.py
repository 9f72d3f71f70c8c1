"""The editor, in Chromium against real Airflow, inside Airflow's own page."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.plugin.browser import button, confirm, connect, node, run_status
from tests.plugin.workflows import decision, job, workflow

pytestmark = pytest.mark.airflow


@pytest.fixture
def app(page, airflow):
    page.goto(f"{airflow.url}/plugin/workflows")
    app = page.frame_locator("iframe")
    app.get_by_role("link", name="Editor").click()
    return app


def field(app, label):
    return app.get_by_role("textbox", name=label, exact=True)


def drop(app, kind, name, x, y, script=None):
    piece = button(app.get_by_role("toolbar"), kind)
    piece.drag_to(app.locator(".react-flow__pane"), target_position={"x": x, "y": y})
    field(app, "Name").fill(name)
    if script:
        field(app, "Script").fill(script)


def problems(app):
    return app.get_by_role("region", name="Problems")


def save(app):
    button(app, "Save").click()
    expect(app.get_by_role("status")).to_have_text("Saved")


def downloaded(page, app):
    with page.expect_download() as download:
        button(app, "Download").click()
    return Path(download.value.path()).read_text("utf-8")


def test_draw_save_run_watch_it_fail_retry_and_see_it_succeed(app, airflow, tmp_path):
    drop(app, "Job", "准备", 450, 70, f"echo ran >> {tmp_path}/prepared")
    drop(app, "Decision", "要检查吗", 450, 210, "context.check == 'yes'")
    drop(app, "Job", "检查", 300, 370, f"test -e {tmp_path}/fixed")
    drop(app, "Nested workflow", "重建", 600, 370)
    app.get_by_label("Workflow to run").select_option(label="重建数据仓库 (2)")
    expect(node(app, "要检查吗").get_by_title("needs two outgoing edges")).to_be_visible()
    button(app, "Save").click()
    expect(app.get_by_role("alert")).to_contain_text("not saved")

    for ends in (("准备", "要检查吗"), ("要检查吗", "检查"), ("要检查吗", "重建")):
        connect(app, *ends)
    expect(problems(app)).to_have_text("No faults")
    field(app, "File name").fill("手绘")
    save(app)
    assert airflow.powerdag("check", airflow.dags).returncode == 0

    app.get_by_role("link", name="Go to its runs").click()
    button(app, "Run now").click()
    field(app, "Init params").fill('{"check": "yes"}')
    button(app, "Run").click()
    expect(run_status(app)).to_have_text("Failed")
    expect(node(app, "检查")).to_contain_text("Failed")
    expect(node(app, "重建")).to_contain_text("Cancelled")

    (tmp_path / "fixed").touch()
    confirm(app, "Retry in place")
    expect(run_status(app)).to_have_text("Succeeded")
    expect(node(app, "检查")).to_contain_text("Succeeded")
    assert (tmp_path / "prepared").read_text() == "ran\n"


def test_import_try_undo_lay_out_and_download(page, app, tmp_path):
    nodes = [decision(1, "大单？", "context.amount.toInteger() > 100"), job(2, "审批"), job(3, "放行")]
    document = workflow(nodes, "1>2:true 1>3:false")
    document["peWorkflowDAG"]["edges"][1]["weight"] = 2
    (tmp_path / "orders.json").write_text(json.dumps(document, ensure_ascii=False), encoding="utf-16")
    app.locator("[type=file]").set_input_files(tmp_path / "orders.json")
    expect(app.locator(".link-label").get_by_title('unknown field "weight"')).to_be_visible()

    app.get_by_role("tab", name="Try decisions").click()
    for amount, cancelled, taken in ((500, "放行", "审批"), (5, "审批", "放行")):
        field(app, "Sample context").fill(json.dumps({"amount": amount}))
        button(app, "Try").click()
        expect(node(app, cancelled)).to_contain_text("Cancelled")
        expect(node(app, taken)).to_contain_text("Would run")

    laid_out = node(app, "审批").evaluate("node => node.style.transform")
    node(app, "审批").drag_to(app.locator(".react-flow__pane"), target_position={"x": 150, "y": 60}, steps=5)
    expect(node(app, "审批")).not_to_have_attribute("style", re.compile(re.escape(laid_out)))
    button(app, "Auto-layout").click()
    expect(node(app, "审批")).to_have_attribute("style", re.compile(re.escape(laid_out)))

    node(app, "放行").click()
    page.keyboard.press("Delete")
    expect(problems(app)).to_contain_text("needs two outgoing edges")
    page.keyboard.press("Control+z")
    expect(node(app, "放行")).to_be_visible()
    button(app, "Redo").click()
    expect(node(app, "放行")).to_have_count(0)
    button(app, "Undo").click()
    assert json.loads(downloaded(page, app)) == document


def test_saving_keeps_unknown_fields_and_never_overwrites_another_change(page, app, airflow):
    document = workflow([job(2**63 - 1, "old name", x_note={"keep": [1.5, None]})], **{"x-team": "数据"})
    path = airflow.add("kept/reply", {"success": True, "data": document}, parse=False)
    page.reload()
    app.get_by_role("link", name="Editor").click()
    app.get_by_label("Open", exact=True).select_option("kept/reply.json")
    node(app, "old name").click()
    field(app, "Name").fill("新名字")
    save(app)
    document["peWorkflowDAG"]["nodes"][0]["nodeName"] = "新名字"
    assert json.loads(path.read_bytes()) == {"success": True, "data": document}

    theirs = path.read_text("utf-8").replace("新名字", "theirs")
    path.write_text(theirs, "utf-8")
    field(app, "Name").fill("mine")
    button(app, "Save").click()
    expect(app.get_by_role("alert")).to_contain_text("someone has changed reply.json")
    assert path.read_text("utf-8") == theirs

    # The unsaved change outlives the page, until it is discarded.
    page.goto(f"{airflow.url}/powerdag/#/editor?file=kept/reply.json")
    expect(node(page, "mine")).to_be_visible()
    confirm(page, "Discard changes", "Discard")
    expect(node(page, "theirs")).to_be_visible()
