"""The manual's examples print what it shows, its tables match the code, and its links lead somewhere."""

import json
import os
import re

import pytest

from docs.tools import tables
from powerdag_airflow import load
from tests.manual import PAGES, ROOT, Reader, blocks, matches

NEEDS_A_SERVER = {"migration.md", "powerjob-server.md", "powerjob-client.md", "java-workers.md", "operators.md"}
WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.name not in NEEDS_A_SERVER
    and any(block.language in ("console", "python") and not block.on_airflow for block in blocks(page))
]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each(WITH_EXAMPLES)
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    Reader(tmp_path, env | {"AIRFLOW_HOME": str(tmp_path / "airflow"), "TMPDIR": str(tmp_path)}).follow(page)


def test_an_example_that_prints_something_else_is_noticed():
    assert matches("...\nSUCCEED in 0.02 s: 7 orders\n", "a log line\nSUCCEED in 1.50 s: 7 orders\n")
    assert not matches("...\nSUCCEED in 0.02 s: 7 orders\n", "a log line\nSUCCEED in 0.02 s: 8 orders\n")
    assert not matches("", "an error\n")


@each(PAGES)
def test_json_is_valid_and_each_workflow_file_loads(page, tmp_path):
    reader = Reader(tmp_path)
    for block in blocks(page):
        document = json.loads(block.text) if block.language == "json" else {}
        if block.file:
            reader.save(block.file, block.text)
            if "jobs" in document and block.file != "broken.json":
                assert load(tmp_path / block.file).steps


def test_the_generated_tables_are_up_to_date():
    stale = [page.name for page, _ in tables.stale_pages()]
    assert not stale, f"Run scripts/docs, and commit what it rewrites: {stale}"


def test_the_readme_and_the_site_list_every_page():
    for index in ("README.md", "mkdocs.yml"):
        listed = re.findall(r"docs/([\w-]+\.md)", (ROOT / index).read_text("utf-8"))
        assert {page.name for page in ROOT.glob("docs/*.md")} - set(listed) == set(), index


@each(PAGES)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{target}#{anchor}"
