"""Prints frame times while a 1,000-node run is panned: `python -m tests.plugin.measure_panning`."""

import statistics
import tempfile

from playwright.sync_api import expect

from tests.airflow_stack import Airflow
from tests.plugin import showcase
from tests.plugin.browser import chromium, node, page_for, pan
from tests.waiting import until

FRAMES = 377  # Three whole circles, which leave the graph where it was.


def measure(page, label):
    page.wait_for_timeout(1000)
    cards = page.locator(".card").count()
    took = pan(page, FRAMES)
    median, p95 = statistics.median(took), statistics.quantiles(took, n=20)[-1]
    print(f"{label} ({cards} cards): median {median:.1f} ms, p95 {p95:.1f} ms, longest {max(took):.0f} ms")


def main():
    # Its last node sleeps, so the run stays live and the page asks for all of it each second.
    document = showcase.wide()
    document["peWorkflowDAG"]["nodes"][-1]["jobId"] = 2
    document["jobs"].append({"id": 2, "processorType": "SHELL", "processorInfo": "sleep 600"})
    with tempfile.TemporaryDirectory() as home, Airflow(home) as airflow, chromium() as browser:
        airflow.add("wide", document)
        run_id = airflow.run("wide")
        until(lambda: airflow.report("wide", run_id)["nodes"]["999"]["status"] == "RUNNING", "the last node", pause=1)
        with page_for(browser, airflow, airflow.http) as page:
            page.goto(f"{airflow.url}/powerdag/#/dags/wide/runs/{run_id}")
            expect(node(page, "分区 999")).to_contain_text("Running")
            page.locator(".react-flow__controls-fitview").click()
            measure(page, "whole graph")
            page.locator(".overview .shapes").first.dispatch_event("click", {"clientX": 500, "clientY": 470})
            measure(page, "reading zoom")
            page.locator(".react-flow__controls-zoomout").click()
            measure(page, "widest zoom with names")


if __name__ == "__main__":
    main()
