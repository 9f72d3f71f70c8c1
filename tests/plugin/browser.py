"""Chromium, and a page that records what must never happen in it."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 90_000


@contextmanager
def chromium():
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
        yield browser


@contextmanager
def page_for(browser, airflow, client, **options):
    """Logged in as `client` is. Fails if our app throws, breaks its security policy, or loads from outside Airflow."""
    url, faults = airflow.url, []

    def on_request(request):
        if request.frame.url.startswith(f"{url}/powerdag/") and not request.url.startswith((url, "data:", "blob:")):
            faults.append(request.url)

    with browser.new_context(**{"viewport": {"width": 1400, "height": 860}, "locale": "en-GB", **options}) as context:
        if client:
            context.add_cookies([{"name": "_token", "value": token_of(client), "url": url + "/", "httpOnly": True}])
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", on_request)
        page.on("pageerror", lambda error: "/powerdag/" in (error.stack or "") and faults.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert faults == []


def token_of(client):
    return client.headers["Authorization"].removeprefix("Bearer ")


def node(app, name):
    return app.locator(".react-flow__node").filter(has=app.get_by_title(name, exact=True))


def button(app, name):
    return app.get_by_role("button", name=name, exact=True)


def part(app, name):
    return app.get_by_role("region", name=name, exact=True)


def tab(app, name):
    app.get_by_role("tab", name=name).click()


def fact(app, name):
    return app.locator(f".facts dt:text-is('{name}') + dd")


def seconds(element):
    """A duration of under a minute, as the page shows it."""
    number, unit = re.search(r"([\d.]+) (ms|s)$", element.inner_text()).groups()
    return float(number) / (1000 if unit == "ms" else 1)


def address(airflow, dag_id, run_id, options=""):
    return f"{airflow.url}/powerdag/#/dags/{dag_id}/runs/{quote(run_id, safe='')}{options}"


def refresh(page):
    """As on a return to its tab, the page reads its data again at once."""
    page.evaluate("window.dispatchEvent(new Event('visibilitychange'))")


def confirm(app, name, answer=None):
    """Press a button, and then the one in its dialog."""
    button(app, name).click()
    button(app.get_by_role("dialog"), answer or name).click()
    expect(app.get_by_role("dialog")).to_have_count(0)


def run_status(app):
    return app.get_by_label("Run", exact=True).get_by_role("status")


def connect(app, source, target):
    node(app, source).locator(".source").drag_to(node(app, target).locator(".target"))


def pan(page, frames):
    """Drag the canvas in a circle, a step each frame, and give the milliseconds that each frame took."""
    return page.evaluate(
        """async (frames) => {
            const send = (target, type, step) => target.dispatchEvent(new MouseEvent(type, {
                bubbles: true, view: window,
                clientX: 500 + 400 * Math.cos(step / 20), clientY: 450 + 300 * Math.sin(step / 20),
            }));
            const frame = () => new Promise((done) => requestAnimationFrame(() => done(performance.now())));
            const took = [];
            send(document.querySelector(".react-flow__pane"), "mousedown", 0);
            for (let step = 1, last = await frame(); step <= frames; step++) {
                send(window, "mousemove", step);
                took.push(-last + (last = await frame()));
            }
            send(window, "mouseup", frames);
            return took;
        }""",
        frames,
    )
