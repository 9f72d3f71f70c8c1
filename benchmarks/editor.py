"""Opening the editor among 5,000 workflows, in Chromium against Airflow's API server. The count may be the argument."""

import statistics
import sys
import tempfile
import time

from playwright.sync_api import expect

from benchmarks import shapes
from benchmarks.measure import duration, row
from benchmarks.processor import write_workflows
from tests.airflow_stack import SERVICES, Airflow
from tests.plugin.browser import chromium, node, page_for
from tests.plugin.editing import field, state

ROUNDS = 3
ADDRESS = "#/editor?file=flow0.json"
# The page keeps the time itself, since Playwright looks ever more seldom while it waits.
STOPWATCH = """
    const look = () => {
        const marks = (window.marks ??= {});
        const app = document.querySelector("iframe")?.contentDocument ?? document;
        const has = (selector) => app.querySelector(selector);
        if (has(".react-flow:not(.opening) .card") && has("aside input")) marks.editable ??= Date.now();
        if (has(".problems[aria-busy=false]")) marks.checked ??= Date.now();
        requestAnimationFrame(look);
    };
    if (window === top) look();
"""


def opening(browser, airflow, in_frame):
    """Seconds from navigation, with nothing in the browser's cache, until it can be edited and until it is checked."""
    with page_for(browser, airflow, airflow.http) as page:
        page.add_init_script(STOPWATCH)
        began = time.time()
        page.goto(airflow.url + ("/plugin/workflows" if in_frame else "/powerdag/") + ADDRESS)
        app = page.frame_locator("iframe") if in_frame else page
        expect(app.locator(".problems[aria-busy=false]")).to_contain_text("No faults")
        expect(app.locator(".react-flow:not(.opening)")).to_be_visible()
        node(app, "Step 1").click()
        field(app, "Name").fill("Edited")
        expect(state(app)).to_have_text("Not saved")
        marks = page.evaluate("marks")
        return [marks[name] / 1000 - began for name in ("editable", "checked")]


def main(seed, count=5_000, rounds=ROUNDS):
    taken = {"first since the server started": [], "later": [], "later, with Airflow's page around it": []}
    with tempfile.TemporaryDirectory() as root, chromium() as browser:
        airflow = Airflow(root, services={"api-server": SERVICES["api-server"]})
        write_workflows(airflow.dags, list(shapes.mixed(count, seed)))
        with airflow:
            for number in range(rounds):
                if number:
                    airflow.kill("api-server")
                    airflow.start("api-server")
                    airflow.wait_for_api()
                airflow.api("GET", "/api/v2/dags")  # As the user's first page would.
                for figures, in_frame in zip(taken.values(), (False, False, True), strict=True):
                    figures.append(opening(browser, airflow, in_frame))
    for case, figures in taken.items():
        for until, column in zip(("it can be edited", "it is checked"), zip(*figures, strict=True), strict=True):
            row(f"Editor among {count:,} workflows, {case}: until {until}", duration(statistics.median(column)), "", "")


if __name__ == "__main__":
    main(0, *map(int, sys.argv[1:]))
