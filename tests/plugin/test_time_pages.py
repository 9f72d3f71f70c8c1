"""The times that the pages show, in Chromium against real Airflow. Each is compared with the run's own record."""

from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.plugin.browser import address, confirm, fact, node, part, run_status, seconds, tab
from tests.waiting import until

pytestmark = pytest.mark.airflow


def between(start, end):
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def shown_as(value):
    return pytest.approx(value, abs=0.051)


def bars(lane):
    return lane.locator("i").evaluate_all("bars => bars.map((bar) => bar.className).join(' ')")


def test_a_job_that_fails_once_has_two_bars_and_a_wait(page, airflow):
    run_id = airflow.run("flaky")
    first, second = airflow.wait("flaky", run_id)["nodes"]["1"]["attempts"]
    ran = between(first["start"], first["end"]) + between(second["start"], second["end"])
    page.goto(address(airflow, "flaky", run_id))
    expect(node(page, "flaky")).to_contain_text("2 tries")
    tab(page, "Timeline")
    lane = page.locator("button.lane")
    lane.click()
    assert bars(lane) == "queue running delay running"
    assert seconds(fact(page, "Ran")) == shown_as(ran)
    rows = part(page, "Tries and waits").locator(".span")
    expect(rows).to_contain_text(["In the queue", "Try 1 · Failed", "Retry delay", "Try 2 · Succeeded"])
    expect(rows.nth(1)).to_contain_text("连接被重置")
    assert seconds(rows.nth(2)) == shown_as(between(first["end"], second["start"]))


def test_a_retry_in_place_keeps_the_start_and_only_the_last_try_counts_in_history(page, airflow):
    run_id = airflow.run("again")
    start = airflow.wait("again", run_id)["start"]
    page.goto(address(airflow, "again", run_id, "?view=timeline"))
    shown_start = fact(page, "Actual start").inner_text()
    page.get_by_role("link", name="History").click()
    expect(part(page, "Success rate")).to_contain_text("0%")
    page.get_by_role("link", name="Run", exact=True).click()
    confirm(page, "Retry in place")
    expect(run_status(page)).to_have_text("Succeeded")

    report = airflow.report("again", run_id)
    first, second = report["nodes"]["1"]["attempts"]
    assert (report["start"], fact(page, "Actual start").inner_text()) == (start, shown_start)
    assert 0 < seconds(fact(page, "Idle before retries")) < between(first["end"], second["start"])
    tab(page, "Timeline")
    assert bars(page.locator("button.lane")) == "queue running idle queue running"
    page.get_by_role("link", name="History").click()
    expect(part(page, "Success rate")).to_contain_text("100%")
    for figure in ("Mean worked time", "p95 worked time"):
        assert seconds(part(page, figure)) == shown_as(between(second["start"], second["end"]))


def test_a_wait_for_a_pool_grows_and_history_follows_a_stop(page, airflow):
    run_id = airflow.run("pooled")
    page.goto(address(airflow, "pooled", run_id, "?view=timeline"))
    expect(page.locator(".lane .running")).to_have_count(1)
    waiting = page.locator("button.lane[data-look=WAITING]")
    expect(waiting).to_contain_text("数据库")
    waited = waiting.locator("> span").nth(2)
    at_first = seconds(waited)
    until(lambda: seconds(waited) > at_first, "the wait to grow")
    tab(page, "Graph")
    expect(page.get_by_text("Waiting · For a pool")).to_be_visible()

    page.get_by_role("link", name="History").click()
    expect(page.locator("tbody .badge")).to_have_text("Running")
    airflow.operate("pooled", run_id, "stop")
    expect(page.locator("tbody .badge")).to_have_text("Stopped")


@pytest.mark.slow
def test_a_child_turns_to_running_as_soon_as_it_is_retried(page, airflow):
    """tests/runs/test_timeline.py has every kind of child, at every step."""
    run_id = airflow.run("caller")
    airflow.wait("caller", run_id)
    page.goto(address(airflow, "caller", run_id, "?path=1"))
    confirm(page, "Retry in place")
    assert (run_status(page).inner_text().strip(), page.get_by_role("alert").count()) == ("Running", 0)
    expect(node(page, "inner")).to_contain_text("Running")
    confirm(page, "Stop")
