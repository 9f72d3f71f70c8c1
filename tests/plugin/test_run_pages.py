"""The run view and the history, in Chromium against real Airflow."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.plugin.browser import button, confirm, node, page_for, pan, part, run_status, tab
from tests.plugin.showcase import MARKUP, PASSWORD
from tests.plugin.workflows import job, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow


@pytest.fixture
def run_page(page, airflow, failed_run):
    page.goto(f"{airflow.url}/powerdag/#/dags/settlement/runs/{failed_run}")
    return page


def test_every_state_has_words_and_the_chosen_edge_is_marked(run_page):
    states = {
        "抽取订单": "Succeeded",
        "全量同步？": "true",
        "增量合并": "Cancelled",
        "旧版报表": "Disabled",
        "刷新汇率": "Failed, tolerated",
        "财务对账": "Failed ·",
        "发送日报": "Never started",
    }
    for name, words in states.items():
        expect(node(run_page, name)).to_contain_text(words)
    expect(node(run_page, "全量同步？").locator("polygon")).to_be_visible()
    expect(run_page.locator(".link-label", has=run_page.get_by_label("chosen"))).to_have_text("true")
    expect(part(run_page, "Init params")).to_contain_text("2030-01-31")
    expect(part(run_page, "Context")).to_contain_text("rows18240")
    expect(part(run_page, "Result")).to_contain_text("对账差额")
    expect(run_page.locator(".facts")).to_contain_text(re.compile(r"Expected start\d{4}-.*Actual start\d{4}-"))


def test_a_node_shows_its_parameters_result_context_and_log(run_page):
    node(run_page, "抽取订单").click()
    expect(part(run_page, "Parameters")).to_contain_text("--password=***")
    expect(part(run_page, "Result")).to_contain_text("18240 orders")
    expect(run_page.locator(".facts")).to_contain_text(re.compile(r"Tries1Start\d{4}-"))
    tab(run_page, "Context")
    expect(part(run_page, "Context that it saw").locator("th")).to_have_text([re.compile("^(mode|day)$")] * 2)
    expect(part(run_page, "What it added").locator("tr")).to_have_text(["rows18240"])
    tab(run_page, "Log")
    expect(part(run_page, "Log")).to_contain_text("18240 orders")
    assert PASSWORD not in run_page.content()


def test_a_nested_node_opens_its_child_where_markup_stays_text(run_page):
    node(run_page, "重建数据仓库").click()
    button(run_page, "Open child").click()
    node(run_page, MARKUP).click()
    expect(part(run_page, "Result")).to_contain_text(MARKUP)
    tab(run_page, "Log")
    expect(part(run_page, "Log")).to_contain_text(MARKUP)
    expect(run_page.locator("img")).to_have_count(0)
    run_page.get_by_label("Nesting").get_by_role("link").click()
    expect(node(run_page, "财务对账")).to_be_visible()


def test_the_timeline_marks_the_critical_path(run_page):
    tab(run_page, "Timeline")
    lanes = run_page.locator("button.lane")
    expect(lanes).to_have_count(6)
    critical = lanes.filter(has=run_page.get_by_label("on the critical path"))
    expect(critical.first).to_contain_text("抽取订单")
    expect(critical.last).to_contain_text("财务对账")
    expect(critical).to_have_count(4)
    expect(lanes.locator("i.slack")).to_have_count(2)


def test_history_plots_the_runs_that_match(run_page):
    run_page.get_by_role("link", name="History").click()
    run_page.get_by_label("Status", exact=True).select_option("FAILED")
    expect(part(run_page, "Runs")).to_have_text("Runs1")
    expect(part(run_page, "Success rate")).to_contain_text("0%")
    expect(part(run_page, "p95 worked time")).to_contain_text(re.compile(r"\d s"))
    expect(part(run_page, "Worked time of each run").get_by_role("link")).to_have_count(1)
    expect(part(run_page, "Most often the bottleneck")).to_contain_text("1 run,")
    run_page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(run_page.get_by_text("No run matches.")).to_be_visible()


def test_stop_retry_and_mark_as_success(page, airflow, tmp_path):
    script = f"if test -e {tmp_path}/began; then exit 1; fi; touch {tmp_path}/began; sleep 600"
    airflow.add("slow", workflow([job(1, "slow"), job(2, "last")], "1>2", {1: script}))
    airflow.wait_for_dag("slow")
    airflow.pause("slow")
    page.goto(f"{airflow.url}/powerdag/#/dags/slow")
    confirm(page, "Run now", "Unpause and run")
    expect(node(page, "slow")).to_contain_text("Running")
    until((tmp_path / "began").exists, "the job to begin")
    confirm(page, "Stop")
    expect(node(page, "slow")).to_contain_text("Stopped")
    confirm(page, "Retry in place")
    expect(run_status(page)).to_have_text("Failed")
    node(page, "slow").click()
    confirm(page, "Mark as success")
    confirm(page, "Retry in place")
    expect(run_status(page)).to_have_text("Succeeded")
    expect(node(page, "last")).to_contain_text("Succeeded")


def test_run_now_has_the_parameters_and_the_failed_item_comes_first_with_its_log(page, airflow):
    params = {"day": {"default": "{{ fire_time.to_date_string() }}", "format": "date"}, "regions": ["eu"]}
    params["mode"] = {"default": "quick", "enum": ["quick", "full"]}
    params["shop"] = {"type": "integer"}
    script = 'echo "$CTX_day $CTX_mode $CTX_shop $CTX_item"; test "$CTX_item" = eu'
    each = job(1, "load") | {"forEach": {"items": "regions"}}
    airflow.add("typed", workflow([each], "", {1: script}, params=params))
    airflow.wait_for_dag("typed")
    airflow.pause("typed")
    page.goto(f"{airflow.url}/powerdag/#/dags/typed")
    page.get_by_role("button", name="Run now").click()
    page.get_by_label("day").first.fill("2030-01-31")
    page.get_by_label("mode").select_option("full")
    page.get_by_label("regions").fill('["eu", "亚洲"]')
    expect(page.get_by_label("shop")).to_have_attribute("required", "")
    page.get_by_label("shop").fill("many")
    button(page, "Unpause and run").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("shop")
    assert airflow.api("GET", "/api/v2/dags/typed")["is_paused"]
    page.get_by_label("shop").fill("9223372036854775807")
    button(page, "Unpause and run").click()
    expect(run_status(page)).to_have_text("Failed")
    node(page, "load").click()
    expect(part(page, "Items").get_by_role("link")).to_have_text(["亚洲", "eu"])
    button(page, "Open items").click()
    expect(page.locator(".items tbody tr")).to_contain_text(["1亚洲 Failed", "0eu Succeeded"])
    button(page, "亚洲").click()
    tab(page, "Log")
    expect(part(page, "Log")).to_contain_text("2030-01-31 full 9223372036854775807 亚洲")


def test_a_fused_run_shows_each_node_live(page, airflow, tmp_path):
    names = {1: "first", 2: "second", 3: "third"}
    scripts = {
        each: f"until test -e {tmp_path}/{name}; do sleep 0.1; done; echo {name} done" for each, name in names.items()
    }
    airflow.add("fused", workflow([job(*each) for each in names.items()], "1>2 2>3", scripts, execution="fused"))
    run_id = airflow.run("fused")
    page.goto(f"{airflow.url}/powerdag/#/dags/fused/runs/{run_id}")
    for done, name in enumerate(names.values()):
        states = ["Succeeded"] * done + ["Running"] + ["Waiting"] * (2 - done)
        expect(page.locator(".card small")).to_contain_text(states)
        (tmp_path / name).touch()
    expect(run_status(page)).to_have_text("Succeeded")
    assert len(airflow.task_states("fused", run_id)) == 1
    node(page, "second").click()
    tab(page, "Log")
    expect(part(page, "Log")).to_contain_text("second done")
    expect(part(page, "Log")).not_to_contain_text("first done")
    page.get_by_label("Whole task").check()
    expect(part(page, "Log")).to_contain_text("[node 1] first done")


def test_hand_written_dags_with_our_tag_are_listed(page, airflow):
    airflow.run("only_tagged")
    airflow.run("mixed")
    page.goto(f"{airflow.url}/powerdag/")
    page.get_by_role("link", name="only_tagged").click()
    expect(page.get_by_role("alert")).to_contain_text("is not a workflow")
    page.go_back()
    page.get_by_role("link", name="mixed").click()
    expect(page.locator(".card small")).to_contain_text(["Succeeded", "Succeeded"])


def test_is_reached_from_airflows_navigation_dags_and_runs_and_follows_its_settings(page, airflow, failed_run):
    app = page.frame_locator("iframe")
    page.goto(f"{airflow.url}/")
    page.get_by_role("link", name="Workflows").click()
    app.get_by_label("Search").fill("订单")
    expect(app.locator("tbody a")).to_have_text(["每日订单结算"])

    for address in ("dags/settlement", f"dags/settlement/runs/{failed_run}"):
        page.goto(f"{airflow.url}/{address}")
        page.get_by_role("link", name="Workflow", exact=True).click()
        expect(node(app, "财务对账")).to_be_attached()
    expect(app.get_by_label("Nesting")).to_have_text(failed_run)

    expect(app.locator("html")).to_have_attribute("data-theme", "light")
    page.get_by_role("button", name="User").click()
    page.get_by_role("menuitem", name="Appearance").click()
    page.get_by_role("menuitemradio", name="Dark").click()
    expect(app.locator("html")).to_have_attribute("data-theme", "dark")

    button(app, "About this run").click()
    page.evaluate("localStorage.setItem('timezone', JSON.stringify('Asia/Kathmandu'))")
    start = datetime.fromisoformat(airflow.report("settlement", failed_run)["start"].replace("Z", "+00:00"))
    expect(app.locator(".facts")).to_contain_text(f"Actual start{start.astimezone(ZoneInfo('Asia/Kathmandu')):%F %T}")

    page.get_by_role("button", name="User").click()
    page.get_by_role("menuitem", name="Select Language").click()
    page.get_by_role("dialog").get_by_role("combobox").fill("简体")
    page.keyboard.press("Enter")
    expect(app.locator(".facts")).to_contain_text("实际开始")
    expect(node(app, "财务对账")).to_contain_text("失败")


def test_a_viewer_gets_no_buttons(browser, airflow, failed_run):
    with page_for(browser, airflow, airflow.login("viewer")) as page:
        page.goto(f"{airflow.url}/powerdag/#/dags/settlement/runs/{failed_run}")
        node(page, "财务对账").click()
        expect(part(page, "Result")).to_contain_text("对账差额")
        expect(page.get_by_text(re.compile("^ ?(Run now|Retry in place|Mark as success|Edit)$"))).to_have_count(0)


def test_a_thousand_nodes_never_put_more_than_a_screenful_in_the_page(page, airflow):
    """That is what keeps panning smooth; measure_panning.py times it."""
    run_id = airflow.run("wide")
    assert len(airflow.wait("wide", run_id)["nodes"]) == 1000
    page.goto(f"{airflow.url}/powerdag/#/dags/wide/runs/{run_id}")
    expect(node(page, "分区 0")).to_contain_text("Succeeded")
    before = node(page, "分区 0").bounding_box()
    pan(page, 10)
    assert node(page, "分区 0").bounding_box() != before
    assert page.locator(".card").count() < 100

    page.locator(".react-flow__controls-fitview").click()
    shapes = page.locator(".overview [data-look=SUCCEED]")
    assert shapes.get_attribute("d").count("M") == 1000
    assert page.locator(".react-flow *").count() < 50
