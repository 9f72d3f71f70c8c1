"""What a user does in the editor. `app` is a page, or our frame in Airflow's."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.plugin.browser import button


def field(app, label):
    return app.get_by_role("textbox", name=label, exact=True)


def choose(app, label, option):
    app.get_by_role("combobox", name=label, exact=True).select_option(label=option)


def unfold(app, title):
    app.locator("summary").get_by_text(title, exact=True).click()


def piece(app, kind):
    return button(app.get_by_role("toolbar"), kind)


def problems(app):
    return app.get_by_role("region", name="Problems")


def state(app):
    return app.locator("header").get_by_role("status")


def save(app):
    button(app, "Save").click()
    expect(state(app)).to_have_text("Saved")


def deselect(app):
    app.locator(".react-flow__pane").click(position={"x": 5, "y": 5})


def upload(app, name, document, encoding="utf-8"):
    data = json.dumps(document, ensure_ascii=False).encode(encoding)
    app.locator("[type=file]").set_input_files({"name": name, "mimeType": "application/json", "buffer": data})


def downloaded(page, app):
    with page.expect_download() as download:
        button(app, "Download").click()
    return json.loads(Path(download.value.path()).read_bytes())
