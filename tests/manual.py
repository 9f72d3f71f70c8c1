"""Follows a page of the manual as a reader would. CONTRIBUTING.md says how a page marks its examples."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"`([\w/]+\.(?:json|py))`:\s*\Z")
_VARYING = re.compile(r"\|[ #=]{24}\||\d+\.\d+ ?s\b")
"""A timeline's bars, and durations."""


class Block(NamedTuple):
    language: str
    text: str
    file: str | None
    on_airflow: bool


def blocks(page):
    text = page.read_text("utf-8")
    for block in _BLOCK.finditer(text):
        before = text[: block.start()][-200:]
        named = _FILE_NAME.search(before)
        yield Block(block[1], block[2], named and named[1], before.endswith("<!-- on Airflow -->\n"))


def matches(shown, printed):
    shown, printed = (_VARYING.sub("", text) for text in (shown, printed))
    return doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


class Reader:
    """Has a folder, and a shell whose variables last from one command to the next."""

    def __init__(self, folder, env=os.environ):
        self.folder = folder
        self.env = {**env, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"}
        self.env["PYTHONUNBUFFERED"] = "1"  # So that the two streams come in the order that a terminal shows.

    def follow(self, page):
        if re.search(r"dags/example_", "".join(block.text for block in blocks(page))):
            shutil.copytree(ROOT / "dags", self.folder / "dags", dirs_exist_ok=True)
        for block in blocks(page):
            if block.file:
                self.save(block.file, block.text)
            elif block.language == "python":
                subprocess.run([sys.executable, "-c", block.text], cwd=self.folder, env=self.env, check=True)
            elif block.language == "console":
                for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
                    (self.expect_on_airflow if block.on_airflow else self.expect)(command, shown)

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def expect(self, command, shown):
        printed = self.type(command).stdout
        assert matches(shown, printed), f"$ {command}\n{printed}\nThe page shows:\n{shown}"

    def expect_on_airflow(self, command, shown):
        """This reader has no Airflow, and reads on."""

    def type(self, command):
        variables = self.folder / ".variables"
        script = f"set -a\n{command}\nstatus=$?\nenv -0 >.variables\nexit $status"
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(["bash", "-c", script], cwd=self.folder, env=self.env, timeout=200, **output)
        self.env = dict(entry.split("=", 1) for entry in variables.read_text().split("\0") if entry)
        return done
