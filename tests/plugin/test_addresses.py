"""Addresses, logins and stale data, in Chromium against real Airflow under a URL prefix."""

import re

import pytest
from playwright.sync_api import expect

from tests.plugin.browser import address, button, node, page_for, part, refresh, tab
from tests.plugin.showcase import MARKUP

pytestmark = pytest.mark.airflow


def log_in(page, airflow, user="viewer"):
    page.locator("#username").fill(user)
    page.locator("#password").fill(airflow.passwords[user])
    page.keyboard.press("Enter")


def test_a_link_survives_a_login_and_a_list_says_when_it_is_stale(browser, airflow, failed_run):
    link = address(airflow, "settlement", failed_run, "?path=3&view=timeline&node=1&tab=log")
    with page_for(browser, airflow, None) as page:
        page.goto(link)
        log_in(page, airflow)
        expect(part(page, "Log")).to_contain_text(MARKUP)
        assert page.url == link

        page.get_by_role("link", name="Workflows").click()
        page.get_by_label("Search").fill("订单")
        expect(page.locator("tbody a")).to_have_text(["每日订单结算"])
        page.route("**/api/**", lambda request: request.abort())
        refresh(page)
        expect(page.get_by_role("alert")).to_have_text(re.compile(r"Not up to date: last read at \d.*does not answer"))
        page.unroute("**/api/**")
        refresh(page)
        expect(page.get_by_role("alert")).to_have_count(0)

        page.context.clear_cookies()
        refresh(page)
        expect(page.get_by_role("alert")).to_contain_text("You are logged out")
        button(page, "Log in").click()
        log_in(page, airflow)
        expect(page.get_by_label("Search")).to_have_value("订单")


@pytest.mark.slow
def test_in_airflows_tab_a_child_opens_and_the_page_keeps_its_place(browser, airflow, failed_run):
    with page_for(browser, airflow, airflow.http, viewport={"width": 1280, "height": 900}) as page:
        app = page.frame_locator("iframe")
        page.goto(f"{airflow.url}/dags/settlement/runs/{failed_run}/plugin/workflow-run")
        # Dragged to the right, where the panel opens.
        card, frame = node(app, "重建数据仓库"), page.locator("iframe")
        card.hover()
        box, edge = card.bounding_box(), frame.bounding_box()
        page.mouse.down()
        page.mouse.move(edge["x"] + edge["width"] - 100, box["y"] + box["height"] / 2, steps=5)
        page.mouse.up()
        card.click()
        expect(app.locator("aside h2")).to_have_text("重建数据仓库")
        assert card.bounding_box()["x"] > app.locator("aside").bounding_box()["x"]
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        node(app, "汇总").click()
        tab(app, "Context")

        page.reload()
        expect(part(app, "Context that it saw")).to_contain_text("18240")
        app.get_by_role("link", name="History").click()
        app.get_by_role("link", name="Run", exact=True).click()
        expect(app.get_by_label("Nesting")).to_have_text(failed_run)

        page.context.clear_cookies()
        app.get_by_role("link", name="History").click()
        app.get_by_label("Status", exact=True).select_option("FAILED")
        button(app, "Log in").click()
        log_in(page, airflow, "admin")
        expect(app.get_by_label("Status", exact=True)).to_have_value("FAILED")


def test_airflows_workflows_page_survives_a_reload(page, airflow, failed_run):
    app = page.frame_locator("iframe")
    page.goto(f"{airflow.url}/plugin/workflows")
    app.get_by_role("link", name="每日订单结算").click()
    tab(app, "Timeline")
    page.reload()
    expect(app.get_by_role("tab", name="Timeline")).to_have_attribute("aria-selected", "true")
    app.get_by_role("link", name="Workflows").click()
    page.go_back()
    expect(app.get_by_role("tab", name="Timeline")).to_be_visible()


def test_a_long_fused_chain_is_readable_and_stays_on_its_run(page, airflow):
    run_id = airflow.run("chain")
    airflow.wait("chain", run_id)
    page.goto(f"{airflow.url}/powerdag/#/dags/chain")
    expect(node(page, "step 30")).to_be_in_viewport(ratio=0.99)
    assert node(page, "step 30").bounding_box()["width"] >= 130

    airflow.operate("chain", run_id, "retry")
    assert airflow.wait("chain", run_id)["status"] == "SUCCEED"
    node(page, "step 30").click()
    tab(page, "Log")
    expect(part(page, "Log")).to_contain_text(re.compile(r"scene_jobs\.py.*KeyError: 'day'.*SUCCEED", re.S))
    expect(part(page, "Log")).not_to_contain_text("powerdag_airflow")

    button(page, "Run now").click()
    airflow.run("chain")
    refresh(page)
    expect(page.locator("a", has_text="Go to the latest run")).to_be_attached()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.url == address(airflow, "chain", run_id, "?node=30&tab=log")

    page.set_viewport_size({"width": 390, "height": 760})
    page.goto(address(airflow, "chain", run_id, "?node=1&tab=log"))
    page.reload()
    log = part(page, "Log").locator("pre")
    expect(log).to_contain_text(re.compile("第 1 行.*第 1200 行", re.S))
    box = log.bounding_box()
    assert (box["width"] > 330, box["y"] < 0, box["y"] + box["height"] <= 760) == (True, True, True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
