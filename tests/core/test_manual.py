"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from powerdag_airflow import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


@pytest.mark.parametrize(
    "code",
    blocks("python-api.md", "python") + blocks("testing.md", "python"),
    ids=["file", "builder", "stubs", "one job"],
)
def test_the_python_examples(code):
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_the_first_workflow_file(folder):
    folder.write("example_jobs.py", (ROOT / "dags/example_jobs.py").read_text())
    assert "concierge" in run(folder.write("f.json", blocks("workflow-files.md", "json")[0])).result


@pytest.mark.parametrize(
    ("page", "printed"),
    [("parameters.md", "loading 2030-01-01, quick"), ("for-each.md", "loaded us"), ("after-a-failure.md", "cleaned")],
)
def test_the_workflow_that_opens_a_page(folder, page, printed):
    report = run(folder.write("f.json", blocks(page, "json")[0]), fire_time="2030-01-02T02:00")
    assert printed in str([*report.nodes.values()][-1].result)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], target
